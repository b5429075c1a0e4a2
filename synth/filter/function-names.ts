// Which functions a name or a glob means, and what to tell a user about the outcome.

import { compileGlob } from "./glob.js";
import { withoutCloneSuffixes } from "./name-parts.js";
import { nearestNames } from "./nearest-names.js";

export interface NamedFunction {
  /** As it is shown. */
  readonly name: string | undefined;
  readonly aliases?: readonly string[];
}

const MAX_LISTED = 8;
/** A glob would match the types of the parameters in these. */
const MANGLED = /^_[ZR]/;

/** Tests for any of some names or globs. `operator[]` is found by its name, though that is a glob too. */
export function functionTestOf(patterns: readonly string[]): (candidate: NamedFunction) => boolean {
  const globs = patterns.map(compileGlob);
  const matches = (name: string): boolean => globs.some((glob) => glob(name));
  return (candidate) => {
    const { name, aliases = [] } = candidate;
    if (patterns.some((pattern) => answersTo(candidate, pattern))) return true;
    return (name !== undefined && matches(name)) || aliases.some((alias) => !MANGLED.test(alias) && matches(alias));
  };
}

/** Whether a function has this very name, among all that it answers to. */
export function answersTo({ name, aliases = [] }: NamedFunction, wanted: string): boolean {
  return (name !== undefined && isSpellingOf(wanted, name)) || aliases.some((alias) => isSpellingOf(wanted, alias));
}

/** A sentence for each pattern that chose no function among those that ran, several, or one of another name. */
export function patternNotices(patterns: readonly string[], functions: readonly NamedFunction[]): string[] {
  return [...new Set(patterns)].flatMap((pattern) => {
    const chosen = functions.filter(functionTestOf([pattern]));
    if (chosen.length === 0) return `no call of '${pattern}' was seen: ${adviceOn(pattern, functions)}`;
    const names = [...new Set(chosen.flatMap(({ name }) => name ?? []))].sort();
    if (names.length > 1) return `'${pattern}' matches ${names.length} functions: ${listOf(names)}`;
    return names.every((name) => functionTestOf([pattern])({ name })) ? [] : `'${pattern}' is shown as ${names[0]}`;
  });
}

/** The end of a sentence about a name that was not found, or "" if none of the others is like it. */
export function nearestText(wanted: string, names: Iterable<string>): string {
  const nearest = nearestNames(wanted, names);
  return nearest.length === 0 ? "" : `; the nearest ${nearest.length > 1 ? "names are" : "name is"} ${listOf(nearest)}`;
}

/** A name needs neither its parameters nor the suffix of a clone. */
function isSpellingOf(wanted: string, name: string): boolean {
  if (!name.startsWith(wanted)) return false;
  return name === wanted || name[wanted.length] === "(" || withoutCloneSuffixes(name) === wanted;
}

function adviceOn(pattern: string, functions: readonly NamedFunction[]): string {
  const names = functions.flatMap(({ name, aliases = [] }) => [name ?? [], aliases.filter((it) => !MANGLED.test(it))]);
  const nearest = nearestText(pattern, names.flat());
  return `it did not run, is inlined, or has another name${nearest || "; a glob such as '*name*' may find it"}`;
}

export function listOf(names: readonly string[]): string {
  const rest = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
