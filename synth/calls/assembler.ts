import type { CallSource, CallSteps } from "./call-steps.js";
import { CallStack, Frame, NO_FUNCTION, OUT_OF_SCOPE } from "./frame.js";
import { NO_STACK } from "./stack-tree.js";
import { Doubt, Ending, Step } from "./step-kinds.js";

/** Where a thread is, as of its latest step. */
export interface ThreadPosition {
  readonly stack: CallStack;
  readonly time: number;
  readonly cpu: number;
}

/** Hears of calls in nested order on each stack. What it is handed is valid only during the call. */
export interface CallListener {
  /** Comes at once for every `Step.Enter`, whatever the scope, with the index of the step. */
  enter?(frame: Frame, row: number): void;
  /** Comes before anything inside the call is reported, and not at all for a call with nothing inside. */
  open?(frame: Frame): void;
  close(frame: Frame): void;
  gap?(position: ThreadPosition, code: number): void;
  /** The thread was not traced from `since` until now. */
  resume?(position: ThreadPosition, since: number): void;
  /** Nothing more happens on this stack, so what is kept for it can go. */
  retire?(stack: CallStack): void;
}

/** Which calls are reported. The time of the others stays with their callers. */
export interface Scope {
  /** Only calls of these functions, and the calls inside them. */
  readonly isRoot?: (subject: number) => boolean;
  /** How many levels. */
  readonly depth?: number;
  readonly minTotal?: number;
}

class Thread implements ThreadPosition {
  // As parameter properties these would start out undefined, and every later store would then allocate.
  time = 0;
  instructions = 0;
  cpu = -1;
  gaps = 0;
  isPaused = false;
  pausedAt = 0;
  stackNumber = 0;
  readonly suspended = new Map<number, CallStack>();

  constructor(public stack: CallStack) {}
}

/** Turns steps into calls. Times stay in fields: a double that is passed to a function may have to be allocated. */
export class CallAssembler {
  private readonly threads: (Thread | undefined)[] = [];
  private reportedDuration = Number.NaN;
  private reportedCaller = NO_FUNCTION;
  private isReported = false;
  private readonly isRoot: ((subject: number) => boolean) | undefined;
  private readonly maxDepth: number;
  private readonly minTotal: number;

  constructor(
    private readonly listener: CallListener,
    scope: Scope = {},
  ) {
    this.isRoot = scope.isRoot;
    this.maxDepth = Math.min(scope.depth ?? 2 ** 30, 2 ** 30);
    this.minTotal = scope.minTotal ?? 0;
  }

  /** Feeds the listener from a source, and pauses after each batch and after the calls that are open at the end. */
  async *read(source: CallSource): AsyncGenerator<void> {
    for await (const steps of source) {
      this.add(steps);
      yield;
    }
    this.forgetReport();
    for (const thread of this.threads) if (thread) this.endThread(thread);
    yield;
  }

  /** For steps that are pushed rather than read from a source. */
  add(steps: CallSteps): void {
    const { length, step, subject, detail, cpu, time, instructions, reported } = steps;
    for (let row = 0; row < length; row++) {
      const thread = this.threads[steps.thread[row]] ?? this.startThread(steps, row);
      const { stack } = thread;
      if (!thread.isPaused) stack.traced += time[row] - thread.time;
      stack.instructions += instructions[row] - thread.instructions;
      thread.time = time[row];
      thread.instructions = instructions[row];
      thread.cpu = cpu[row];
      if (step[row] === Step.Enter) {
        if (detail[row] & Doubt.Inferred && stack.top === stack.bottom)
          this.inferCaller(thread, subject[row], detail[row]);
        else this.enter(thread, subject[row], detail[row]);
        this.listener.enter?.(stack.top, row);
      } else if (step[row] === Step.Exit) {
        if (reported) {
          this.isReported = true;
          this.reportedDuration = reported.duration[row];
          this.reportedCaller = reported.caller[row];
        }
        if (stack.top === stack.bottom) this.inferCaller(thread, subject[row], Doubt.Inferred);
        this.exit(thread, stack, detail[row]);
      } else {
        this.takeRareStep(thread, step[row], subject[row]);
      }
    }
  }

  private takeRareStep(thread: Thread, step: Step, subject: number): void {
    switch (step) {
      case Step.Switch:
        return this.switchStack(thread, subject);
      case Step.Pause:
        if (!thread.isPaused) thread.pausedAt = thread.time;
        thread.isPaused = true;
        return;
      case Step.Resume:
        if (thread.isPaused) this.listener.resume?.(thread, thread.pausedAt);
        thread.isPaused = false;
        return;
      case Step.Gap:
        thread.gaps++;
        if (this.minTotal === 0) this.open(thread.stack.top);
        return this.listener.gap?.(thread, subject);
      case Step.Restart:
        this.listener.retire?.(thread.stack);
        thread.stack = new CallStack(thread.stack.thread, thread.time);
        return;
      default:
        this.forgetReport();
        this.endThread(thread);
    }
  }

  private enter(thread: Thread, subject: number, doubts: number): void {
    const { stack } = thread;
    const frame = this.push(thread, subject, doubts);
    frame.start = thread.time;
    frame.tracedAtStart = stack.traced;
    frame.instructionsAtStart = stack.instructions;
    frame.calleesTotal = frame.calleesTraced = frame.calleesInstructions = 0;
    if (frame.depth > 0 && !frame.below.isOpened && this.minTotal === 0 && this.isInScope(frame))
      this.open(frame.below);
  }

  /** Makes a call out of all that the stack has seen. */
  private inferCaller(thread: Thread, subject: number, doubts: number): void {
    const { bottom } = thread.stack;
    const frame = this.push(thread, subject, doubts);
    frame.isLate = thread.stack.hasEndedCall;
    frame.inferredAt = thread.time;
    frame.start = bottom.start;
    frame.tracedAtStart = frame.instructionsAtStart = 0;
    frame.calleesTotal = bottom.calleesTotal;
    frame.calleesTraced = bottom.calleesTraced;
    frame.calleesInstructions = bottom.calleesInstructions;
    if (!this.isInScope(frame)) return;
    bottom.calleesTotal = bottom.calleesTraced = bottom.calleesInstructions = 0;
    if (bottom.node === NO_STACK) return;
    frame.node = bottom.node;
    bottom.node = thread.stack.tree.inferCaller(bottom.node, subject);
  }

  private push({ stack, cpu, gaps }: Thread, subject: number, doubts: number): Frame {
    const caller = stack.top;
    caller.above ??= new Frame(stack, caller);
    const frame = caller.above;
    stack.top = frame;
    frame.subject = subject;
    frame.depth = caller.depth >= 0 || !this.isRoot || this.isRoot(subject) ? caller.depth + 1 : OUT_OF_SCOPE;
    frame.cpu = cpu;
    frame.doubts = doubts;
    frame.gapsAtStart = gaps;
    frame.node = NO_STACK;
    frame.isOpened = frame.isLate = false;
    return frame;
  }

  private exit(thread: Thread, stack: CallStack, detail: number): void {
    const frame = stack.top;
    const caller = frame.below;
    stack.top = caller;
    if (!this.isInScope(frame)) return;
    const isMeasured = this.reportedDuration >= 0;
    const total = isMeasured ? this.reportedDuration : thread.time - frame.start;
    if (total < this.minTotal && !frame.isOpened && frame.calleesTotal === 0) return;
    const traced = isMeasured ? total : stack.traced - frame.tracedAtStart;
    frame.ending = detail & Ending.Mask;
    frame.doubts = (frame.doubts & Doubt.Inferred) | (detail & ~Ending.Mask);
    frame.isWhole = this.isReported ? isMeasured : frame.ending < Ending.Gap && !(frame.doubts & Doubt.Inferred);
    frame.callerSubject = caller === stack.bottom ? this.reportedCaller : caller.subject;
    frame.end = thread.time;
    frame.endCpu = thread.cpu;
    frame.total = total;
    frame.self = Math.max(0, traced - frame.calleesTraced);
    frame.untraced = Math.max(0, total - frame.calleesTotal - frame.self);
    frame.instructions = stack.instructions - frame.instructionsAtStart;
    frame.selfInstructions = frame.instructions - frame.calleesInstructions;
    const encloser = frame.depth === 0 ? stack.bottom : caller;
    encloser.calleesTotal += total;
    encloser.calleesTraced += traced;
    encloser.calleesInstructions += frame.instructions;
    if (frame.depth > 0 && !caller.isOpened) this.open(caller);
    stack.hasEndedCall = true;
    this.listener.close(frame);
  }

  /** Reports the start of a call and of its callers, as far as that is still to do. */
  private open(innermost: Frame): void {
    let frame = innermost;
    while (frame.depth >= 0 && !frame.isOpened) frame = frame.below;
    while (frame !== innermost && frame.above) {
      frame = frame.above;
      if (!this.isInScope(frame)) return;
      frame.isOpened = true;
      this.listener.open?.(frame);
    }
  }

  private isInScope({ depth }: Frame): boolean {
    return depth >= 0 && depth < this.maxDepth;
  }

  private switchStack(thread: Thread, number: number): void {
    if (number === thread.stackNumber) return;
    const { stack, suspended, stackNumber } = thread;
    if (this.minTotal === 0) this.open(stack.top);
    // A fiber that has finished leaves nothing behind.
    if (stackNumber === 0 || stack.top !== stack.bottom) suspended.set(stackNumber, stack);
    else this.listener.retire?.(stack);
    thread.stack = suspended.get(number) ?? new CallStack(stack.thread, thread.time);
    thread.stackNumber = number;
    suspended.delete(number);
  }

  private startThread({ thread, time, instructions }: CallSteps, row: number): Thread {
    const started = new Thread(new CallStack(thread[row], time[row]));
    started.time = time[row];
    started.instructions = instructions[row];
    while (this.threads.length < thread[row]) this.threads.push(undefined);
    this.threads[thread[row]] = started;
    return started;
  }

  private endThread(thread: Thread): void {
    for (const stack of [thread.stack, ...thread.suspended.values()]) {
      while (stack.top !== stack.bottom) {
        const { doubts, gapsAtStart } = stack.top;
        this.exit(thread, stack, Ending.Open | doubts | (gapsAtStart < thread.gaps ? Doubt.Unconfirmed : 0));
      }
      this.listener.retire?.(stack);
    }
    this.threads[thread.stack.thread] = undefined;
  }

  private forgetReport(): void {
    this.reportedDuration = Number.NaN;
    this.reportedCaller = NO_FUNCTION;
  }
}
