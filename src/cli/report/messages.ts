import { writeSync } from "node:fs";
import { escapeText } from "../../base/escape.js";

export const enum ExitStatus {
  Done = 0,
  Failed = 1,
  Usage = 2,
  /** Finished, but the input was cut short or corrupt. */
  Damaged = 3,
  /** A comparison found more growth than `--fail-above` allows. */
  Regressed = 4,
}

/** Touching `process.stderr` would make a pipe that it shares with the output non-blocking, so this goes round it. */
export function writeStderr(text: string): void {
  try {
    writeSync(2, text);
  } catch {
    // There is nowhere left to say so.
  }
}

const said = new Set<string>();

/** Each message is given once, even if both recordings of a comparison have it. */
export function say(message: string): void {
  if (!said.has(message)) sayLines([message]);
  said.add(message);
}

export function sayLines(lines: readonly string[]): void {
  writeStderr(`itrace: ${lines.map(escapeText).join("\n")}\n`);
}
