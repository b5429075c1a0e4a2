import { CallEvent, CallFlag, Ending } from "../calls/call-event-kinds.js";
import type { CallEventWriter } from "./call-event-writer.js";
import type { Callee, FunctionId, FunctionTable } from "./function-table.js";
import { FrameFlag, Trait } from "./layout.js";
import type { ProcessStacks } from "./process-stacks.js";
import { ANY_THREAD, checkpointFlag, MAX_DEPTH, NO_STACK, OWN_STACK, type SavedStack, Stack } from "./stack.js";
import { type Misses, NO_MISSES, type SavedWaiters, SuspendedStacks, type Waiters } from "./suspended-stacks.js";

export interface SavedStacks {
  readonly current: SavedStack;
  readonly pinned: readonly SavedWaiters[];
  readonly runtimeCount: number;
}

/** What a thread's stacks need of their surroundings. Most threads never ask. */
export interface Surroundings {
  /** The thread's `threadKey`. */
  thread(): number;
  process(): ProcessStacks;
  /** A number that no stack of the run has had. */
  newNumber(): number;
}

const UNCONFIRMED = FrameFlag.Guessed | FrameFlag.AcrossGap;
const ENTERED_BEFORE = FrameFlag.Inferred | FrameFlag.Continued;
/** The thread's own stack, and one more that has overflowed. */
const MAX_PINNED = 2;

/**
 * The stacks as one thread sees them. Every change to them is made here, and emitted as call events. A stub's frame
 * gets none.
 */
export class ThreadStacks {
  current: Stack;
  /** A count that a runtime's rules keep from one branch to the next, as `runtimes/cpp.ts` does. */
  runtimeCount: number;
  /** The suspended stacks that no other thread can resume. */
  private readonly pinned: SuspendedStacks;

  constructor(
    private readonly code: FunctionTable,
    private readonly writer: CallEventWriter | undefined,
    readonly surroundings: Surroundings,
    saved: SavedStacks | undefined,
  ) {
    this.current = saved ? Stack.restore(saved.current, code) : new Stack(OWN_STACK);
    this.pinned = new SuspendedStacks(code, saved?.pinned);
    this.runtimeCount = saved?.runtimeCount ?? 0;
  }

  /** The plain name of a frame's function, or "" below the stack. */
  nameOf(frame: number): string {
    return frame < 0 ? "" : this.code.nameOf(this.current.functionOf(frame));
  }

  /** The innermost frame of the function with this plain name, or -1. */
  innermost(name: string): number {
    return this.current.findLast((frame) => this.nameOf(frame) === name);
  }

  enter(returnLow: number, returnHigh: number, callee: Callee, flags: number): void {
    const stack = this.current;
    if (stack.depth >= MAX_DEPTH) return this.overflow(returnLow, returnHigh, callee);
    if (callee & Trait.Checkpoints && stack.depth > 0) stack.mark(stack.top, checkpointFlag(returnLow));
    this.push(returnLow, returnHigh, callee >> Trait.Bits, (callee & Trait.Mask) | flags);
  }

  /** Enters calls again whose exits have been emitted, or that another stack had. */
  reenter(source: Stack, first: number, end = source.depth): void {
    for (let frame = first; frame < end && this.current.depth < MAX_DEPTH; frame++) {
      const flags = source.flagsOf(frame) | ENTERED_BEFORE;
      this.push(source.returnLow(frame), source.returnHigh(frame), source.functionOf(frame), flags);
    }
  }

  /** For a return to the expected address, which removes all doubt about the frame. */
  confirmReturn(): void {
    this.pop(Ending.Returned, ~UNCONFIRMED);
  }

  leave(ending: Ending): void {
    this.pop(ending, ~0);
  }

  /** Ends the calls above `depth`, none of which returned. */
  unwindTo(depth: number): void {
    const stack = this.current;
    while (stack.depth > depth) this.leave(stack.has(stack.top, FrameFlag.AcrossGap) ? Ending.Gap : Ending.Unwound);
  }

  /** Ends the innermost call, and gives its frame to another function. */
  replace(ending: Ending, callee: Callee, flags: number): void {
    const stack = this.current;
    const { top } = stack;
    const origin = stack.flagsOf(top) & FrameFlag.Origin;
    this.leave(ending);
    this.enter(stack.returnLow(top), stack.returnHigh(top), callee, origin | flags);
  }

  /** The suspended stacks that this thread may resume. */
  suspended(): Waiters[] {
    return [...this.pinned.all(), ...this.shared.all()];
  }

  /** Those whose innermost frame returns to an address with this low half. */
  waitingAt(low: number): readonly Waiters[] {
    const [pinned, shared] = [this.pinned.waitingAt(low), this.shared.waitingAt(low)];
    return pinned.length === 0 ? shared : [...pinned, ...shared];
  }

  /** Takes a stack out of the suspended ones. */
  take(waiters: Waiters, rank = 0): Stack {
    return this.poolOf(waiters.stack).take(waiters, rank);
  }

  /** The same for the one with this number, if it is suspended and passes the test. */
  withdraw(number: number, test: (stack: Stack) => boolean = () => true): Stack | undefined {
    if (number === NO_STACK) return undefined;
    const candidates = number === OWN_STACK ? this.pinned.all() : this.suspended();
    const waiters = candidates.findLast((each) => test(each.stack) && each.rankOf(number) >= 0);
    return waiters && this.take(waiters, waiters.rankOf(number));
  }

  /** `since` and `misses` are for a stack that is put back. */
  suspend(stack: Stack, since?: number, misses = NO_MISSES): void {
    const process = this.surroundings.process();
    const thread = this.surroundings.thread();
    process.threads.add(thread);
    process.clock++;
    if (stack.home !== ANY_THREAD && since === undefined) stack.home = thread;
    this.poolOf(stack).add(stack, since ?? process.clock, misses);
    while (this.pinned.count > MAX_PINNED) this.giveUpOldest(this.pinned);
    while (process.isOverfull) this.giveUpOldest(process.suspended);
  }

  /** Suspends the current stack, unless nothing can come back to it. The target is not among the suspended ones. */
  switchTo(target: Stack, isGuess: boolean, since?: number, misses?: Misses): void {
    const left = this.current;
    if (left.depth > 0 && left.has(0, FrameFlag.Finished) && !left.has(left.top, Trait.Switches)) this.unwindTo(0);
    if (target.number === NO_STACK) target.number = this.surroundings.newNumber();
    if (isGuess) target.markAll(FrameFlag.Guessed);
    this.current = target;
    this.writer?.emit(CallEvent.Switch, isGuess ? CallFlag.Unconfirmed : 0, target.number);
    this.emitOpenFrames();
    if (left.depth > 0) this.suspend(left, since, misses);
  }

  /** Where that stack is not suspended, the thread goes on on its own, which may be empty. */
  switchToNumber(number: number): void {
    if (this.current.number === OWN_STACK) return;
    this.switchTo(this.withdraw(number) ?? this.withdraw(OWN_STACK) ?? new Stack(OWN_STACK), false);
  }

  startStack(callee: Callee, flags: number): void {
    const stack = new Stack(NO_STACK);
    stack.starter = this.current.number;
    this.switchTo(stack, false);
    this.enter(0, 0, callee, flags | FrameFlag.Fiber);
  }

  /** Keeps a copy of the frames from `first` on, in case they turn out to be a stack of their own. */
  keepAside(first: number): void {
    this.suspend(this.copyFrom(first));
  }

  /** The frames from `first` on have turned out to be a stack of their own, on which the thread runs. */
  split(first: number): void {
    if (first === this.current.depth) return;
    const stack = this.copyFrom(first);
    while (this.current.depth > first) this.leave(Ending.Open);
    this.switchTo(stack, false);
  }

  /** Emits entries for the current stack's frames, if they were inherited or kept aside. */
  emitOpenFrames(): void {
    const stack = this.current;
    if (stack.isEmitted) return;
    stack.isEmitted = true;
    stack.markAll(ENTERED_BEFORE);
    for (let frame = 0; frame < stack.depth; frame++) this.emitEntry(frame);
  }

  /** Ends the calls of all the stacks that the process has suspended. */
  discardShared(ending: Ending): void {
    // A log that grows step by step leaves each outgrown size behind in the arena.
    this.writer?.log.reserve(this.shared.frameCount + 2 * this.shared.count);
    for (const waiters of this.shared.all()) while (waiters.count > 0) this.discard(this.take(waiters), ending);
  }

  /** For an exec, once the new program runs. */
  clear(): void {
    this.unwindTo(0);
    for (const waiters of this.pinned.all()) while (waiters.count > 0) this.discard(this.take(waiters), Ending.Unwound);
    this.switchToNumber(OWN_STACK);
  }

  /** For the end of the thread, whose call event ends the calls of the current stack and of its own. */
  forget(): void {
    for (const waiters of this.pinned.all()) {
      while (waiters.count > 0) {
        const stack = this.take(waiters);
        if (stack.number !== OWN_STACK) this.discard(stack, Ending.Open);
      }
    }
    this.current = new Stack(OWN_STACK);
  }

  save(): SavedStacks {
    return {
      current: this.current.save(this.code),
      pinned: this.pinned.save(this.code),
      runtimeCount: this.runtimeCount,
    };
  }

  private get shared(): SuspendedStacks {
    return this.surroundings.process().suspended;
  }

  private poolOf(stack: Stack): SuspendedStacks {
    return stack.number === OWN_STACK || stack.depth > MAX_DEPTH ? this.pinned : this.shared;
  }

  private copyFrom(first: number): Stack {
    const stack = this.current.copy(NO_STACK, first);
    stack.starter = this.current.number;
    stack.isEmitted = false;
    return stack;
  }

  private push(returnLow: number, returnHigh: number, id: FunctionId, flags: number): void {
    this.current.push(returnLow, returnHigh, id, flags);
    if (this.writer !== undefined) this.emitEntry(this.current.top);
  }

  private pop(ending: Ending, keptFlags: number): void {
    const stack = this.current;
    const frame = --stack.depth;
    if (this.writer === undefined) return;
    const flags = stack.flagsOf(frame) & keptFlags;
    if ((flags & Trait.Stub) === 0)
      this.writer.emit(CallEvent.Exit, ending | callFlagsOf(flags), stack.functionOf(frame));
  }

  private emitEntry(frame: number): void {
    const stack = this.current;
    if (stack.has(frame, Trait.Stub)) return;
    const flags = stack.flagsOf(frame);
    const callSize = (flags & FrameFlag.CallSize) >> FrameFlag.CallSizeShift;
    this.writer?.emitEntry(
      callFlagsOf(flags),
      stack.functionOf(frame),
      stack.returnLow(frame),
      stack.returnHigh(frame),
      callSize,
    );
  }

  private overflow(returnLow: number, returnHigh: number, callee: Callee): void {
    this.current.push(returnLow, returnHigh, callee >> Trait.Bits, Trait.Stub);
    this.startStack(callee, 0);
  }

  private giveUpOldest(pool: SuspendedStacks): void {
    const oldest = pool.all().reduce((one, other) => (other.since < one.since ? other : one));
    this.discard(pool.take(oldest, 0), Ending.Open);
  }

  private discard(stack: Stack, ending: Ending): void {
    const { current } = this;
    if (!stack.isEmitted) return;
    this.current = stack;
    this.writer?.emit(CallEvent.Switch, 0, stack.number);
    while (stack.depth > 0) this.leave(ending);
    this.current = current;
    this.writer?.emit(CallEvent.Switch, 0, current.number);
  }
}

function callFlagsOf(flags: number): number {
  return (
    (flags & FrameFlag.Inferred ? CallFlag.Inferred : 0) |
    (flags & UNCONFIRMED ? CallFlag.Unconfirmed : 0) |
    (flags & FrameFlag.Continued ? CallFlag.Continued : 0) |
    (flags & FrameFlag.Interrupt ? CallFlag.Interrupt : 0) |
    (flags & FrameFlag.SystemCall ? CallFlag.SystemCall : 0)
  );
}
