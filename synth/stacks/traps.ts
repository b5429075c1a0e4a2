import type { AddressSpace } from "../../decoder/code/address-space.js";
import { NO_SITE, type Site } from "../../decoder/code/sites.js";
import { CallEvent, Ending, Untraced } from "../calls/call-event-kinds.js";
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
  readonly tracesKernel: boolean;
  readonly transaction: SavedStack | undefined;
}

interface TrapSettings {
  /** Whether events pause and resume the trace, wherever the thread is. */
  readonly isPausable: boolean;
  /** Lets a runtime deal with trace that starts again elsewhere than it stopped, and says whether it has. */
  explainsResumption(site: Site): boolean;
}

/** A system call that is restarted runs its instruction again. */
const SYSCALL_SIZE = 2;

/** What takes a thread away from its code and brings it back: the kernel, signals, aborts, and gaps in the trace. */
export class Traps {
  /** How often it has started to run. */
  wakings = 0;
  /** The thread has ended, and has not been seen since. */
  isOver = false;
  private state = State.New;
  /** Where the thread was last known to be, while it does not run. 0 if that is unknown. */
  private low = 0;
  private high = 0;
  private hasExeced = false;
  /** Whether the thread has had a call event. */
  private isKnown = false;
  /** Whether it has been seen to run in the kernel. */
  private tracesKernel = false;
  /** The stack as it was when the current transaction began. */
  private transaction: Stack | undefined;

  constructor(
    private readonly code: FunctionTable,
    private readonly stacks: ThreadStacks,
    private readonly unwinding: Unwinding,
    private readonly writer: CallEventWriter | undefined,
    private readonly settings: TrapSettings,
    saved: SavedTraps | undefined,
  ) {
    if (!saved) return;
    ({ state: this.state, low: this.low, high: this.high, hasExeced: this.hasExeced, isKnown: this.isKnown } = saved);
    this.tracesKernel = saved.tracesKernel;
    this.transaction = saved.transaction && Stack.restore(saved.transaction, code);
  }

  get isRunning(): boolean {
    return this.state === State.Running;
  }

  /** Whether the trace goes on after the thread's EXIT record, which the kernel writes well before its last switch. */
  get outlivesExit(): boolean {
    return this.tracesKernel && (this.state === State.Running || this.state === State.Preempted);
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
    this.tracesKernel ||= this.code.sites.isKernel(site);
    if (this.hasExeced && !this.code.sites.isKernel(site)) this.startProgram(site);
    else if (this.stacks.current.depth === 0) this.startAt(site);
    else if (state === State.Interrupted && this.wasPaused(site)) this.startAfresh(site);
    else if (state === State.Interrupted || state === State.Calling) this.resume(site, state === State.Calling);
    else if (!this.goesOn(site, state)) this.unwinding.afterGap(site, this.low, this.high);
    if (this.isRunning) this.low = this.high = 0;
  }

  /** The thread is seen to run at `site`, though nothing said that tracing had started. */
  findAt(site: Site): void {
    if (this.state === State.Preempted) this.wake();
    else if (this.state !== State.Running) this.begin(site);
  }

  /** Tracing stops, and the thread should go on at this address. */
  stopBefore(low: number, high: number, reason: Untraced): void {
    this.pause(reason === Untraced.Interrupt ? State.Interrupted : State.Calling, reason);
    this.low = low;
    this.high = high;
  }

  /** Tracing stops, if it has not yet, with no telling where it starts again. */
  stop(reason: Untraced): void {
    if (this.isRunning) this.pause(State.Lost, reason);
  }

  preempt(): void {
    this.pause(State.Preempted, Untraced.SwitchedOut);
  }

  /** Trace is missing from `site` on, which may be `NO_SITE`. `code` is a `TraceErrorCode`, or 0. */
  lose(site: Site, code: number): void {
    if (this.state === State.New || (this.state === State.Interrupted && this.code.isProbePage(site))) return;
    if (this.isRunning && this.code.functionAt(site) !== UNBOUNDED && this.isInTop(site)) {
      this.low = this.code.sites.low[site];
      this.high = this.code.sites.high[site];
    }
    if (this.isKnown) this.writer?.emit(CallEvent.Gap, 0, code);
    this.pause(State.Lost, Untraced.Gap);
    this.stacks.current.markAll(FrameFlag.AcrossGap);
    this.transaction = undefined;
  }

  /** The old program's frames go once the new one runs: the kernel's are still in use. */
  exec(): void {
    this.hasExeced = true;
  }

  end(): void {
    this.stacks.forget();
    if (this.isKnown) this.writer?.emit(CallEvent.End, 0, 0);
    this.state = State.New;
    this.isKnown = this.hasExeced = this.tracesKernel = false;
    this.transaction = undefined;
    this.isOver = true;
  }

  /** For a system call or an interrupt whose target is traced. The halves are where the thread should go on. */
  enterKernel(to: Site, low: number, high: number, flags: number): void {
    this.tracesKernel ||= this.code.sites.isKernel(to);
    this.stacks.enter(low, high, this.code.calleeAt(to), flags);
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
    else if (staysInKernel) this.resumeInKernel(to);
    else this.resume(to, stack.has(trap, FrameFlag.SystemCall));
    if (this.isRunning) this.low = this.high = 0;
  }

  /** A uretprobe has the innermost call return to the kernel, which then sends the thread on to the true address. */
  returnToProbe(): void {
    const stack = this.stacks.current;
    const [low, high] = [stack.returnLow(stack.top), stack.returnHigh(stack.top)];
    this.stacks.confirmReturn();
    this.stopBefore(low, high, Untraced.Interrupt);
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
    const { state, low, high, hasExeced, isKnown, tracesKernel } = this;
    return { state, low, high, hasExeced, isKnown, tracesKernel, transaction: this.transaction?.save(this.code) };
  }

  /** Whether trace that starts without having been seen to stop needs no search for its frame. */
  private goesOn(site: Site, state: State): boolean {
    if (state === State.Running && this.isInTop(site)) return true;
    return (state === State.Running || state === State.Preempted) && this.settings.explainsResumption(site);
  }

  /** The thread comes back from the kernel to `site`. */
  private resume(site: Site, isAfterCall: boolean): void {
    const { code, stacks, low, high } = this;
    const stack = stacks.current;
    const isSigreturn =
      isAfterCall && stack.has(stack.top, FrameFlag.Finished) && stack.has(stack.top, FrameFlag.Signal);
    if (isSigreturn && code.sites.low[site] !== low) return this.returnFromSignal(site);
    if (this.continues(site, low, high, isAfterCall)) return;
    if (code.isProbePage(site)) return this.stopBefore(low, high, Untraced.Interrupt);
    // A forked child is first seen in the kernel, on its way back from its parent's system call.
    if (code.sites.isKernel(site) && high >= 0)
      return this.enterKernel(site, low, high, FrameFlag.SystemCall | FrameFlag.Inferred);
    if (this.settings.explainsResumption(site)) return;
    if (isAfterCall && stack.has(stack.top, Trait.Execs)) return this.startProgram(site);
    if (this.mayBeHandler(site)) return stacks.enter(low, high, code.calleeAt(site), FrameFlag.Signal);
    // The kernel moves a thread within a function to mend a fault, or to restart a sequence.
    if (this.isInTop(site)) return;
    this.writer?.emit(CallEvent.Gap, 0, 0);
    stack.markAll(FrameFlag.AcrossGap);
    this.unwinding.afterGap(site, low, high);
  }

  /** A fault's handler may send the kernel on to a fixup, which stands in for the code that faulted. */
  private resumeInKernel(site: Site): void {
    const { code, stacks } = this;
    if (stacks.current.depth === 0) this.startAt(site);
    else if (!this.continues(site, this.low, this.high, false) && !this.isInTop(site) && !code.isPart(site))
      stacks.replace(Ending.TailCall, code.calleeAt(site), 0);
  }

  /** A pause looks like an interrupt, and the resumption like a signal. In a recording that has both, pauses are likelier. */
  private wasPaused(site: Site): boolean {
    return this.settings.isPausable && !this.continues(site, this.low, this.high, false);
  }

  /** Any amount of code has run unseen, so none of the frames is known to be left. */
  private startAfresh(site: Site): void {
    this.stacks.current.markAll(FrameFlag.AcrossGap);
    this.stacks.unwindTo(0);
    this.writer?.emit(CallEvent.Restart, 0, 0);
    this.startAt(site);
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
    if (this.isKnown && !this.isRunning) this.writer?.emitResume();
    this.state = State.Running;
    this.wakings++;
    this.isKnown = true;
    this.isOver = false;
    this.stacks.emitOpenFrames();
  }

  private pause(state: State, reason: Untraced): void {
    if (this.isRunning) this.writer?.emitPause(reason);
    this.state = state;
  }
}

/** A forked process goes on where its parent will. With a traced kernel, that is known only from the parent's trap. */
export function inheritedTraps(parent: SavedTraps, afterTrap: { low: number; high: number } | undefined): SavedTraps {
  const child = { ...parent, isKnown: false, transaction: undefined };
  if (parent.tracesKernel) return { ...child, ...afterTrap, state: afterTrap ? State.Calling : State.New };
  return { ...child, state: parent.state === State.Running ? State.Preempted : parent.state };
}
