import type { CallListener } from "../../../../synth/calls/assembler.js";
import { NO_STACK, type StackId } from "../../../../synth/calls/stack-tree.js";
import { escapeText } from "../../../base/escape.js";
import type { Sink } from "../../../base/files/destination.js";
import type { CallPass } from "../../view.js";
import { StackWeights, type Weight } from "../stack-weights.js";

/** A box of a flame graph. Those at depth 0 are the names of threads. */
export interface FlameFrame {
  readonly name: string;
  readonly depth: number;
  /** The weight of all that is to its left. */
  readonly offset: number;
  readonly total: number;
  readonly self: number;
}

export interface Flames {
  readonly total: number;
  /** Of every frame, in no particular order. */
  readonly totals: Float64Array;
  /** The frames that weigh anything, each before its callees, and these by name. */
  frames(): Generator<FlameFrame>;
}

export async function flamesOf(pass: CallPass, weight: Weight): Promise<Flames> {
  const stacks = new StackWeights(pass.source, ({ name }) => name);
  // Most calls fall between two ticks of a coarse clock, and need no place in the tree.
  await pass.run(weight === "time" || weight === "untraced" ? withoutInstantCalls(stacks) : stacks);
  const { tree } = stacks;
  const self = stacks.weights(weight);
  const { parent, functionId } = tree;
  const threadNames = stacks.threadNames.map((comm) => escapeText(comm) || "[unknown]");
  const functionNames = pass.source.functions.map(({ name }) => escapeText(name));
  const nameOf = (id: StackId): string => (parent[id] === NO_STACK ? threadNames : functionNames)[functionId[id]];

  // Lists of children, shifted by one so that the roots are the list of NO_STACK.
  const firstChild = new Int32Array(tree.size + 1).fill(NO_STACK);
  const nextSibling = new Int32Array(tree.size);
  const totals = self.slice();
  let total = 0;
  for (let id = tree.size - 1; id >= 0; id--) {
    if (totals[id] === 0) continue;
    if (parent[id] === NO_STACK) total += totals[id];
    else totals[parent[id]] += totals[id];
    nextSibling[id] = firstChild[parent[id] + 1];
    firstChild[parent[id] + 1] = id;
  }

  function childrenOf(id: StackId, depth: number, end: number): { id: StackId; depth: number; offset: number }[] {
    const children: StackId[] = [];
    for (let child = firstChild[id + 1]; child !== NO_STACK; child = nextSibling[child]) children.push(child);
    let offset = end;
    return children
      .sort((a, b) => (nameOf(a) < nameOf(b) ? 1 : -1))
      .map((child) => {
        offset -= totals[child];
        return { id: child, depth, offset };
      });
  }

  function* frames(): Generator<FlameFrame> {
    const pending = childrenOf(NO_STACK, 0, total);
    for (let next = pending.pop(); next; next = pending.pop()) {
      const { id, depth, offset } = next;
      yield { name: nameOf(id), depth, offset, total: totals[id], self: self[id] };
      for (const child of childrenOf(id, depth + 1, offset + totals[id] - self[id])) pending.push(child);
    }
  }

  return { total, totals, frames };
}

function withoutInstantCalls(stacks: StackWeights): CallListener {
  return {
    close(frame) {
      if (frame.total > 0) stacks.close(frame);
    },
    retire: (stack) => stacks.retire(stack),
  };
}

const PIECE_LENGTH = 1 << 18;

/** Writes many short texts in few large pieces. */
export async function writeTexts(sink: Sink, texts: Iterable<string>): Promise<void> {
  let piece = "";
  for (const text of texts) {
    piece += text;
    if (piece.length < PIECE_LENGTH) continue;
    await sink.write(Buffer.from(piece));
    piece = "";
  }
  await sink.write(Buffer.from(piece));
}
