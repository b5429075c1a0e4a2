import { CallEvent, CallFlag, Ending } from "./call-event-kinds.js";
import type { CallEvents, CallSource } from "./call-events.js";
import { CallStack, NO_FUNCTION, OpenCall, OUT_OF_SCOPE } from "./open-call.js";
import { NO_STACK } from "./stack-tree.js";

/** Where a thread is, as of its latest call event. */
export interface ThreadPosition {
  readonly stack: CallStack;
  readonly time: number;
  readonly cpu: number;
}

/** Hears of calls in nested order on each stack. What it is handed is valid only during the call. */
export interface CallListener {
  /** Comes at once for every `CallEvent.Enter`, whatever the scope, with the index of the call event. */
  enter?(call: OpenCall, row: number): void;
  /** Comes before anything inside the call is reported, and not at all for a call with nothing inside. */
  open?(call: OpenCall): void;
  close(call: OpenCall): void;
  gap?(position: ThreadPosition, code: number): void;
  /** The thread was not traced from `since` until now. */
  resume?(position: ThreadPosition, since: number): void;
  /** Nothing more happens on this stack, so what is kept for it can go. */
  retire?(stack: CallStack): void;
}

/** Which calls are reported. The time of the others stays with their callers. */
export interface Scope {
  /** Only calls of these functions, and the calls inside them. */
  readonly isRoot?: (functionId: number) => boolean;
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

/**
 * Turns call events into calls. Times stay in fields: a double that is passed to a function may have to be allocated.
 */
export class CallAssembler {
  private readonly threads: (Thread | undefined)[] = [];
  private reportedDuration = Number.NaN;
  private reportedCaller = NO_FUNCTION;
  private isReported = false;
  private readonly isRoot: ((functionId: number) => boolean) | undefined;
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
    for await (const callEvents of source) {
      this.add(callEvents);
      yield;
    }
    this.forgetReport();
    for (const thread of this.threads) if (thread) this.endThread(thread);
    yield;
  }

  /** For call events that are pushed rather than read from a source. */
  add(callEvents: CallEvents): void {
    const { length, kind, operand, detail, cpu, time, instructions, reported } = callEvents;
    for (let row = 0; row < length; row++) {
      const thread = this.threads[callEvents.thread[row]] ?? this.startThread(callEvents, row);
      const { stack } = thread;
      if (!thread.isPaused) stack.traced += time[row] - thread.time;
      stack.instructions += instructions[row] - thread.instructions;
      thread.time = time[row];
      thread.instructions = instructions[row];
      thread.cpu = cpu[row];
      if (kind[row] === CallEvent.Enter) {
        if (detail[row] & CallFlag.Inferred && stack.top === stack.bottom)
          this.inferCaller(thread, operand[row], detail[row]);
        else this.enter(thread, operand[row], detail[row]);
        this.listener.enter?.(stack.top, row);
      } else if (kind[row] === CallEvent.Exit) {
        if (reported) {
          this.isReported = true;
          this.reportedDuration = reported.duration[row];
          this.reportedCaller = reported.caller[row];
        }
        if (stack.top === stack.bottom) this.inferCaller(thread, operand[row], CallFlag.Inferred);
        this.exit(thread, stack, detail[row]);
      } else {
        this.takeRareEvent(thread, kind[row], operand[row]);
      }
    }
  }

  private takeRareEvent(thread: Thread, kind: CallEvent, operand: number): void {
    switch (kind) {
      case CallEvent.Switch:
        return this.switchStack(thread, operand);
      case CallEvent.Pause:
        if (!thread.isPaused) thread.pausedAt = thread.time;
        thread.isPaused = true;
        return;
      case CallEvent.Resume:
        if (thread.isPaused) this.listener.resume?.(thread, thread.pausedAt);
        thread.isPaused = false;
        return;
      case CallEvent.Gap:
        thread.gaps++;
        if (this.minTotal === 0) this.open(thread.stack.top);
        return this.listener.gap?.(thread, operand);
      case CallEvent.Restart:
        this.listener.retire?.(thread.stack);
        thread.stack = new CallStack(thread.stack.thread, thread.time);
        return;
      default:
        this.forgetReport();
        this.endThread(thread);
    }
  }

  private enter(thread: Thread, functionId: number, callFlags: number): void {
    const { stack } = thread;
    const call = this.push(thread, functionId, callFlags);
    call.start = thread.time;
    call.tracedAtStart = stack.traced;
    call.instructionsAtStart = stack.instructions;
    call.calleesTotal = call.calleesTraced = call.calleesInstructions = 0;
    if (call.depth > 0 && !call.below.isOpened && this.minTotal === 0 && this.isInScope(call)) this.open(call.below);
  }

  /** Makes a call out of all that the stack has seen. */
  private inferCaller(thread: Thread, functionId: number, callFlags: number): void {
    const { bottom } = thread.stack;
    const call = this.push(thread, functionId, callFlags);
    call.isLate = thread.stack.hasEndedCall;
    call.inferredAt = thread.time;
    call.start = bottom.start;
    call.tracedAtStart = call.instructionsAtStart = 0;
    call.calleesTotal = bottom.calleesTotal;
    call.calleesTraced = bottom.calleesTraced;
    call.calleesInstructions = bottom.calleesInstructions;
    if (!this.isInScope(call)) return;
    bottom.calleesTotal = bottom.calleesTraced = bottom.calleesInstructions = 0;
    if (bottom.node === NO_STACK) return;
    call.node = bottom.node;
    bottom.node = thread.stack.tree.inferCaller(bottom.node, functionId);
  }

  private push({ stack, cpu, gaps }: Thread, functionId: number, callFlags: number): OpenCall {
    const caller = stack.top;
    caller.above ??= new OpenCall(stack, caller);
    const call = caller.above;
    stack.top = call;
    call.functionId = functionId;
    call.depth = caller.depth >= 0 || !this.isRoot || this.isRoot(functionId) ? caller.depth + 1 : OUT_OF_SCOPE;
    call.cpu = cpu;
    call.callFlags = callFlags;
    call.gapsAtStart = gaps;
    call.node = NO_STACK;
    call.isOpened = call.isLate = false;
    return call;
  }

  private exit(thread: Thread, stack: CallStack, detail: number): void {
    const call = stack.top;
    const caller = call.below;
    stack.top = caller;
    if (!this.isInScope(call)) return;
    const isMeasured = this.reportedDuration >= 0;
    const total = isMeasured ? this.reportedDuration : thread.time - call.start;
    if (total < this.minTotal && !call.isOpened && call.calleesTotal === 0) return;
    const traced = isMeasured ? total : stack.traced - call.tracedAtStart;
    call.ending = detail & Ending.Mask;
    call.callFlags = (call.callFlags & CallFlag.Inferred) | (detail & ~Ending.Mask);
    call.isWhole = this.isReported ? isMeasured : call.ending < Ending.Gap && !(call.callFlags & CallFlag.Inferred);
    call.callerId = caller === stack.bottom ? this.reportedCaller : caller.functionId;
    call.end = thread.time;
    call.endCpu = thread.cpu;
    call.total = total;
    call.self = Math.max(0, traced - call.calleesTraced);
    call.untraced = Math.max(0, total - call.calleesTotal - call.self);
    call.instructions = stack.instructions - call.instructionsAtStart;
    call.selfInstructions = call.instructions - call.calleesInstructions;
    const encloser = call.depth === 0 ? stack.bottom : caller;
    encloser.calleesTotal += total;
    encloser.calleesTraced += traced;
    encloser.calleesInstructions += call.instructions;
    if (call.depth > 0 && !caller.isOpened) this.open(caller);
    stack.hasEndedCall = true;
    this.listener.close(call);
  }

  /** Reports the start of a call and of its callers, as far as that is still to do. */
  private open(innermost: OpenCall): void {
    let call = innermost;
    while (call.depth >= 0 && !call.isOpened) call = call.below;
    while (call !== innermost && call.above) {
      call = call.above;
      if (!this.isInScope(call)) return;
      call.isOpened = true;
      this.listener.open?.(call);
    }
  }

  private isInScope({ depth }: OpenCall): boolean {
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

  private startThread({ thread, time, instructions }: CallEvents, row: number): Thread {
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
        const { callFlags, gapsAtStart } = stack.top;
        this.exit(thread, stack, Ending.Open | callFlags | (gapsAtStart < thread.gaps ? CallFlag.Unconfirmed : 0));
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
