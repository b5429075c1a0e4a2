// The length of every call of some functions, for the views that choose among single calls.

import { grown } from "../../../decoder/memory/columns.js";
import { CallFlag, Untraced } from "../../../synth/calls/call-event-kinds.js";
import { NO_NOTE, NO_ORDINAL, type OpenCall } from "../../../synth/calls/open-call.js";
import type { CallReducer } from "../call-reducer.js";
import type { CallPass } from "../view.js";

export const enum Seen {
  None,
  /** Its entry was not seen. */
  Inferred,
  /** Its entry was seen, but not its end, or the scope leaves it out. */
  Entered,
  Whole,
}

/** The fields of a call, as a window sends them. */
const enum Measure {
  Ordinal,
  Tid,
  Start,
  Duration,
  Traced,
  Instructions,
  /** In the window. */
  SystemCalls,
  Seen,
  Size,
}

export const measuresReducer: CallReducer<undefined, { values: Float64Array; hasFibers: boolean }> = {
  name: "measures",
  create(_, window) {
    let values = new Float64Array(Measure.Size);
    let length = 0;
    let hasFibers = false;
    /** A call that begins and ends in the window has one row. */
    const rowOf = (call: OpenCall): number => {
      if (call.note !== NO_NOTE) return call.note;
      if (length === values.length) values = grown(values, 2 * length);
      const at = length;
      length += Measure.Size;
      values[at + Measure.Ordinal] = call.ordinal;
      values[at + Measure.Tid] = window.threads[call.stack.thread].tid;
      values[at + Measure.Start] = call.start;
      values[at + Measure.Seen] = call.callFlags & CallFlag.Inferred ? Seen.Inferred : Seen.Entered;
      call.note = at;
      return at;
    };
    return {
      enter(call) {
        if (call.ordinal !== NO_ORDINAL) rowOf(call);
      },
      close(call) {
        if (call.ordinal === NO_ORDINAL) return;
        const at = rowOf(call);
        values[at + Measure.Duration] = call.total;
        values[at + Measure.Traced] = call.self + call.calleesTraced;
        values[at + Measure.Instructions] = call.instructions;
        if (call.isWhole) values[at + Measure.Seen] = Seen.Whole;
      },
      closePlain() {},
      resume({ stack, absences }) {
        if (window.hasTime || !(absences & (1 << Untraced.SystemCall))) return;
        for (let call = stack.top; call !== stack.bottom; call = call.below) {
          if (call.ordinal === NO_ORDINAL) continue;
          const at = rowOf(call);
          values[at + Measure.SystemCalls]++;
        }
      },
      leave({ stack }) {
        hasFibers ||= stack.number !== 0;
      },
      endWindow: () => window.send({ values: values.slice(0, length), hasFibers }),
    };
  },
};

/** Each of `functions` is a name or a glob. */
export async function measureCalls(pass: CallPass, functions: readonly string[]): Promise<MeasuredCalls> {
  const calls = new MeasuredCalls();
  for await (const { parts } of pass.reduce(measuresReducer, undefined, { measured: functions })) {
    for (const { values, hasFibers } of parts) {
      calls.add(values);
      calls.hasFibers ||= hasFibers;
    }
  }
  return calls;
}

/** All calls of the functions that are measured, as columns. A call's index is its ordinal. */
export class MeasuredCalls {
  length = 0;
  /** Whether any thread ran on another stack than its own. */
  hasFibers = false;
  /** Of the thread that entered it. */
  tid = new Int32Array(0);
  start = new Float64Array(0);
  duration = new Float64Array(0);
  /** The part of the duration in which its stack ran traced code. */
  traced = new Float64Array(0);
  instructions = new Float64Array(0);
  /** Counted only without time stamps, where no untraced time shows them. */
  systemCalls = new Float64Array(0);
  seen = new Uint8Array(0);

  /** `values` has `Measure.Size` for each call. */
  add(values: ArrayLike<number>): void {
    for (let at = 0; at < values.length; at += Measure.Size) {
      const ordinal = values[at + Measure.Ordinal];
      if (ordinal >= this.tid.length) this.grow(2 * ordinal + 1);
      this.length = Math.max(this.length, ordinal + 1);
      if (this.seen[ordinal] === Seen.None) this.tid[ordinal] = values[at + Measure.Tid];
      this.start[ordinal] = values[at + Measure.Start];
      this.duration[ordinal] = values[at + Measure.Duration];
      this.traced[ordinal] = values[at + Measure.Traced];
      this.instructions[ordinal] = values[at + Measure.Instructions];
      this.systemCalls[ordinal] += values[at + Measure.SystemCalls];
      this.seen[ordinal] = values[at + Measure.Seen];
    }
  }

  /** The ordinals of the calls that were seen from their entry to their end. */
  whole(): Int32Array {
    return new Int32Array(this.length).map((_, ordinal) => ordinal).filter((it) => this.seen[it] === Seen.Whole);
  }

  /** The ordinals of the calls that take longest. Of equals, the first. */
  slowest(count: number): number[] {
    const { duration, length } = this;
    const bar = duration.slice(0, length).sort()[Math.max(0, length - count)];
    const ordinals = new Int32Array(length).map((_, ordinal) => ordinal).filter((it) => duration[it] >= bar);
    return [...ordinals].sort((a, b) => duration[b] - duration[a]).slice(0, count);
  }

  private grow(capacity: number): void {
    this.tid = grown(this.tid, capacity);
    this.start = grown(this.start, capacity);
    this.duration = grown(this.duration, capacity);
    this.traced = grown(this.traced, capacity);
    this.instructions = grown(this.instructions, capacity);
    this.systemCalls = grown(this.systemCalls, capacity);
    this.seen = grown(this.seen, capacity);
  }
}
