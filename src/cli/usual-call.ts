// Starting commander takes a twentieth of a short run, so the plainest calls are read without it.

import type { TextFlags } from "./sample-options.js";

/** Flags of the command without a name, whose values stand as they are. */
const KEYS = new Map<string, "input" | "output" | "itrace" | "symfs" | "buildidDir">([
  ["-i", "input"],
  ["-o", "output"],
  ["--itrace", "itrace"],
  ["--symfs", "symfs"],
  ["--buildid-dir", "buildidDir"],
]);

/** Every command's name is a word of letters alone. */
export function mayNameCommand(word: string): boolean {
  return /^[a-z]+$/.test(word);
}

/** Undefined unless the words are those flags and at most one file. */
export function usualCallOf(words: readonly string[]): { file: string | undefined; flags: TextFlags } | undefined {
  const flags: TextFlags = {};
  let file: string | undefined;
  for (let at = 0; at < words.length; at++) {
    const word = words[at];
    const equals = word.startsWith("--") ? word.indexOf("=") : -1;
    const key = KEYS.get(equals < 0 ? word : word.slice(0, equals));
    if (key) {
      flags[key] = equals < 0 ? words[++at] : word.slice(equals + 1);
      if (at === words.length) return undefined;
    } else if (file !== undefined || word.startsWith("-") || mayNameCommand(word)) return undefined;
    else file = word;
  }
  return { file, flags };
}
