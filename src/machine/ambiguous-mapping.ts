import { ElfImage } from "./images/elf-image.js";
import type { Image } from "./images/image.js";
import { imageOf } from "./images/names.js";
import { LazyFile, Mapping } from "./mapping.js";

/** Beyond this many at one place they are not kept, and no code is read there. */
const MAX_CANDIDATES = 16;

/**
 * A place that held different things at times that the trace cannot tell apart. It has only the code that they all
 * agree on, as any other could give branches that never ran.
 */
export class AmbiguousMapping extends Mapping {
  /** The latest first. */
  readonly candidates: readonly Mapping[];

  constructor(latest: Mapping, earlier: readonly Mapping[]) {
    const kept = earlier.slice(0, MAX_CANDIDATES);
    const file = new LazyFile({ name: latest.file.name, isKernel: false }, () =>
      kept.length < MAX_CANDIDATES ? agreedImage(latest, kept.filter(mayHaveRun)) : imageOf(undefined, undefined),
    );
    super(file, latest.start, latest.end, latest.imageOffset);
    this.candidates = [latest, ...kept];
  }
}

/**
 * Under some personalities every mapping is executable, such as the loader's cache, whose place a library then takes.
 */
function mayHaveRun(mapping: Mapping): boolean {
  const { image } = mapping.file;
  return image instanceof ElfImage || image.problem !== undefined || mapping.symbolAt(0) !== undefined;
}

function agreedImage(latest: Mapping, others: readonly Mapping[]): Image {
  const { image } = latest.file;
  if (others.length === 0) return image;
  const offsetIn = (other: Mapping, offset: number) => Number(latest.start - other.start) + offset - latest.imageOffset;
  const isAgreed = (offset: number): boolean =>
    others.every((other) => other.symbolAt(offsetIn(other, offset))?.name === image.symbolAt(offset)?.name);
  const names = {
    symbolAt: (offset: number) => (isAgreed(offset) ? image.symbolAt(offset) : undefined),
    functionAt: (offset: number) => (isAgreed(offset) ? image.functionAt(offset) : undefined),
    symbolsNamed: (name: string) => image.symbolsNamed(name).filter(({ start }) => isAgreed(start)),
    symbolNames: () => image.symbolNames(),
  };
  return imageOf(image.foundAt, names, (into, offset) =>
    others.reduce(
      (count, other) => {
        const theirs = new Uint8Array(count);
        const length = other.read(theirs, offsetIn(other, offset));
        const difference = theirs.subarray(0, length).findIndex((byte, index) => byte !== into[index]);
        return difference < 0 ? length : difference;
      },
      image.read(into, offset),
    ),
  );
}
