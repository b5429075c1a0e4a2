import { countUpTo } from "../../decoder/memory/columns.js";
import { startsMeasuredCall } from "../../synth/calls/assembler.js";
import { CallFlag } from "../../synth/calls/call-event-kinds.js";
import type { CalledFunction } from "../../synth/calls/call-events.js";
import { type StackId, WindowStacks } from "../../synth/calls/stack-tree.js";
import { ItraceError } from "../base/errors.js";
import { escapeText } from "../base/escape.js";
import type { Sink } from "../base/files/destination.js";
import { shortName } from "../base/short-name.js";
import { amountText, secondsText, symbolOf, type Unit } from "./amounts.js";
import { type Call, callOf, publicFunction, remarksOn } from "./call.js";
import type { CallReducer } from "./call-reducer.js";
import type { CallPass } from "./view.js";

export interface LatencySettings {
  /** The functions to measure. Each is a name or a glob. */
  readonly functions: readonly string[];
  /** How many of the slowest calls to give. The default is 5. */
  readonly slowest?: number;
}

/** The calls with `from <= duration < to`. */
export interface LatencyBucket {
  readonly from: number;
  readonly to: number;
  readonly count: number;
}

export interface SlowCall extends Call {
  /** Innermost first, from the function itself. */
  readonly stack: readonly CalledFunction[];
  /** The value of `--time` that shows the call, if there are time stamps. */
  readonly time: string | undefined;
}

export interface Latencies {
  readonly unit: Unit;
  /** From the first that has a call to the last. Each is about twice as wide as the one before. */
  readonly buckets: readonly LatencyBucket[];
  /** How many calls were seen only in part. They are in no bucket, but may be among the slowest. */
  readonly partial: number;
  readonly slowest: readonly SlowCall[];
}

const BAR_WIDTH = 46;
const MAX_FRAMES_SHOWN = 64;
const TIME_UNITS = Object.entries({ s: 1e9, ms: 1e6, us: 1e3, ns: 1 });
/** 0, 1, 2, 4 … 512, 1000, 2000, 4000 …, so that every bound is a round number of its unit. */
const BOUNDS = [0, ...Array.from({ length: 70 }, (_, at) => 1000 ** Math.floor(at / 10) * 2 ** (at % 10))];

export async function writeLatency(pass: CallPass, sink: Sink, settings: LatencySettings): Promise<void> {
  const latency = await measureLatency(pass, settings);
  const slowest = latency.slowest.map((call) => slowCallText(call, latency.unit));
  await sink.write(Buffer.from([histogramText(latency), ...slowest].join("\n")));
}

export async function measureLatency(
  pass: CallPass,
  { functions, slowest: wanted = 5 }: LatencySettings,
): Promise<Latencies> {
  if (functions.length === 0) throw new ItraceError("USAGE", "latency needs a function to measure");
  const { source, unit } = pass;
  const counts = BOUNDS.map(() => 0);
  const slowest = new Slowest<SlowStack>(wanted);
  let partial = 0;
  for await (const { parts, functionIds } of pass.reduce(latencyReducer, wanted, { measured: functions })) {
    const functionOf = (functionId: number): CalledFunction =>
      publicFunction(source.functions[functionIds[functionId]]);
    for (const part of parts) {
      for (const [at, count] of part.counts.entries()) counts[at] += count;
      partial += part.partial;
      for (const { stackId, stack } of slowest.trim()) {
        for (const caller of part.inferred.get(stackId) ?? []) stack.push(functionOf(caller));
      }
      for (const { call, stackId, thread, stack } of part.slowest) {
        slowest.add({ call: { ...call, thread: source.threads[thread] }, stackId, stack: stack.map(functionOf) });
      }
    }
  }
  const calls = slowest.trim().map(({ call, stack }) => ({
    ...call,
    stack,
    time: source.hasTime ? `${secondsText(call.start)},${secondsText(call.end)}` : undefined,
  }));
  const buckets = counts
    .map((count, at) => ({ from: BOUNDS[at], to: BOUNDS[at + 1], count }))
    .slice(counts.findIndex(Boolean), counts.findLastIndex(Boolean) + 1);
  return { unit, buckets, partial, slowest: calls };
}

/** A slow call. Its stack, innermost first, still grows by the callers that later windows infer on that `CallStack`. */
interface SlowStack<Frame = CalledFunction> {
  readonly call: Call;
  readonly stackId: number;
  readonly stack: Frame[];
}

interface WindowLatencies {
  /** By `BOUNDS`. */
  readonly counts: readonly number[];
  readonly partial: number;
  readonly slowest: readonly (SlowStack<number> & { readonly thread: number })[];
  readonly inferred: WindowStacks["inferred"];
}

/** Its setting is how many of the slowest calls are wanted. */
export const latencyReducer: CallReducer<number, WindowLatencies> = {
  name: "latency",
  create(wanted, window) {
    const { isMeasured = () => true } = window.scope;
    const counts = BOUNDS.map(() => 0);
    const stacks = new WindowStacks(0);
    const slowest = new Slowest<{ call: Call; stackId: number; thread: number; node: StackId }>(wanted);
    let partial = 0;
    return {
      close(openCall) {
        if (!startsMeasuredCall(openCall, isMeasured) || openCall.callFlags & CallFlag.Continued) return;
        if (openCall.isWhole) counts[countUpTo(BOUNDS, openCall.total) - 1]++;
        else partial++;
        if (openCall.total <= slowest.bar) return;
        const { id: stackId, thread } = openCall.stack;
        slowest.add({ call: callOf(openCall, window), stackId, thread, node: stacks.idOf(openCall) });
      },
      infer: (call) => stacks.infer(call),
      endWindow() {
        const calls = slowest.trim().map(({ node, ...slow }) => ({ ...slow, stack: stacks.tree.functionsOf(node) }));
        window.send({ counts, partial, slowest: calls, inferred: stacks.inferred });
      },
    };
  },
};

/** Keeps up to twice as many calls as are wanted, so that it seldom has to sort. Of equals, the first come first. */
class Slowest<Candidate extends { readonly call: Call }> {
  /** A call has to take longer than this to be among them. */
  bar = -1;
  private readonly calls: Candidate[] = [];

  constructor(private readonly wanted: number) {}

  add(candidate: Candidate): void {
    if (this.calls.push(candidate) < 2 * this.wanted) return;
    this.bar = this.trim().at(-1)?.call.duration ?? Number.POSITIVE_INFINITY;
  }

  trim(): Candidate[] {
    this.calls.sort((a, b) => b.call.duration - a.call.duration).splice(this.wanted);
    return this.calls;
  }
}

function histogramText({ buckets, partial, unit }: Latencies): string {
  const all = buckets.reduce((sum, { count }) => sum + count, 0);
  const rows = buckets.map((bucket) => {
    const bar = "#".repeat(Math.ceil((BAR_WIDTH * bucket.count) / all));
    return `${rangeText(bucket, unit).padStart(22)} | ${String(bucket.count).padStart(10)} | ${bar.padEnd(BAR_WIDTH)} |\n`;
  });
  const head = `#${"DURATION".padStart(21)} |      COUNT | ${"GRAPH".padEnd(BAR_WIDTH)} |\n`;
  const foot = `# ${all} call${all === 1 ? "" : "s"}${partial > 0 ? `, and ${partial} seen only in part` : ""}\n`;
  return head + rows.join("") + foot;
}

function rangeText({ from, to }: LatencyBucket, unit: Unit): string {
  const [symbol, size] =
    unit === "instructions" ? ["insn", 1] : (TIME_UNITS.find(([, least]) => from >= least) ?? ["ns", 1]);
  return `${from / size} - ${String(to / size).padEnd(4)} ${symbol.padEnd(2)}`;
}

function slowCallText(call: SlowCall, unit: Unit): string {
  const { duration, thread, time, stack } = call;
  const parts = [
    `${amountText(duration, unit)} ${symbolOf(unit)}`,
    escapeText(thread.comm),
    thread.tid < 0 ? "" : `--tid ${thread.tid}`,
    time === undefined ? `from instruction ${call.start}` : `--time ${time}`,
    ...remarksOn(call).map((remark) => `(${remark})`),
  ];
  return `${[parts.filter(Boolean).join(" "), ...stackLines(stack)].join("\n    ")}\n`;
}

/** A recursion takes one line. */
function stackLines(stack: readonly CalledFunction[]): string[] {
  const lines: string[] = [];
  for (let at = 0; at < stack.length; ) {
    if (lines.length === MAX_FRAMES_SHOWN) return [...lines, `... and ${stack.length - at} more`];
    const first = at;
    while (stack[at]?.name === stack[first].name && stack[at].file === stack[first].file) at++;
    lines.push(escapeText(shortName(stack[first].name)) + (at - first > 1 ? ` (${at - first} times)` : ""));
  }
  return lines;
}
