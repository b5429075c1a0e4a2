import { CallEvent, CallFlag, Ending } from "../../../synth/calls/call-event-kinds.js";
import type { CallEvents, CalledFunction, CallingThread, CallSource } from "../../../synth/calls/call-events.js";
import { NO_FUNCTION } from "../../../synth/calls/open-call.js";
import { CallEventBatch } from "./call-event-batch.js";
import { TraceTextParser } from "./trace-text.js";
import type { TracedThread, TracerEvent } from "./tracer-events.js";

/** Which of a text's calls become call events. */
export interface KernelSelection {
  readonly hasFunction: (name: string) => boolean;
  readonly cpus: ReadonlySet<number> | undefined;
  readonly tids: ReadonlySet<number> | undefined;
  /** `[start, end)` in nanoseconds. */
  readonly start: number;
  readonly end: number;
}

type ExitEvent = Extract<TracerEvent, { kind: "exit" }>;

interface ThreadState {
  readonly index: number;
  /** The open calls; `NO_FUNCTION` for one that is not selected. */
  readonly open: number[];
  /** How many of them have had their `Enter`. The others began before the selected time. */
  shown: number;
  /** The first and the latest call event since the stack last started afresh. */
  first: number | undefined;
  latest: number;
  caller: number;
}

const SECOND = 1_000_000_000n;
/** The kernel stamps an exit a moment after it has measured the call. */
const STAMP_SLACK = 2000;

/** The text of the kernel's function tracers, as call events. */
export class KernelCalls implements CallSource {
  readonly hasTime = true;
  readonly hasInstructions = false;
  readonly functions: CalledFunction[] = [];
  readonly threads: CallingThread[] = [];
  private firstSecond: bigint | undefined;
  private readonly parser = new TraceTextParser();
  private readonly functionIds = new Map<string, number>();
  private readonly states = new Map<TracedThread, ThreadState>();
  private readonly callEvents = new CallEventBatch();
  private lostCount = 0;
  private gapCount = 0;

  constructor(
    private readonly chunks: AsyncIterable<Uint8Array>,
    private readonly selection: KernelSelection,
    readonly inputs: readonly number[],
  ) {}

  get origin(): bigint {
    return this.firstSecond ?? 0n;
  }

  get notices(): string[] {
    const { count, firstLine } = this.parser.skipped;
    const lost = this.lostCount > 0 ? `the kernel lost ${this.lostCount} events` : "events are missing";
    return [
      count > 0 ? `${count} of the trace's lines could not be read, the first being line ${firstLine}` : "",
      this.gapCount > 0 ? `${lost}, so the trace has gaps: trace fewer functions, or use a larger buffer` : "",
    ].filter(Boolean);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<CallEvents> {
    for await (const events of this.parser.read(this.chunks)) {
      this.callEvents.length = 0;
      for (const event of events) this.add(event);
      yield this.callEvents;
    }
  }

  private add(event: TracerEvent): void {
    const { tids, start, end } = this.selection;
    this.firstSecond ??= event.time - (event.time % SECOND);
    if ((tids && !tids.has(event.thread.tid)) || event.time >= end) return;
    const state = this.stateOf(event.thread);
    const time = Number(event.time - this.origin);
    const isSelected = event.time >= start;
    while (isSelected && state.shown < state.open.length) {
      this.push(state, CallEvent.Enter, state.open[state.shown++], CallFlag.Inferred, event.cpu, time);
    }
    if (event.kind === "enter") {
      state.open.push(this.selectedIdOf(event));
      state.caller = event.caller === undefined ? NO_FUNCTION : this.functionIdOf(event.caller);
      if (isSelected) this.push(state, CallEvent.Enter, state.open[state.shown++], 0, event.cpu, time);
    } else if (!isSelected) {
      state.open.splice(event.kind === "gap" ? 0 : event.entered ? -1 : state.open.length);
    } else if (event.kind === "gap") {
      this.addGap(state, event.cpu, time, event.lost ?? 0);
    } else if (event.entered) {
      state.shown--;
      this.pushExit(state, state.open.pop() ?? NO_FUNCTION, event, time);
    } else {
      this.addUnenteredExit(state, event, time);
    }
  }

  /** Such a call encloses all that was seen only if it took long enough. With `tracing_thresh`, every call is one. */
  private addUnenteredExit(state: ThreadState, event: ExitEvent, time: number): void {
    const functionId = this.selectedIdOf(event);
    const start = Math.max(time - Number(event.duration ?? Number.POSITIVE_INFINITY), -Number(this.origin));
    const { first, latest } = state;
    const enclosesAll = first !== undefined && start <= first + STAMP_SLACK && state.open.length === 0;
    let callFlags = 0;
    if (!enclosesAll) {
      const seenFrom = event.duration === undefined ? time : first === undefined ? start : Math.max(start, latest);
      this.push(state, CallEvent.Enter, functionId, 0, event.cpu, seenFrom);
      if (seenFrom !== start) callFlags = CallFlag.Inferred;
    }
    state.caller = NO_FUNCTION;
    this.pushExit(state, functionId, event, time, callFlags);
  }

  private addGap(state: ThreadState, cpu: number, time: number, lost: number): void {
    this.gapCount++;
    this.lostCount += lost;
    this.push(state, CallEvent.Gap, 0, 0, cpu, time);
    for (const functionId of state.open.splice(0).reverse())
      this.push(state, CallEvent.Exit, functionId, Ending.Gap, cpu, time);
    this.push(state, CallEvent.Restart, 0, 0, cpu, time);
    state.shown = 0;
    state.first = undefined;
  }

  private pushExit(
    state: ThreadState,
    functionId: number,
    { cpu, duration }: ExitEvent,
    time: number,
    callFlags = 0,
  ): void {
    if (functionId === NO_FUNCTION) return;
    const row = this.callEvents.length;
    this.push(state, CallEvent.Exit, functionId, Ending.Returned | callFlags, cpu, time);
    this.callEvents.reported.duration[row] = Number(duration);
    this.callEvents.reported.caller[row] = state.caller;
  }

  private push(state: ThreadState, kind: CallEvent, operand: number, detail: number, cpu: number, time: number): void {
    if (operand === NO_FUNCTION) return;
    state.latest = Math.max(state.latest, time);
    state.first ??= state.latest;
    this.callEvents.push(state.index, kind, operand, detail, cpu, state.latest);
  }

  private selectedIdOf({ name, cpu }: { name: string; cpu: number }): number {
    const { hasFunction, cpus } = this.selection;
    return hasFunction(name) && (!cpus || cpus.has(cpu)) ? this.functionIdOf(name) : NO_FUNCTION;
  }

  private functionIdOf(name: string): number {
    const functionId = this.functionIds.get(name) ?? this.functions.push({ name, file: "[kernel]" }) - 1;
    this.functionIds.set(name, functionId);
    return functionId;
  }

  private stateOf(thread: TracedThread): ThreadState {
    let state = this.states.get(thread);
    if (!state) {
      const index = this.threads.length;
      state = { index, open: [], shown: 0, first: undefined, latest: Number.NEGATIVE_INFINITY, caller: NO_FUNCTION };
      this.states.set(thread, state);
    }
    const known = this.threads[state.index];
    if (known?.tid === thread.tid) known.comm = thread.comm;
    else this.threads[state.index] = { pid: -1, ...thread };
    return state;
  }
}
