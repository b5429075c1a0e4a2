// What flame graphs and pprof show: the calls summed by their stacks.

import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import type { CalledFunction, CallSource } from "../../../synth/calls/call-events.js";
import { IdCache } from "../../../synth/calls/function-catalog.js";
import type { CallStack, OpenCall } from "../../../synth/calls/open-call.js";
import type { PlainRange } from "../../../synth/calls/plain-calls.js";
import { StackSums, type WindowWeights } from "../../../synth/calls/stack-sums.js";
import { type StackTree, WindowStacks } from "../../../synth/calls/stack-tree.js";
import { Scan } from "../../../synth/calls/wasm/layout.js";
import { lentColumn } from "../../output/reducer.js";
import type { CallReducer, CallWindow, WindowListener } from "../call-reducer.js";
import type { CallPass } from "../view.js";

/** `time` is traced time. `untraced` is the rest, such as the time off the processor, and `wall` is both. */
export const WEIGHTS = ["time", "instructions", "untraced", "calls", "wall"] as const;
export type Weight = (typeof WEIGHTS)[number];

export function hasWeight(
  { hasTime, hasInstructions }: Pick<CallSource, "hasTime" | "hasInstructions">,
  weight: Weight,
): boolean {
  return weight === "calls" || (weight === "instructions" ? hasInstructions : hasTime);
}

export interface StackWeights {
  /**
   * Each node has its weights outside its callees, in the order in which they were asked for. Every parent has a smaller
   * id than its children. The key of a root is an index into `threadNames`.
   */
  readonly tree: StackTree;
  readonly threadNames: readonly string[];
}

export const stackWeightsReducer: CallReducer<readonly Weight[], WindowWeights> = {
  name: "stack-weights",
  ignoresThreadOrder: true,
  create: (weights, window, earlier) =>
    new WindowWeigher(weights, window, earlier instanceof WindowWeigher ? earlier : undefined),
};

class WindowWeigher implements WindowListener {
  private readonly stacks: WindowStacks;
  private readonly retired = new Map<number, string>();
  /** The column of each weight, or -1. */
  private readonly columns: Readonly<Record<Weight, number>>;
  /** While plain calls are weighed: by level, the stack of the call that is open there. */
  private readonly nodes = new Int32Array(Scan.Rows + 1);

  constructor(
    weights: readonly Weight[],
    private readonly window: CallWindow<WindowWeights>,
    earlier: WindowWeigher | undefined,
  ) {
    const [time, instructions, untraced, calls, wall] = WEIGHTS.map((weight) => weights.indexOf(weight));
    this.columns = { time, instructions, untraced, calls, wall };
    this.stacks = new WindowStacks(weights.length, earlier?.stacks);
  }

  close(call: OpenCall): void {
    const { time, instructions, untraced, calls, wall } = this.columns;
    this.add(call, time, call.self);
    this.add(call, instructions, call.selfInstructions);
    this.add(call, untraced, call.untraced);
    this.add(call, wall, call.self + call.untraced);
    this.add(call, calls, call.callFlags & CallFlag.Continued ? 0 : 1);
  }

  closePlain({ calls: plain, from, to, caller, level: first }: PlainRange): void {
    const { time, instructions, calls, wall } = this.columns;
    // Most calls fall between two ticks of a coarse clock, and so need no place in a tree of times.
    const weighsAll = instructions >= 0 || calls >= 0;
    if (!weighsAll && time < 0 && wall < 0) return;
    const { nodes } = this;
    const { tree } = this.stacks;
    const { level, functionId, total, self, selfInstructions } = plain;
    nodes[first] = this.stacks.idOf(caller);
    // Backwards, each call comes before those inside it.
    for (let call = to - 1; call >= from; call--) {
      if (!weighsAll && total[call] === 0) continue;
      const node = tree.numberOf(nodes[level[call] - 1], functionId[call]);
      nodes[level[call]] = node;
      const at = tree.rowAt(node);
      if (time >= 0) tree.amounts[at + time] += self[call];
      if (instructions >= 0) tree.amounts[at + instructions] += selfInstructions[call];
      if (wall >= 0) tree.amounts[at + wall] += self[call];
      if (calls >= 0) tree.amounts[at + calls]++;
    }
  }

  infer(call: OpenCall): void {
    this.stacks.infer(call);
  }

  retire({ id, thread }: CallStack): void {
    this.retired.set(id, this.window.threads[thread].comm);
  }

  endWindow(): void {
    const { tree, inferred } = this.stacks;
    this.window.send({
      nodes: tree.save((column) => lentColumn(this.window.out, column)),
      inferred,
      retired: this.retired,
    });
  }

  private add(call: OpenCall, column: number, weight: number): void {
    if (column < 0 || weight === 0) return;
    const { tree } = this.stacks;
    const at = tree.rowAt(this.stacks.idOf(call));
    tree.amounts[at + column] += weight;
  }
}

/** Functions with the same key are one: the first of them. Threads of the same name are one too. */
export async function measureStacks(
  pass: CallPass,
  weights: readonly Weight[],
  keyOf: (called: CalledFunction) => string,
): Promise<StackWeights> {
  const firstWithKey = new Map<string, number>();
  const shownIds = new IdCache((functionId) => {
    const key = keyOf(pass.source.functions[functionId]);
    if (!firstWithKey.has(key)) firstWithKey.set(key, functionId);
    return firstWithKey.get(key) ?? functionId;
  });
  const sums = new StackSums(weights.length);
  for await (const { parts, functionIds } of pass.reduce(stackWeightsReducer, weights)) {
    const ids = new Int32Array(functionIds.length);
    for (let at = 0; at < ids.length; at++) ids[at] = shownIds.of(functionIds[at]);
    for (const part of parts) sums.add(part, ids);
  }
  return sums;
}
