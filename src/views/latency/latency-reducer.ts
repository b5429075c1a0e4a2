// The workers' share of `latency`: the histogram and the slowest calls of one window.

import { countUpTo } from "../../../decoder/memory/columns.js";
import { Histograms } from "../../../synth/calls/histograms.js";
import { NO_ORDINAL, type OpenCall } from "../../../synth/calls/open-call.js";
import { type StackId, WindowStacks } from "../../../synth/calls/stack-tree.js";
import type { CallReducer } from "../call-reducer.js";
import { type Call, callOf } from "../calls/call.js";
import type { LatencyMeasure } from "./latencies.js";

/** 0, 1, 2, 4 … 512, 1000, 2000, 4000 …, so that every bound is a round number of its unit. */
export const BOUNDS = [0, ...Array.from({ length: 70 }, (_, at) => 1000 ** Math.floor(at / 10) * 2 ** (at % 10))];

const MEASURERS: Readonly<Record<LatencyMeasure, (call: OpenCall) => number>> = {
  wall: (call) => call.total,
  traced: (call) => call.self + call.calleesTraced,
  instructions: (call) => call.instructions,
};

export interface WindowSettings {
  /** How many of the slowest calls. */
  readonly wanted: number;
  readonly by: LatencyMeasure;
}

export interface Candidate {
  readonly call: Call;
  readonly amount: number;
  readonly stackId: number;
}

interface WindowLatencies {
  /** By `BOUNDS`. */
  readonly counts: readonly number[];
  readonly histograms: Float64Array;
  readonly partial: number;
  readonly slowest: readonly (Candidate & { readonly thread: number; readonly stack: readonly number[] })[];
  readonly inferred: WindowStacks["inferred"];
}

export const latencyReducer: CallReducer<WindowSettings, WindowLatencies> = {
  name: "latency",
  create({ wanted, by }, window) {
    const measure = MEASURERS[by];
    const counts = BOUNDS.map(() => 0);
    const histograms = new Histograms();
    const stacks = new WindowStacks(0);
    const slowest = new Slowest<Candidate & { thread: number; node: StackId }>(wanted);
    let partial = 0;
    return {
      close(openCall) {
        if (openCall.ordinal === NO_ORDINAL) return;
        const amount = measure(openCall);
        if (openCall.isWhole) {
          counts[countUpTo(BOUNDS, amount) - 1]++;
          histograms.add(0, amount);
        } else partial++;
        if (amount <= slowest.bar) return;
        const { id: stackId, thread } = openCall.stack;
        slowest.add({ call: callOf(openCall, window), amount, stackId, thread, node: stacks.idOf(openCall) });
      },
      closePlain() {},
      infer: (call) => stacks.infer(call),
      endWindow() {
        const calls = slowest.trim().map(({ node, ...slow }) => ({ ...slow, stack: stacks.tree.functionsOf(node) }));
        window.send({ counts, histograms: histograms.save(), partial, slowest: calls, inferred: stacks.inferred });
      },
    };
  },
};

/** Keeps up to twice as many calls as are wanted, so that it seldom has to sort. Of equals, the first come first. */
export class Slowest<Slow extends Candidate> {
  /** A call has to take longer than this to be among them. */
  bar = -1;
  private readonly calls: Slow[] = [];

  constructor(private readonly wanted: number) {}

  add(candidate: Slow): void {
    if (this.calls.push(candidate) < 2 * this.wanted) return;
    this.bar = this.trim().at(-1)?.amount ?? Number.POSITIVE_INFINITY;
  }

  trim(): Slow[] {
    this.calls.sort((a, b) => b.amount - a.amount).splice(this.wanted);
    return this.calls;
  }
}
