import { NO_STACK, type StackId } from "../../../synth/calls/stack-tree.js";
import { escapeText } from "../../base/escape.js";
import type { Sink } from "../../base/files/destination.js";
import { layOut } from "../export/flame/frames.js";
import { writeFlameSvg } from "../export/flame/svg.js";
import type { Comparison, Side } from "./comparison.js";
import { CostColumn } from "./cost-tree.js";
import { beforeAndAfter, percentText, signedText } from "./diff-text.js";

/**
 * A flame graph of both recordings by instructions. A frame's own part is as wide as on the side where it is larger, so
 * that what is gone shows too. Its colour tells how its own instructions changed.
 */
export async function writeDiffFlames(comparison: Comparison, isPerCall: boolean, sink: Sink): Promise<void> {
  const { first: parents, second: nameIndexes, count } = comparison.nodes;
  const ownOn = (side: Side): Float64Array =>
    Float64Array.from({ length: count }, (_, node) => comparison.amountOf(node, side, CostColumn.Instructions));
  const [before, after] = [ownOn("before"), ownOn("after")];
  const [allBefore, allAfter] = [before, after].map((own) => withCallees(own, parents));
  const changeOf = (id: StackId): number => (id === NO_STACK ? 0 : after[id] - before[id]);
  const largest = before.reduce((most, _, id) => Math.max(most, Math.abs(changeOf(id))), 0);
  const flames = layOut({
    parents,
    self: before.map((own, id) => Math.max(own, after[id])),
    names: comparison.names.map(escapeText),
    nameOf: (id) => nameIndexes[id],
  });
  await writeFlameSvg(sink, flames, {
    heading: `Instructions${isPerCall ? " for each call" : ""}: more in red, fewer in blue`,
    noteOn(id) {
      const [from, to] = [allBefore[id + 1], allAfter[id + 1]];
      return `${beforeAndAfter(from, to)} instructions, ${percentText(from, to)}, own ${signedText(changeOf(id))}`;
    },
    fillOf: (id) => colourOf(changeOf(id) / (largest || 1)),
  });
}

/** Shifted by one, so that the sum of all is that of `NO_STACK`. */
function withCallees(own: Float64Array, parents: ArrayLike<StackId>): Float64Array {
  const totals = new Float64Array(own.length + 1);
  totals.set(own, 1);
  for (let id = own.length - 1; id >= 0; id--) totals[parents[id] + 1] += totals[id + 1];
  return totals;
}

/** For a share of the largest change, from -1 to 1. The root keeps small changes visible. */
function colourOf(share: number): string {
  if (share === 0) return "#e4e1d8";
  return `hsl(${share > 0 ? 4 : 212},90%,${Math.round(92 - 32 * Math.sqrt(Math.abs(share)))}%)`;
}
