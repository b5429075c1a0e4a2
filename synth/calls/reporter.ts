import { joinAddress } from "../../decoder/code/address-space.js";
import { passAbsences } from "./absences.js";
import { CallFlag, Ending } from "./call-event-kinds.js";
import type { CallEventRows } from "./call-events.js";
import type { CallListener, Scope } from "./listener.js";
import { type CallStack, type CallThread, NO_FUNCTION, NO_ORDINAL, type OpenCall } from "./open-call.js";

/** Flags that hold for a call from its entry on, whatever its exit says. */
const LASTING_FLAGS = CallFlag.Inferred | CallFlag.Continued | CallFlag.Inlined;
/** More than any stack has, and still a 32-bit integer for WebAssembly. */
const MAX_LEVELS = 2 ** 30;
/** For one call. */
export const MAX_PTWRITES = 16;

/** The half of the assembler that measures calls as they end, and tells the listener of what is in scope. */
export class CallReporter {
  readonly maxDepth: number;
  readonly minTotal: number;
  /** What a kernel tracer says of the call that ends next. */
  private reportedDuration = Number.NaN;
  private reportedCaller = NO_FUNCTION;
  private isReported = false;

  constructor(
    readonly listener: CallListener,
    private readonly scope: Scope,
  ) {
    this.maxDepth = Math.min(scope.depth ?? MAX_LEVELS, MAX_LEVELS);
    this.minTotal = scope.minTotal ?? 0;
  }

  takeReport({ duration, caller }: NonNullable<CallEventRows["reported"]>, row: number): void {
    this.isReported = true;
    this.reportedDuration = duration[row];
    this.reportedCaller = caller[row];
  }

  forgetReport(): void {
    this.reportedDuration = Number.NaN;
    this.reportedCaller = NO_FUNCTION;
  }

  /** Ends the innermost call of a stack. `detail` is as in an `Exit`. */
  close(thread: CallThread, stack: CallStack, detail: number): void {
    const call = stack.top;
    const caller = call.below;
    stack.top = caller;
    if (!this.isInScope(call)) return passAbsences(call, caller);
    const hasReportedDuration = this.reportedDuration >= 0;
    const total = hasReportedDuration ? this.reportedDuration : thread.time - call.start;
    // A short call stays if anything inside it has been reported.
    if (total < this.minTotal && !call.isOpened && call.calleesTotal === 0) return passAbsences(call, caller);
    const traced = hasReportedDuration ? total : stack.traced - call.tracedAtStart;
    call.ending = detail & Ending.Mask;
    call.callFlags = (call.callFlags & LASTING_FLAGS) | (detail & ~Ending.Mask);
    call.isWhole = this.isReported
      ? hasReportedDuration
      : call.ending < Ending.Gap && !(call.callFlags & CallFlag.Inferred);
    call.callerId = caller === stack.bottom ? this.reportedCaller : caller.functionId;
    call.end = thread.time;
    call.endCpu = thread.cpu;
    call.total = total;
    call.self = atLeastZero(traced - call.calleesTraced);
    call.untraced = atLeastZero(total - call.calleesTotal - call.self);
    call.instructions = stack.instructions - call.instructionsAtStart;
    call.selfInstructions = call.instructions - call.calleesInstructions;
    // The callers of a root are out of scope, so the bottom keeps its sums for a caller that may be inferred later.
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
  open(thread: CallThread, innermost: OpenCall): void {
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

  /** Tells the listener which stack the next report is about, if that has changed. */
  announce(thread: CallThread, stack: CallStack): void {
    if (thread.reportedStack === stack.number) return;
    thread.reportedStack = stack.number;
    this.listener.announce?.(stack);
  }

  isInScope({ depth }: OpenCall): boolean {
    return depth >= 0 && depth < this.maxDepth;
  }

  /** Something happens in the thread's innermost call that is reported whatever the call's length turns out to be. */
  openTop(thread: CallThread): void {
    if (this.minTotal === 0) this.open(thread, thread.stack.top);
  }

  gap(thread: CallThread, code: number): void {
    thread.stack.gaps++;
    this.openTop(thread);
    this.announce(thread, thread.stack);
    this.listener.gap?.(thread, code);
  }

  /** For a PTWRITE. */
  write(thread: CallThread, { returnLow, returnHigh }: CallEventRows, row: number): void {
    if (!returnLow || !returnHigh) return;
    const { stack } = thread;
    const value = joinAddress(returnLow[row], returnHigh[row]);
    for (let call = stack.top; this.scope.isMeasured && call !== stack.bottom; call = call.below) {
      const { ordinal, ptwrites = [] } = call;
      if (ptwrites.length === MAX_PTWRITES) break;
      if (ordinal !== NO_ORDINAL) call.ptwrites = [...ptwrites, value];
    }
    if (this.minTotal > 0 || !this.isInScope(stack.top)) return;
    this.open(thread, stack.top);
    this.announce(thread, stack);
    this.listener.write?.(thread, value);
  }
}

/** `Math.max` tests for equal values too, a branch that the processor cannot predict here. */
function atLeastZero(amount: number): number {
  if (amount < 0) return 0;
  return amount;
}
