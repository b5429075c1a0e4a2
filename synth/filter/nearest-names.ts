import { plainName, withoutTemplateArguments } from "./name-parts.js";

const MAX_NEAREST = 3;
/** Longer names are not typed, so they have no typing errors. */
const MAX_TYPED_LENGTH = 128;
/** Holding the wanted name counts as less alike than one wrong letter, and as more alike than two. */
const DISTANCE_OF_PART = 1.5;

/** The few names that someone who typed `wanted` most likely meant, best first. A glob's wildcards are left aside. */
export function nearestNames(wanted: string, names: Iterable<string>): string[] {
  const typed = wanted.replace(/^\*+|\*+$/g, "").toLowerCase();
  if (typed.length === 0 || typed.length > MAX_TYPED_LENGTH) return [];
  const limit = Math.min(Math.floor(typed.length / 3), 4);
  const near = new Map<string, number>();
  for (const name of names) {
    const lower = name.toLowerCase();
    const spellings = [lower, ...shortSpellingsOf(lower)];
    const edits = Math.min(...spellings.map((spelling) => editDistance(typed, spelling, limit)));
    const distance = typed.length > 2 && hasWord(name, typed) ? Math.min(edits, DISTANCE_OF_PART) : edits;
    if (Number.isFinite(distance)) near.set(name, distance);
  }
  return [...near]
    .sort(([a, toA], [b, toB]) => toA - toB || a.length - b.length || (a < b ? -1 : 1))
    .slice(0, MAX_NEAREST)
    .map(([name]) => name);
}

/** Whether a word of the name starts with what was typed: after a sign, or at a capital. */
function hasWord(name: string, typed: string): boolean {
  const lower = name.toLowerCase();
  for (let at = lower.indexOf(typed); at >= 0; at = lower.indexOf(typed, at + 1))
    if (at === 0 || !/^[a-z]{2}$/.test(lower[at - 1] + name[at])) return true;
  return false;
}

/** Without template arguments or a number that the compiler added, and then without its scope too. */
function shortSpellingsOf(name: string): string[] {
  const plain = plainName(withoutTemplateArguments(name)).replace(/(\.[a-z_]+)?[._]\d+$/, "");
  return [plain, plain.slice(Math.max(plain.lastIndexOf(":"), plain.lastIndexOf(".")) + 1)];
}

/** How many letters must be added, dropped, changed or swapped with a neighbour. Infinite if more than `limit`. */
function editDistance(a: string, b: string, limit: number): number {
  if (Math.abs(a.length - b.length) > limit) return Number.POSITIVE_INFINITY;
  let older: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + Number(a[i - 1] !== b[j - 1]));
      if (i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1]) row[j] = Math.min(row[j], older[j - 2] + 1);
    }
    [older, previous] = [previous, row];
  }
  return previous[b.length] > limit ? Number.POSITIVE_INFINITY : previous[b.length];
}
