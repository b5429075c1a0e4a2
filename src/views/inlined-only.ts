// What to tell a user who names a function that was never called, because the compiler has inlined it everywhere.

import { cached } from "../../decoder/memory/cached.js";
import type { CalledFunction } from "../../synth/calls/call-events.js";
import { functionTestOf, listOf } from "../../synth/filter/function-names.js";
import { shortName } from "../base/short-name.js";
import type { FunctionCopy, SourceFunction, SourceUnit } from "../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../machine/dwarf/open.js";
import { srclineOf } from "../machine/dwarf/source-files.js";
import type { MappedFile } from "../machine/mapping.js";

/** A sentence, if a name or glob matches a function that is inlined in those that were called. */
export function inlinedOnlyNotice(
  pattern: string,
  called: readonly CalledFunction[],
  files: readonly MappedFile[],
): string | undefined {
  const isWanted = functionTestOf([pattern]);
  const copies = files.flatMap((file) => {
    const names = called.flatMap((it) => (it.file === file.name ? it.name : []));
    return names.length > 0 ? copiesIn(file, names, isWanted) : [];
  });
  if (copies.length === 0) return undefined;
  return `no call of '${pattern}' was seen: it is inlined in ${placesOf(copies)}; profile --inline or annotate -T shows it`;
}

/** Only the units of the named functions are read. */
function copiesIn(
  { image }: MappedFile,
  names: readonly string[],
  isWanted: (candidate: SourceFunction) => boolean,
): FunctionCopy[] {
  const debugInfo = debugInfoOf(image);
  if (!debugInfo) return [];
  const starts = new Set(names.flatMap((name) => image.symbolsNamed(name).map(({ start }) => start)));
  const units = new Set<SourceUnit | undefined>(Array.from(starts, (start) => debugInfo.unitAt(start)));
  const hasRun = ({ entry }: FunctionCopy): boolean => starts.has(image.functionAt(entry)?.entry ?? -1);
  return [...units].flatMap((unit) => unit?.inlinedCopies(isWanted).filter(hasRun) ?? []);
}

/** The real functions, which are what `-T` and `-G` can take, with their lines that lead to the copies. */
function placesOf(copies: readonly FunctionCopy[]): string {
  const lines = new Map<string, Set<string>>();
  for (const frame of copies.flatMap(({ callers }) => callers.slice(-1)).sort((a, b) => a.line - b.line)) {
    const name = shortName(frame.function?.name ?? "");
    cached(lines, name, () => new Set()).add(srclineOf(frame));
  }
  return listOf(Array.from(lines, ([name, srclines]) => `${name} (${listOf([...srclines])})`).sort());
}
