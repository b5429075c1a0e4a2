import type { AddressSpace } from "../../decoder/code/address-space.js";
import { NO_SITE, type Site } from "../../decoder/code/sites.js";
import { CallEvent, Ending } from "../calls/call-event-kinds.js";
import type { CallEventWriter } from "./call-event-writer.js";
import { type FunctionTable, UNBOUNDED } from "./function-table.js";
import { FrameFlag, Trait } from "./layout.js";
import { type SavedStack, Stack } from "./stack.js";
import type { ThreadStacks } from "./thread-stacks.js";
import type { Unwinding } from "./unwinding.js";

const enum State {
  /** Nothing has been seen of the thread. */
  New,
  Running,
  /** It is off the processor, and its next row follows on from its last. */
  Preempted,
  /** Tracing has stopped, and should start again at the known address. */
  Interrupted,
  /** The same, after a call into untraced code: a system call, mostly. */
  Calling,
  /** It can turn up anywhere. */
  Lost,
}

export interface SavedTraps {
  readonly state: State;
  readonly low: number;
  readonly high: number;
  readonly hasExeced: boolean;
  readonly isKnown: boolean;
  readonly transaction: SavedStack | undefined;
}

/** A system call that is restarted runs its instruction again. */
const SYSCALL_SIZE = 2;

/** What takes a thread away from its code and brings it back: the kernel, signals, aborts, and gaps in the trace. */
export class Traps {
  /** How often it has started to run. */
  wakings = 0;
  private state = State.New;
  /** Where the thread was last known to be, while it does not run. 0 if that is unknown. */
  private low = 0;
  private high = 0;
  private hasExeced = false;
  /** Whether the thread has had a call event. */
  private isKnown = false;
  /** The stack as it was when the current transaction began. */
  private transaction: Stack | undefined;

  constructor(
    private readonly code: FunctionTable,
    private readonly stacks: ThreadStacks,
    private readonly unwinding: Unwinding,
    private readonly writer: CallEventWriter | undefined,
    saved: SavedTraps | undefined,
  ) {
    if (!saved) return;
    ({ state: this.state, low: this.low, high: this.high, hasExeced: this.hasExeced, isKnown: this.isKnown } = saved);
    this.transaction = saved.transaction && Stack.restore(saved.transaction, code);
  }

  get isRunning(): boolean {
    return this.state === State.Running;
  }

  stoppedAt(space: AddressSpace): Site {
    const isStopped = this.state === State.Interrupted || this.state === State.Calling;
    return isStopped ? this.code.sites.find(space, this.low, this.high) : NO_SITE;
  }

  /** Tracing starts at `site`. */
  begin(site: Site): void {
    const { state } = this;
    if (this.writer) this.writer.site = site;
    this.wake();
    if (this.hasExeced && !this.code.sites.isKernel(site)) this.startProgram(site);
    else if (this.stacks.current.depth === 0) this.startAt(site);
    else if (state === State.Interrupted || state === State.Calling) this.resume(site, state === State.Calling);
    else if (state !== State.Running || !this.isInTop(site)) this.unwinding.afterGap(site, this.low, this.high);
    this.low = this.high = 0;
  }

  /** The thread is seen to run at `site`, though nothing said that tracing had started. */
  findAt(site: Site): void {
    if (this.state === State.Preempted) this.wake();
    else if (this.state !== State.Running) this.begin(site);
  }

  /** Tracing stops, and the thread should go on at this address. */
  stopBefore(low: number, high: number, isCall: boolean): void {
    this.pause(isCall ? State.Calling : State.Interrupted);
    this.low = low;
    this.high = high;
  }

  /** Tracing stops, if it has not yet, with no telling where it starts again. */
  stop(): void {
    if (this.isRunning) this.pause(State.Lost);
  }

  preempt(): void {
    this.pause(State.Preempted);
  }

  /** Trace is missing from `site` on, which may be `NO_SITE`. `code` is a `TraceErrorCode`, or 0. */
  lose(site: Site, code: number): void {
    if (this.state === State.New) return;
    if (this.isRunning && this.code.functionAt(site) !== UNBOUNDED && this.isInTop(site)) {
      this.low = this.code.sites.low[site];
      this.high = this.code.sites.high[site];
    }
    if (this.isKnown) this.writer?.emit(CallEvent.Gap, 0, code);
    this.pause(State.Lost);
    this.stacks.current.markAll(FrameFlag.AcrossGap);
    this.transaction = undefined;
  }

  /** The old program's frames go once the new one runs: the kernel's are still in use. */
  exec(): void {
    this.hasExeced = true;
  }

  end(): void {
    if (this.isKnown) this.writer?.emit(CallEvent.End, 0, 0);
  }

  /** For a sysret or an iret, which leaves every frame since the trap, whether or not it has returned. */
  returnFromTrap(to: Site, endsTrace: boolean): void {
    const { stacks } = this;
    const stack = stacks.current;
    const staysInKernel = this.code.sites.isKernel(to);
    const trap = stack.findLast(
      (frame) => stack.has(frame, FrameFlag.Trap) && stack.returnHigh(frame) < 0 === staysInKernel,
    );
    if (trap < 0 && staysInKernel) return this.unwinding.afterReturn(to);
    stacks.unwindTo(Math.max(trap, 0) + 1);
    stacks.confirmReturn();
    if (endsTrace) return;
    if (trap < 0) return this.startAt(to);
    this.low = stack.returnLow(trap);
    this.high = stack.returnHigh(trap);
    if (this.hasExeced && !staysInKernel) this.startProgram(to);
    else this.resume(to, stack.has(trap, FrameFlag.SystemCall));
    this.low = this.high = 0;
  }

  beginTransaction(): void {
    const { current } = this.stacks;
    this.transaction = current.copy(current.number, 0);
  }

  commitTransaction(): void {
    this.transaction = undefined;
  }

  /** An abort also takes back returns: an elided lock begins its transaction in a function that has long returned. */
  abortTransaction(to: Site): void {
    const { stacks, transaction } = this;
    const stack = stacks.current;
    this.transaction = undefined;
    if (transaction?.number !== stack.number) {
      if (to !== NO_SITE) this.unwinding.afterGap(to, 0, 0);
      return;
    }
    const isKept = (frame: number): boolean =>
      stack.functionOf(frame) === transaction.functionOf(frame) &&
      stack.returnLow(frame) === transaction.returnLow(frame);
    let kept = 0;
    while (kept < Math.min(stack.depth, transaction.depth) && isKept(kept)) kept++;
    stacks.unwindTo(kept);
    stacks.reenter(transaction, kept);
  }

  save(): SavedTraps {
    const { state, low, high, hasExeced, isKnown } = this;
    return { state, low, high, hasExeced, isKnown, transaction: this.transaction?.save(this.code) };
  }

  /** The thread comes back from the kernel to `site`. */
  private resume(site: Site, isAfterCall: boolean): void {
    const { code, stacks, low, high } = this;
    const stack = stacks.current;
    const isSigreturn =
      isAfterCall && stack.has(stack.top, FrameFlag.Finished) && stack.has(stack.top, FrameFlag.Signal);
    if (isSigreturn && code.sites.low[site] !== low) return this.returnFromSignal(site);
    if (this.continues(site, low, high, isAfterCall)) return;
    if (isAfterCall && stack.has(stack.top, Trait.Execs)) return this.startProgram(site);
    if (this.mayBeHandler(site)) return stacks.enter(low, high, code.calleeAt(site), FrameFlag.Signal);
    // The kernel moves a thread within a function to mend a fault, or to restart a sequence.
    if (this.isInTop(site)) return;
    this.writer?.emit(CallEvent.Gap, 0, 0);
    stack.markAll(FrameFlag.AcrossGap);
    this.unwinding.afterGap(site, low, high);
  }

  private returnFromSignal(site: Site): void {
    const { stacks } = this;
    const stack = stacks.current;
    const isBack = this.continues(site, stack.returnLow(stack.top), stack.returnHigh(stack.top), true);
    // Another signal was waiting, and takes the place of the last.
    if (!isBack && this.mayBeHandler(site)) return stacks.replace(Ending.Returned, this.code.calleeAt(site), 0);
    stacks.confirmReturn();
    if (stack.depth === 0) this.startAt(site);
    else if (!isBack && !this.isInTop(site)) this.unwinding.afterJump(site);
  }

  private continues(site: Site, low: number, high: number, mayRestart: boolean): boolean {
    const { sites } = this.code;
    const distance = (low - sites.low[site]) | 0;
    return sites.high[site] === high && (distance === 0 || (mayRestart && distance === SYSCALL_SIZE));
  }

  private mayBeHandler(site: Site): boolean {
    return this.code.isEntry(site) || this.code.functionAt(site) === UNBOUNDED;
  }

  private isInTop(site: Site): boolean {
    const stack = this.stacks.current;
    return stack.functionOf(stack.top) === this.code.calleeAt(site) >> Trait.Bits;
  }

  private startProgram(site: Site): void {
    this.hasExeced = false;
    this.stacks.clear();
    this.stacks.enter(0, 0, this.code.calleeAt(site), 0);
  }

  private startAt(site: Site): void {
    this.stacks.enter(0, 0, this.code.calleeAt(site), this.code.isEntry(site) ? 0 : FrameFlag.Inferred);
  }

  private wake(): void {
    if (this.isKnown && !this.isRunning) this.writer?.emit(CallEvent.Resume, 0, 0);
    this.state = State.Running;
    this.wakings++;
    this.isKnown = true;
    this.stacks.emitOpenFrames();
  }

  private pause(state: State): void {
    if (this.isRunning) this.writer?.emit(CallEvent.Pause, 0, 0);
    this.state = state;
  }
}

/** A forked process goes on where its parent stands, which is in the kernel if that is traced. */
export function inheritedTraps(parent: SavedTraps): SavedTraps {
  const state = parent.state === State.Running ? State.Preempted : parent.state;
  return { ...parent, state, isKnown: false, transaction: undefined };
}
