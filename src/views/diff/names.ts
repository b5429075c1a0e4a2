import { posix } from "node:path";
import { cached } from "../../../decoder/memory/cached.js";
import { functionTestOf, type NamedFunction } from "../../../synth/filter/function-names.js";
import { withoutSuffixes } from "../../../synth/filter/name-parts.js";
import type { Sideband } from "../../machine/sideband.js";

/** Numbers functions by their names, without the suffixes that change from build to build. */
export class FunctionNumbers {
  readonly list: string[] = [];
  /** By number: whether the comparison is of this function's calls. */
  readonly isRoot: boolean[] = [];
  /** Those functions, with all the names by which they may have been chosen. */
  readonly roots = new Map<string, NamedFunction>();
  private readonly numbers = new Map<string, number>();
  private readonly test: (candidate: NamedFunction) => boolean;

  constructor(roots: readonly string[] = []) {
    this.test = functionTestOf(roots);
  }

  numberOf({ name = "[unknown]", aliases }: NamedFunction): number {
    const plain = withoutSuffixes(name);
    const number = cached(this.numbers, plain, () => this.list.push(plain) - 1);
    const candidate = { name: plain, aliases: [name, ...(aliases ?? [])] };
    if (this.test(candidate)) this.roots.set(candidate.aliases.join(), candidate);
    this.isRoot[number] ||= this.roots.has(candidate.aliases.join());
    return number;
  }
}

/**
 * A function without a name is called by its file and offset. Where each recording has as many files that the other
 * lacks, those are taken for each other, in the order in which they were mapped. Gives such a name of the earlier
 * recording as the later one has it.
 */
export function renamerOf(before: Sideband, after: Sideband): (name: string) => string {
  const [earlier, later] = [fileNamesOf(before), fileNamesOf(after)];
  const gone = [...earlier].filter((file) => !later.has(file));
  const added = [...later].filter((file) => !earlier.has(file));
  const successors = new Map(gone.length === added.length ? gone.map((file, index) => [file, added[index]]) : []);
  return (name) => name.replace(/^.+(?=\+0x[0-9a-f]+$)/, (file) => successors.get(file) ?? file);
}

function fileNamesOf({ changes }: Sideband): Set<string> {
  const paths = changes.flatMap((change) => (change.kind === "mmap" ? change.mmap.path : []));
  return new Set(paths.filter((path) => /^\/[^/]/.test(path)).map((path) => posix.basename(path)));
}
