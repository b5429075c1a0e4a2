import { WindowState } from "../window-state.js";
import { pause, resume } from "./absences.js";
import { CallEvent, CallFlag, Ending } from "./call-event-kinds.js";
import type { CallEventRows, CallEvents, CallSource, OperandIds } from "./call-events.js";
import { CallThreads } from "./call-threads.js";
import { CarriedCalls } from "./carried-calls.js";
import type { CallListener, Scope } from "./listener.js";
import {
  type CallStack,
  type CallThread,
  NO_FUNCTION,
  NO_NOTE,
  NO_ORDINAL,
  type OpenCall,
  OUT_OF_SCOPE,
} from "./open-call.js";
import type { PlainCalls } from "./plain-calls.js";
import { CallReporter } from "./reporter.js";

/** Inlined code is entered and left many times for one call in the source, so it counts as none. */
const INLINED = CallFlag.Inlined | CallFlag.Continued;
/** Busy processors alternate every few call events, and for so few a scan does not pay. */
const MIN_SCAN = 6;

/**
 * Turns call events into calls. It keeps an `OpenCall` for each call that has been entered, and moves the clocks of its
 * thread and stack. `CallReporter` measures the call when it ends, and `CallThreads` sees to threads and their stacks.
 *
 * Times stay in fields: a double that is passed to a function may have to be allocated.
 */
export class CallAssembler {
  readonly threads: CallThreads;
  private readonly reporter: CallReporter;
  /** Set between the tail call of a root and the entry that follows it. */
  private followsRoot = false;
  private readonly isRoot: Scope["isRoot"];
  private readonly isMeasured: Scope["isMeasured"];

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
    this.reporter = new CallReporter(listener, scope);
    this.threads = new CallThreads(carried, this.reporter);
  }

  /** Feeds the listener from a source, and pauses after each batch and after the calls that are open at the end. */
  async *read(source: CallSource): AsyncGenerator<void> {
    for await (const callEvents of source) {
      this.add(callEvents);
      yield;
    }
    this.threads.endAll(source.threads.keys());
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
    const thread = this.carried.threads.get(index) ?? this.threads.start(index, rows, first);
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
      if (rows.reported) this.reporter.takeReport(rows.reported, row);
      if (stack.top === stack.bottom) {
        this.inferCaller(thread, this.ids.idOfOperand(rows.operand[row]), CallFlag.Inferred);
        this.locate?.(stack.top, row);
      }
      this.exit(thread, stack, rows.detail[row]);
    } else if (kind === CallEvent.End) this.threads.end(thread);
    else if (kind === CallEvent.Write) this.reporter.write(thread, rows, row);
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
    // Outside all roots, no plain call is in scope.
    const levelsInScope = this.isRoot && depth < 0 ? 0 : this.reporter.maxDepth - depth - 1;
    const stop = calls.scan(first, end, levelsInScope, this.reporter.minTotal);
    for (let level = 0; level <= calls.openCount; level++) {
      if (level > 0) this.take(thread, rows, calls.entryRowAt(level));
      const caller = stack.top;
      const from = calls.firstInside(level);
      const to = calls.firstInside(level + 1);
      if (from === to) continue;
      caller.calleesTotal += calls.calleesTotalAt(level);
      // All the time of a plain call is traced.
      caller.calleesTraced += calls.calleesTotalAt(level);
      caller.calleesInstructions += calls.calleesInstructionsAt(level);
      this.reporter.open(thread, caller);
      stack.hasEndedCall = true;
      this.reporter.announce(thread, stack);
      this.listener.closePlain?.({ calls, from, to, caller, level });
    }
    if (stop > first) advance(thread, rows, stop - 1);
    return stop;
  }

  private takeRareEvent(thread: CallThread, kind: CallEvent, operand: number, detail: number): void {
    switch (kind) {
      case CallEvent.Switch:
        return this.threads.switchStack(thread, operand);
      case CallEvent.Inline:
        return this.inline(thread, detail, operand < 0 ? NO_FUNCTION : this.ids.idOfOperand(operand));
      case CallEvent.Pause:
        return pause(thread, detail);
      case CallEvent.Resume:
        if (resume(thread)) this.listener.resume?.(thread, thread.pausedAt);
        return;
      case CallEvent.Gap:
        return this.reporter.gap(thread, operand);
      case CallEvent.Restart:
        return this.threads.restart(thread);
    }
  }

  private enter(thread: CallThread, functionId: number, callFlags: number): void {
    const { stack } = thread;
    const call = this.push(thread, functionId, callFlags);
    call.start = thread.time;
    call.tracedAtStart = stack.traced;
    call.instructionsAtStart = stack.instructions;
    call.calleesTotal = call.calleesTraced = call.calleesInstructions = 0;
    if (call.depth > 0 && !call.below.isOpened && this.reporter.minTotal === 0 && this.reporter.isInScope(call))
      this.reporter.open(thread, call.below);
  }

  /** For `CallEvent.Inline`. */
  private inline(thread: CallThread, level: number, functionId: number): void {
    const { stack } = thread;
    if (stack.top === stack.bottom) return;
    let openLevels = 0;
    for (let call = stack.top; call.callFlags & CallFlag.Inlined; call = call.below) openLevels++;
    let atLevel = stack.top;
    for (let above = openLevels - 1; above > level; above--) atLevel = atLevel.below;
    if (level < openLevels && atLevel.functionId === functionId) return;
    for (; openLevels > level; openLevels--) this.reporter.close(thread, stack, Ending.Returned);
    if (functionId !== NO_FUNCTION) this.enter(thread, functionId, INLINED);
  }

  /** For a caller whose entry was not seen. It encloses all that has happened on the stack, which the bottom has summed. */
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
    if (!this.reporter.isInScope(call)) return;
    bottom.calleesTotal = bottom.calleesTraced = bottom.calleesInstructions = 0;
    this.listener.infer?.(call);
  }

  private push({ stack, cpu }: CallThread, functionId: number, callFlags: number): OpenCall {
    const { depth } = stack.top;
    const call = stack.push();
    call.functionId = functionId;
    call.ordinal = NO_ORDINAL;
    if (this.isMeasured) this.giveOrdinal(call, callFlags, this.isMeasured);
    call.depth = depth >= 0 || !this.isRoot || this.followsRoot || this.startsScope(call) ? depth + 1 : OUT_OF_SCOPE;
    call.absences = 0;
    call.cpu = cpu;
    call.callFlags = callFlags;
    call.gapsAtStart = stack.gaps;
    call.note = NO_NOTE;
    call.isOpened = call.isLate = call.awaitsTail = this.followsRoot = false;
    return call;
  }

  private giveOrdinal(call: OpenCall, callFlags: number, isMeasured: (functionId: number) => boolean): void {
    call.ptwrites = undefined;
    if (startsMeasuredCall(call, isMeasured) && !(callFlags & CallFlag.Continued))
      call.ordinal = this.carried.ordinal++;
  }

  private startsScope({ functionId, ordinal }: OpenCall): boolean {
    return this.isRoot?.(functionId) === true && this.scope.ordinals?.has(ordinal) !== false;
  }

  private exit(thread: CallThread, stack: CallStack, detail: number): void {
    const ending = detail & Ending.Mask;
    while (stack.top.callFlags & CallFlag.Inlined) this.reporter.close(thread, stack, ending);
    if (ending === Ending.TailCall) return this.exitByTailCall(thread, stack, detail);
    this.reporter.close(thread, stack, detail);
    // The calls that have waited for this one end with it. If it has returned, they are said to end in their tail call.
    while (stack.top.awaitsTail)
      this.reporter.close(thread, stack, ending === Ending.Returned ? detail | Ending.TailCall : detail);
  }

  private exitByTailCall(thread: CallThread, stack: CallStack, detail: number): void {
    const call = stack.top;
    const isRoot = call.depth === 0 && this.isRoot !== undefined;
    const { rootsSpanTails = false, isMeasured } = this.scope;
    if ((isRoot && rootsSpanTails) || (isMeasured && startsMeasuredCall(call, isMeasured))) {
      call.awaitsTail = true;
    } else {
      this.reporter.close(thread, stack, detail);
      this.followsRoot = isRoot;
    }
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
