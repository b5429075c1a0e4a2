import type { Sink } from "../../../base/files/destination.js";
import type { CallPass } from "../../view.js";
import type { Weight } from "../stack-weights.js";
import { type Flames, flamesOf, writeTexts } from "./frames.js";

/** One line for each stack: `thread;outer;inner weight`. */
export async function writeFolded(pass: CallPass, weight: Weight, sink: Sink): Promise<void> {
  await writeTexts(sink, linesOf(await flamesOf(pass, weight)));
}

function* linesOf(flames: Flames): Generator<string> {
  const stacks: string[] = [];
  for (const { name, depth, self } of flames.frames()) {
    // The format has no quoting, so a semicolon is written as control characters are.
    const frame = name.replaceAll(";", "\\x3b");
    stacks[depth] = depth === 0 ? frame : `${stacks[depth - 1]};${frame}`;
    if (self > 0) yield `${stacks[depth]} ${self}\n`;
  }
}
