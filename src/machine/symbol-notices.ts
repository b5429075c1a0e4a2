import { nearestText } from "../../synth/filter/function-names.js";
import type { Image } from "./images/image.js";
import type { MappedFiles } from "./mapped-files.js";

/** A sentence for each of the names given to `-S` that no binary of a recording has. It may read all their symbols. */
export function symbolNotices(wanted: Iterable<string>, files: MappedFiles): string[] {
  const hasName = (image: Image, name: string): boolean => image.symbolsNamed(name).length > 0;
  function* allNames(): Generator<string> {
    for (const { image } of files.all) yield* image.symbolNames();
  }
  return [...wanted]
    .filter((name) => !files.all.some(({ image }) => hasName(image, name)))
    .map((name) => `no symbol is named '${name}'${nearestText(name, allNames())}`);
}
