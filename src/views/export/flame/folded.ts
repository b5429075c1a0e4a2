import type { Sink } from "../../../base/files/destination.js";
import type { CallPass } from "../../view.js";
import { WriteBuffer } from "../../write-buffer.js";
import { StackBytes } from "../stack-walk.js";
import type { Weight } from "../stack-weights.js";
import { flamesOf } from "./frames.js";

/** One line for each stack: `thread;outer;inner weight`. */
export async function writeFolded(pass: CallPass, weight: Weight, sink: Sink): Promise<void> {
  const { walk, self, names, nameOf } = await flamesOf(pass, weight);
  // The format has no quoting, so a semicolon is written as control characters are.
  const frames = names.map((name) => Buffer.from(`;${name.replaceAll(";", "\\x3b")}`));
  const stack = new StackBytes("outermost first");
  const buffer = new WriteBuffer();
  while (walk.next()) {
    const frame = frames[nameOf(walk.id)];
    stack.put(walk.depth, walk.depth === 0 ? frame.subarray(1) : frame);
    if (!(self[walk.id] > 0)) continue;
    buffer.add(stack.bytes);
    buffer.addText(` ${self[walk.id]}\n`);
    if (buffer.isFull) await sink.write(buffer.take());
  }
  await sink.write(buffer.take());
}
