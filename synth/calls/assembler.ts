import { joinAddress } from "../../decoder/code/address-space.js";
import { WindowState } from "../window-state.js";
import { passAbsences, pause, resume } from "./absences.js";
import { CallEvent, CallFlag, Ending } from "./call-event-kinds.js";
import type { CallEventRows, CallEvents, CallSource, OperandIds } from "./call-events.js";
import { CarriedCalls } from "./carried-calls.js";
import type { CallListener, Scope } from "./listener.js";
import {
  type CallStack,
  CallThread,
  NO_FUNCTION,
  NO_NOTE,
  NO_ORDINAL,
  ON_OTHER_STACK,
  type OpenCall,
  OUT_OF_SCOPE,
} from "./open-call.js";
import type { PlainCalls } from "./plain-calls.js";

export type { CallListener };

/** Flags that hold for a call from its entry on, whatever its exit says. */
const LASTING_FLAGS = CallFlag.Inferred | CallFlag.Continued | CallFlag.Inlined;
/** Inlined code is entered and left many times for one call in the source, so it counts as none. */
const INLINED = CallFlag.Inlined | CallFlag.Continued;
/** Busy processors alternate every few call events, and for so few a scan does not pay. */
const MIN_SCAN = 6;
/** For one call. */
const MAX_PTWRITES = 16;

/**
 * Turns call events into calls. Times stay in fields: a double that is passed to a function may have to be allocated.
 */
export class CallAssembler {
  private reportedDuration = Number.NaN;
  private reportedCaller = NO_FUNCTION;
  private isReported = false;
  /** Set between the tail call of a root and the entry that follows it. */
  private followsRoot = false;
  private readonly isRoot: Scope["isRoot"];
  private readonly isMeasured: Scope["isMeasured"];
  private readonly maxDepth: number;
  private readonly minTotal: number;

  /** The defaults serve a whole stream of call events, which is never saved. */
  constructor(
    private readonly listener: CallListener,
    private readonly scope: Scope = {},
    private readonly carried = new CarriedCalls(new WindowState(), { functions: [], idOf: () => NO_FUNCTION }),
    private readonly ids: OperandIds = { idOfOperand: (operand) => operand },
    /** Gives a call that has just been entered or inferred its id and addresses. */
    private readonly locate?: (call: OpenCall, row: number) => void,
    /** For a listener that takes plain calls. It must be aimed at the rows that are added. */
    private readonly plain?: PlainCalls,
  ) {
    this.isRoot = scope.isRoot;
    this.isMeasured = scope.isMeasured;
    this.maxDepth = Math.min(scope.depth ?? 2 ** 30, 2 ** 30);
    this.minTotal = scope.minTotal ?? 0;
  }

  /** Feeds the listener from a source, and pauses after each batch and after the calls that are open at the end. */
  async *read(source: CallSource): AsyncGenerator<void> {
    for await (const callEvents of source) {
      this.add(callEvents);
      yield;
    }
    this.endAll(source.threads.keys());
    yield;
  }

  /** For call events that are pushed rather than read from a source. */
  add(callEvents: CallEvents): void {
    const { length, thread, cpu } = callEvents;
    for (let row = 0, end = 0; row < length; row = this.addRun(thread[row], cpu[row], callEvents, row, end)) {
      while (end < length && thread[end] === thread[row] && cpu[end] === cpu[row]) end++;
    }
  }

  /** Takes the rows of one thread on one processor. Returns `end`, or the row after an `End`. */
  addRun(index: number, cpu: number, rows: CallEventRows, first: number, end: number): number {
    const thread = this.carried.threads.get(index) ?? this.startThread(index, rows, first);
    const { plain } = this;
    thread.cpu = cpu;
    for (let row = first; row < end; row++) {
      if (plain && end - row >= MIN_SCAN && this.startsPlainCall(thread, rows, row)) {
        row = this.addPlain(thread, plain, rows, row, end);
        if (row === end) break;
      }
      if (!this.take(thread, rows, row)) return row + 1;
    }
    return end;
  }

  /** Ends the calls that are still open at the end of a run: those of these threads, and of all suspended stacks. */
  endAll(threads: Iterable<number>): void {
    const lastSeen = new Map<number, { time: number; cpu: number }>();
    for (const index of threads) {
      const thread = this.carried.threads.get(index);
      if (!thread) continue;
      lastSeen.set(index, { time: thread.time, cpu: thread.cpu });
      this.endThread(thread);
    }
    for (const stack of this.carried.resumeAll()) {
      const { time = stack.leftAt, cpu = -1 } = lastSeen.get(stack.thread) ?? {};
      this.endStack(Object.assign(new CallThread(stack.thread, stack), { time, cpu }), stack);
    }
  }

  /** Returns false if the thread is over. */
  private take(thread: CallThread, rows: CallEventRows, row: number): boolean {
    const { stack } = thread;
    const kind = rows.kind[row];
    advance(thread, rows, row);
    if (kind === CallEvent.Enter) {
      const functionId = this.ids.idOfOperand(rows.operand[row]);
      const callFlags = rows.detail[row];
      if (callFlags & CallFlag.Inferred && stack.top === stack.bottom) this.inferCaller(thread, functionId, callFlags);
      else this.enter(thread, functionId, callFlags);
      this.locate?.(stack.top, row);
      this.listener.enter?.(stack.top, row);
    } else if (kind === CallEvent.Exit) {
      if (rows.reported) {
        this.isReported = true;
        this.reportedDuration = rows.reported.duration[row];
        this.reportedCaller = rows.reported.caller[row];
      }
      if (stack.top === stack.bottom) {
        this.inferCaller(thread, this.ids.idOfOperand(rows.operand[row]), CallFlag.Inferred);
        this.locate?.(stack.top, row);
      }
      this.exit(thread, stack, rows.detail[row]);
    } else if (kind === CallEvent.End) this.endThread(thread);
    else if (kind === CallEvent.Write) this.write(thread, rows, row);
    else this.takeRareEvent(thread, kind, rows.operand[row], rows.detail[row]);
    return kind !== CallEvent.End;
  }

  private startsPlainCall(thread: CallThread, { kind, time }: CallEventRows, row: number): boolean {
    if (kind[row] !== CallEvent.Enter || thread.isPaused || thread.stack.top.awaitsTail || this.followsRoot)
      return false;
    return time[row] >= thread.time && Number.isFinite(time[row]);
  }

  /** Reports the calls that a scan finds, and enters those that it leaves open. Returns the row at which it stopped. */
  private addPlain(thread: CallThread, calls: PlainCalls, rows: CallEventRows, first: number, end: number): number {
    const { stack } = thread;
    const { depth } = stack.top;
    const levels = this.isRoot && depth < 0 ? 0 : this.maxDepth - depth - 1;
    const stop = calls.scan(first, end, levels, this.minTotal);
    for (let level = 0; level <= calls.openCount; level++) {
      if (level > 0) this.take(thread, rows, calls.entryRowAt(level));
      const caller = stack.top;
      const from = calls.firstInside(level);
      const to = calls.firstInside(level + 1);
      if (from === to) continue;
      caller.calleesTotal += calls.calleesTotalAt(level);
      caller.calleesTraced += calls.calleesTotalAt(level);
      caller.calleesInstructions += calls.calleesInstructionsAt(level);
      this.open(thread, caller);
      stack.hasEndedCall = true;
      this.announce(thread, stack);
      this.listener.closePlain?.({ calls, from, to, caller, level });
    }
    if (stop > first) advance(thread, rows, stop - 1);
    return stop;
  }

  private takeRareEvent(thread: CallThread, kind: CallEvent, operand: number, detail: number): void {
    switch (kind) {
      case CallEvent.Switch:
        return this.switchStack(thread, operand);
      case CallEvent.Inline:
        return this.inline(thread, detail, operand < 0 ? NO_FUNCTION : this.ids.idOfOperand(operand));
      case CallEvent.Pause:
        return pause(thread, detail);
      case CallEvent.Resume:
        if (resume(thread)) this.listener.resume?.(thread, thread.pausedAt);
        return;
      case CallEvent.Gap:
        thread.stack.gaps++;
        if (this.minTotal === 0) this.open(thread, thread.stack.top);
        this.announce(thread, thread.stack);
        return this.listener.gap?.(thread, operand);
      case CallEvent.Restart:
        this.listener.retire?.(thread.stack);
        thread.stack = this.carried.newStack(thread.stack.number, thread.index, thread.time);
        if (thread.stack.number === 0) thread.ownStack = thread.stack;
    }
  }

  private write(thread: CallThread, { returnLow, returnHigh }: CallEventRows, row: number): void {
    if (!returnLow || !returnHigh) return;
    const { stack } = thread;
    const value = joinAddress(returnLow[row], returnHigh[row]);
    for (let call = stack.top; this.isMeasured && call !== stack.bottom; call = call.below) {
      const { ordinal, ptwrites = [] } = call;
      if (ptwrites.length === MAX_PTWRITES) break;
      if (ordinal !== NO_ORDINAL) call.ptwrites = [...ptwrites, value];
    }
    if (this.minTotal > 0 || !this.isInScope(stack.top)) return;
    this.open(thread, stack.top);
    this.announce(thread, stack);
    this.listener.write?.(thread, value);
  }

  private enter(thread: CallThread, functionId: number, callFlags: number): void {
    const { stack } = thread;
    const call = this.push(thread, functionId, callFlags);
    call.start = thread.time;
    call.tracedAtStart = stack.traced;
    call.instructionsAtStart = stack.instructions;
    call.calleesTotal = call.calleesTraced = call.calleesInstructions = 0;
    if (call.depth > 0 && !call.below.isOpened && this.minTotal === 0 && this.isInScope(call))
      this.open(thread, call.below);
  }

  private inline(thread: CallThread, level: number, functionId: number): void {
    const { stack } = thread;
    let count = 0;
    for (let call = stack.top; call.callFlags & CallFlag.Inlined; call = call.below) count++;
    let atLevel = stack.top;
    for (let above = count - 1; above > level; above--) atLevel = atLevel.below;
    if (stack.top === stack.bottom || (level < count && atLevel.functionId === functionId)) return;
    for (; count > level; count--) this.close(thread, stack, Ending.Returned);
    if (functionId !== NO_FUNCTION) this.enter(thread, functionId, INLINED);
  }

  /** Makes a call out of all that the stack has seen. */
  private inferCaller(thread: CallThread, functionId: number, callFlags: number): void {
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
    this.listener.infer?.(call);
  }

  private push({ stack, cpu }: CallThread, functionId: number, callFlags: number): OpenCall {
    const { depth } = stack.top;
    const call = stack.push();
    call.functionId = functionId;
    call.ordinal = NO_ORDINAL;
    if (this.isMeasured) this.number(call, callFlags, this.isMeasured);
    call.depth = depth >= 0 || !this.isRoot || this.followsRoot || this.startsScope(call) ? depth + 1 : OUT_OF_SCOPE;
    call.absences = 0;
    call.cpu = cpu;
    call.callFlags = callFlags;
    call.gapsAtStart = stack.gaps;
    call.note = NO_NOTE;
    call.isOpened = call.isLate = call.awaitsTail = this.followsRoot = false;
    return call;
  }

  private number(call: OpenCall, callFlags: number, isMeasured: (functionId: number) => boolean): void {
    call.ptwrites = undefined;
    if (startsMeasuredCall(call, isMeasured) && !(callFlags & CallFlag.Continued))
      call.ordinal = this.carried.ordinal++;
  }

  private startsScope({ functionId, ordinal }: OpenCall): boolean {
    return this.isRoot?.(functionId) === true && this.scope.ordinals?.has(ordinal) !== false;
  }

  private exit(thread: CallThread, stack: CallStack, detail: number): void {
    const ending = detail & Ending.Mask;
    while (stack.top.callFlags & CallFlag.Inlined) this.close(thread, stack, ending);
    if (ending === Ending.TailCall) return this.exitByTailCall(thread, stack, detail);
    this.close(thread, stack, detail);
    while (stack.top.awaitsTail)
      this.close(thread, stack, ending === Ending.Returned ? detail | Ending.TailCall : detail);
  }

  private exitByTailCall(thread: CallThread, stack: CallStack, detail: number): void {
    const call = stack.top;
    const isRoot = call.depth === 0 && this.isRoot !== undefined;
    const { rootsSpanTails = false, isMeasured } = this.scope;
    if ((isRoot && rootsSpanTails) || (isMeasured && startsMeasuredCall(call, isMeasured))) {
      call.awaitsTail = true;
    } else {
      this.close(thread, stack, detail);
      this.followsRoot = isRoot;
    }
  }

  private close(thread: CallThread, stack: CallStack, detail: number): void {
    const call = stack.top;
    const caller = call.below;
    stack.top = caller;
    if (!this.isInScope(call)) return passAbsences(call, caller);
    const isMeasured = this.reportedDuration >= 0;
    const total = isMeasured ? this.reportedDuration : thread.time - call.start;
    if (total < this.minTotal && !call.isOpened && call.calleesTotal === 0) return passAbsences(call, caller);
    const traced = isMeasured ? total : stack.traced - call.tracedAtStart;
    call.ending = detail & Ending.Mask;
    call.callFlags = (call.callFlags & LASTING_FLAGS) | (detail & ~Ending.Mask);
    call.isWhole = this.isReported ? isMeasured : call.ending < Ending.Gap && !(call.callFlags & CallFlag.Inferred);
    call.callerId = caller === stack.bottom ? this.reportedCaller : caller.functionId;
    call.end = thread.time;
    call.endCpu = thread.cpu;
    call.total = total;
    call.self = atLeastZero(traced - call.calleesTraced);
    call.untraced = atLeastZero(total - call.calleesTotal - call.self);
    call.instructions = stack.instructions - call.instructionsAtStart;
    call.selfInstructions = call.instructions - call.calleesInstructions;
    const encloser = call.depth === 0 ? stack.bottom : caller;
    encloser.calleesTotal += total;
    encloser.calleesTraced += traced;
    encloser.calleesInstructions += call.instructions;
    if (call.depth > 0 && !caller.isOpened) this.open(thread, caller);
    stack.hasEndedCall = true;
    this.announce(thread, stack);
    this.listener.close(call);
  }

  /** Reports the start of a call and of its callers, as far as that is still to do. */
  private open(thread: CallThread, innermost: OpenCall): void {
    let call = innermost;
    while (call.depth >= 0 && !call.isOpened) call = call.below;
    while (call !== innermost && call.above) {
      call = call.above;
      if (!this.isInScope(call)) return;
      call.isOpened = true;
      this.announce(thread, call.stack);
      this.listener.open?.(call);
    }
  }

  private announce(thread: CallThread, stack: CallStack): void {
    if (thread.reportedStack === stack.number) return;
    thread.reportedStack = stack.number;
    this.listener.announce?.(stack);
  }

  private isInScope({ depth }: OpenCall): boolean {
    return depth >= 0 && depth < this.maxDepth;
  }

  private switchStack(thread: CallThread, number: number): void {
    const { stack: left } = thread;
    if (number === left.number) return;
    if (this.minTotal === 0) this.open(thread, left.top);
    this.listener.leave?.(thread);
    left.leftAt = thread.time;
    left.top.absences |= ON_OTHER_STACK;
    // A fiber that has finished leaves nothing behind.
    if (left.number !== 0 && left.top === left.bottom) this.listener.retire?.(left);
    else if (left.number !== 0) this.carried.suspend(left);
    const waiting = number === 0 ? thread.ownStack : this.carried.resume(number);
    thread.stack = waiting ?? this.carried.newStack(number, thread.index, thread.time);
    thread.stack.thread = thread.index;
    thread.time = Math.max(thread.time, thread.stack.leftAt);
    thread.switchedAt = thread.time;
  }

  private startThread(index: number, { time, instructions }: CallEventRows, row: number): CallThread {
    const started = new CallThread(index, this.carried.newStack(0, index, time[row]));
    started.time = time[row];
    started.instructions = instructions[row];
    this.carried.threads.set(index, started);
    return started;
  }

  private endThread(thread: CallThread): void {
    this.listener.leave?.(thread);
    for (const stack of new Set([thread.stack, thread.ownStack])) this.endStack(thread, stack);
    this.carried.threads.set(thread.index, undefined);
  }

  private endStack(thread: CallThread, stack: CallStack): void {
    this.reportedDuration = Number.NaN;
    this.reportedCaller = NO_FUNCTION;
    while (stack.top !== stack.bottom) {
      const { callFlags, gapsAtStart } = stack.top;
      this.close(thread, stack, Ending.Open | callFlags | (gapsAtStart < stack.gaps ? CallFlag.Unconfirmed : 0));
    }
    this.listener.retire?.(stack);
  }
}

/** Moves a thread's clocks, and those of its stack, to a call event. */
function advance(thread: CallThread, { time, instructions }: CallEventRows, row: number): void {
  const { stack } = thread;
  // Where a thread has taken over a stack, its clock may at first be behind that of the thread that left it.
  if (time[row] >= thread.time) {
    if (!thread.isPaused) stack.traced += time[row] - thread.time;
    thread.time = time[row];
  }
  stack.instructions += instructions[row] - thread.instructions;
  thread.instructions = instructions[row];
}

/** Whether it is a call of a measured function, and not just the rest of one that made a tail call. */
function startsMeasuredCall(call: OpenCall, isMeasured: (functionId: number) => boolean): boolean {
  if (!isMeasured(call.functionId)) return false;
  return !(call.below.awaitsTail && isMeasured(call.below.functionId));
}

/** `Math.max` tests for equal values too, a branch that the processor cannot predict here. */
function atLeastZero(amount: number): number {
  if (amount < 0) return 0;
  return amount;
}
