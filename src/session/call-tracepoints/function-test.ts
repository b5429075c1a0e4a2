import type { Site } from "../../../decoder/code/sites.js";
import { IdCache } from "../../../synth/calls/function-catalog.js";
import type { Predicate } from "../../../synth/filter/compile.js";
import { answersTo } from "../../../synth/filter/function-names.js";
import type { CurrentCall } from "./current-call.js";

/** Tests whether an address lies in a function that a filter names. Each site is judged once. */
export function functionTest(
  siteOf: (call: CurrentCall) => Site,
  isWanted: Predicate<string>,
  names: readonly string[],
): Predicate<CurrentCall> {
  /** A function also answers to its aliases: libc's `free` is shown as `cfree`. In C++ it needs no parameters. */
  const isChosen = ({ sites }: CurrentCall, site: Site): boolean => {
    const mapping = sites.region(site);
    const found = mapping?.file.image.functionAt(mapping.imageOffset + sites.offset(site));
    if (found?.name === undefined) return false;
    if (isWanted(found.name) || isWanted(found.name.replace(/(?<=.)\(.*/s, ""))) return true;
    return names.some((name) => answersTo(found, name));
  };
  let judged: { sites: CurrentCall["sites"]; verdicts: IdCache } | undefined;
  return (call) => {
    if (judged?.sites !== call.sites)
      judged = { sites: call.sites, verdicts: new IdCache((site) => Number(isChosen(call, site))) };
    return judged.verdicts.of(siteOf(call)) === 1;
  };
}
