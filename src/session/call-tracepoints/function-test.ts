import type { Site } from "../../../decoder/code/sites.js";
import type { Predicate } from "../../../synth/filter/compile.js";
import type { Image } from "../../machine/images/image.js";
import type { Mapping } from "../../machine/mapping.js";
import type { CurrentCall } from "./current-call.js";

/** Tests whether an address lies in a function that a filter names. Each site is judged once. */
export function functionTest(
  siteOf: (call: CurrentCall) => Site,
  isWanted: Predicate<string>,
  names: readonly string[],
): Predicate<CurrentCall> {
  const isChosen = chooser(isWanted, names);
  const verdicts = new Map<Site, boolean>();
  let judgedTable = -1;
  return (call) => {
    const { sites, table } = call.context;
    if (table !== judgedTable) verdicts.clear();
    judgedTable = table;
    const site = siteOf(call);
    let verdict = verdicts.get(site);
    if (verdict === undefined) {
      const mapping = sites.region(site);
      verdict = mapping !== undefined && isChosen(mapping, sites.offset(site));
      verdicts.set(site, verdict);
    }
    return verdict;
  };
}

/** A function also answers to its aliases: libc's `free` is shown as `cfree`. In C++ it needs no parameters. */
function chooser(isWanted: Predicate<string>, names: readonly string[]): (mapping: Mapping, offset: number) => boolean {
  const namedEntries = new WeakMap<Image, Set<number>>();
  return ({ file: { image }, imageOffset }, offset) => {
    const found = image.functionAt(imageOffset + offset);
    if (found?.name === undefined) return false;
    if (isWanted(found.name) || isWanted(found.name.replace(/(?<=.)\(.*/s, ""))) return true;
    const entries =
      namedEntries.get(image) ?? new Set(names.flatMap((name) => image.symbolsNamed(name)).map(({ start }) => start));
    namedEntries.set(image, entries);
    return entries.has(found.entry);
  };
}
