import { AmbiguousMapping } from "./ambiguous-mapping.js";
import type { MappedFiles } from "./mapped-files.js";
import type { Mapping } from "./mapping.js";
import { appended, logOf, type RangeLog, rangeAt, treeOf } from "./range-log.js";
import { findRange, intersection, overlapping, overlay, type Range, type RangeTree, without } from "./range-tree.js";

type Mappings = RangeTree<Mapping>;

interface Layers {
  readonly mapped: Mappings;
  readonly generated: Mappings;
}

/** The code of a process at some moment. A change gives a new one. */
export interface ProcessMemory {
  readonly mapped: RangeLog<Mapping>;
  /** From a jitdump. It lies on top, since a runtime maps its anonymous memory anew whenever it protects it. */
  readonly generated: RangeLog<Mapping>;
  /** All that it has held since it began or called exec, for a trace that does not say when it ran. */
  readonly ever: Deferred;
}

/** Layers that are worked out only when they are asked for, which a trace with times never does. */
class Deferred {
  private constructor(
    private known: Layers | undefined,
    private readonly before?: Deferred,
    private readonly change: (layers: Layers) => Layers = (layers) => layers,
  ) {}

  static of(layers: Layers): Deferred {
    return new Deferred(layers);
  }

  after(change: (layers: Layers) => Layers): Deferred {
    return new Deferred(undefined, this, change);
  }

  get layers(): Layers {
    // A loop, as there may be more changes than the stack has room for.
    const pending: Deferred[] = [];
    let step: Deferred | undefined = this;
    for (; step && !step.known; step = step.before) pending.push(step);
    this.known = pending.reduceRight((layers, next) => next.change(layers), step?.known ?? NO_LAYERS);
    return this.known;
  }
}

const NO_LAYERS: Layers = { mapped: undefined, generated: undefined };
const NO_MAPPINGS = logOf<Mapping>(undefined);
export const NO_MEMORY: ProcessMemory = { mapped: NO_MAPPINGS, generated: NO_MAPPINGS, ever: Deferred.of(NO_LAYERS) };

/** The old mappings stay: whatever runs afterwards is mapped anew, and a timeless trace needs both. */
export function afterExec({ mapped }: ProcessMemory): ProcessMemory {
  return { ...NO_MEMORY, mapped };
}

/** Makes each state of a process's memory from the one before, and finds addresses in it. */
export class MemoryEditor {
  private readonly slice = (mapping: Mapping, start: bigint, end: bigint): Mapping =>
    mapping instanceof AmbiguousMapping
      ? this.ambiguous(mapping.candidates, { start, end })
      : this.files.slice(mapping, start, end);

  constructor(private readonly files: MappedFiles) {}

  regionIn({ mapped, generated, ever }: ProcessMemory, address: bigint, isTimeless: boolean): Mapping | undefined {
    const end = address + 1n;
    const found = isTimeless
      ? (findRange(ever.layers.generated, address, end) ?? findRange(ever.layers.mapped, address, end))
      : rangeAt(generated, address, this.slice);
    return found ?? rangeAt(mapped, address, this.slice);
  }

  fork({ mapped, generated }: ProcessMemory): ProcessMemory {
    const inherited = (): Layers => ({ mapped: treeOf(mapped, this.slice), generated: treeOf(generated, this.slice) });
    return { mapped, generated, ever: NO_MEMORY.ever.after(inherited) };
  }

  /** A file's code replaces generated code. */
  map({ mapped, generated, ever }: ProcessMemory, mapping: Mapping, isFileCode: boolean): ProcessMemory {
    const { slice } = this;
    const mayReplace = isFileCode && generated !== NO_MAPPINGS;
    return {
      mapped: appended(mapped, mapping, slice),
      generated: mayReplace ? logOf(without(treeOf(generated, slice), mapping, slice)) : generated,
      ever: ever.after((it) => ({ ...it, mapped: this.contest(it.mapped, mapping) })),
    };
  }

  /** `isOrdered` says whether it is known when the code replaced what was there. */
  generate({ mapped, generated, ever }: ProcessMemory, code: Mapping, isOrdered: boolean): ProcessMemory {
    const { slice } = this;
    return {
      mapped,
      generated: isOrdered ? appended(generated, code, slice) : logOf(this.contest(treeOf(generated, slice), code)),
      ever: ever.after((it) => ({ ...it, generated: this.contest(it.generated, code) })),
    };
  }

  private contest(tree: Mappings, mapping: Mapping): Mappings {
    let result = overlay(tree, mapping, this.slice);
    for (const old of overlapping(tree, mapping)) {
      const earlier = (old instanceof AmbiguousMapping ? old.candidates : [old]).filter(
        (it) => !showsSame(it, mapping),
      );
      if (earlier.length > 0)
        result = overlay(result, this.ambiguous([mapping, ...earlier], intersection(old, mapping)), this.slice);
    }
    return result;
  }

  private ambiguous([latest, ...earlier]: readonly Mapping[], { start, end }: Range): Mapping {
    return new AmbiguousMapping(this.files.slice(latest, start, end), earlier);
  }
}

function showsSame(a: Mapping, b: Mapping): boolean {
  return a.file === b.file && Number(a.start - b.start) === a.imageOffset - b.imageOffset;
}
