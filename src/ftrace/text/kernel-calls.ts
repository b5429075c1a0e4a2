import type { CalledFunction, CallingThread, CallSource, CallSteps } from "../../../synth/calls/call-steps.js";
import { NO_FUNCTION } from "../../../synth/calls/frame.js";
import { Doubt, Ending, Step } from "../../../synth/calls/step-kinds.js";
import type { CallEvent, TracedThread } from "./call-events.js";
import { StepColumns } from "./step-columns.js";
import { TraceTextParser } from "./trace-text.js";

/** Which of a text's calls become steps. */
export interface KernelSelection {
  readonly hasFunction: (name: string) => boolean;
  readonly cpus: ReadonlySet<number> | undefined;
  readonly tids: ReadonlySet<number> | undefined;
  /** `[start, end)` in nanoseconds. */
  readonly start: number;
  readonly end: number;
}

type ExitEvent = Extract<CallEvent, { kind: "exit" }>;

interface ThreadState {
  readonly index: number;
  /** The open calls; `NO_FUNCTION` for one that is not selected. */
  readonly open: number[];
  /** How many of them have had their `Enter`. The others began before the selected time. */
  shown: number;
  /** The first and the latest step since the stack last started afresh. */
  first: number | undefined;
  latest: number;
  caller: number;
}

const SECOND = 1_000_000_000n;
/** The kernel stamps an exit a moment after it has measured the call. */
const STAMP_SLACK = 2000;

/** The text of the kernel's function tracers, as steps. */
export class KernelCalls implements CallSource {
  readonly hasTime = true;
  readonly hasInstructions = false;
  readonly functions: CalledFunction[] = [];
  readonly threads: CallingThread[] = [];
  private firstSecond: bigint | undefined;
  private readonly parser = new TraceTextParser();
  private readonly subjects = new Map<string, number>();
  private readonly states = new Map<TracedThread, ThreadState>();
  private readonly steps = new StepColumns();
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

  async *[Symbol.asyncIterator](): AsyncGenerator<CallSteps> {
    for await (const events of this.parser.read(this.chunks)) {
      this.steps.length = 0;
      for (const event of events) this.add(event);
      yield this.steps;
    }
  }

  private add(event: CallEvent): void {
    const { tids, start, end } = this.selection;
    this.firstSecond ??= event.time - (event.time % SECOND);
    if ((tids && !tids.has(event.thread.tid)) || event.time >= end) return;
    const state = this.stateOf(event.thread);
    const time = Number(event.time - this.origin);
    const isSelected = event.time >= start;
    while (isSelected && state.shown < state.open.length) {
      this.push(state, Step.Enter, state.open[state.shown++], Doubt.Inferred, event.cpu, time);
    }
    if (event.kind === "enter") {
      state.open.push(this.selectedSubjectOf(event));
      state.caller = event.caller === undefined ? NO_FUNCTION : this.subjectOf(event.caller);
      if (isSelected) this.push(state, Step.Enter, state.open[state.shown++], 0, event.cpu, time);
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
    const subject = this.selectedSubjectOf(event);
    const start = Math.max(time - Number(event.duration ?? Number.POSITIVE_INFINITY), -Number(this.origin));
    const { first, latest } = state;
    const enclosesAll = first !== undefined && start <= first + STAMP_SLACK && state.open.length === 0;
    let doubts = 0;
    if (!enclosesAll) {
      const seenFrom = event.duration === undefined ? time : first === undefined ? start : Math.max(start, latest);
      this.push(state, Step.Enter, subject, 0, event.cpu, seenFrom);
      if (seenFrom !== start) doubts = Doubt.Inferred;
    }
    state.caller = NO_FUNCTION;
    this.pushExit(state, subject, event, time, doubts);
  }

  private addGap(state: ThreadState, cpu: number, time: number, lost: number): void {
    this.gapCount++;
    this.lostCount += lost;
    this.push(state, Step.Gap, 0, 0, cpu, time);
    for (const subject of state.open.splice(0).reverse()) this.push(state, Step.Exit, subject, Ending.Gap, cpu, time);
    this.push(state, Step.Restart, 0, 0, cpu, time);
    state.shown = 0;
    state.first = undefined;
  }

  private pushExit(state: ThreadState, subject: number, { cpu, duration }: ExitEvent, time: number, doubts = 0): void {
    if (subject === NO_FUNCTION) return;
    const row = this.steps.length;
    this.push(state, Step.Exit, subject, Ending.Returned | doubts, cpu, time);
    this.steps.reported.duration[row] = Number(duration);
    this.steps.reported.caller[row] = state.caller;
  }

  private push(state: ThreadState, step: Step, subject: number, detail: number, cpu: number, time: number): void {
    if (subject === NO_FUNCTION) return;
    state.latest = Math.max(state.latest, time);
    state.first ??= state.latest;
    this.steps.push(state.index, step, subject, detail, cpu, state.latest);
  }

  private selectedSubjectOf({ name, cpu }: { name: string; cpu: number }): number {
    const { hasFunction, cpus } = this.selection;
    return hasFunction(name) && (!cpus || cpus.has(cpu)) ? this.subjectOf(name) : NO_FUNCTION;
  }

  private subjectOf(name: string): number {
    const subject = this.subjects.get(name) ?? this.functions.push({ name, file: "[kernel]" }) - 1;
    this.subjects.set(name, subject);
    return subject;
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
