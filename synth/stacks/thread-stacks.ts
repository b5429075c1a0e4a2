import { CallEvent, CallFlag, Ending } from "../calls/call-event-kinds.js";
import type { CallEventWriter } from "./call-event-writer.js";
import type { Callee, FunctionId, FunctionTable } from "./function-table.js";
import { FrameFlag, Trait } from "./layout.js";
import { checkpointFlag, MAX_DEPTH, type SavedStack, Stack } from "./stack.js";
import { SuspendedStacks } from "./suspended-stacks.js";

export interface SavedStacks {
  readonly current: SavedStack;
  readonly suspended: readonly SavedStack[];
  readonly freeNumbers: readonly number[];
  readonly numberCount: number;
}

const UNCONFIRMED = FrameFlag.Guessed | FrameFlag.AcrossGap;

/**
 * The stacks of one thread. Every change to them is made here, and emitted as call events. A stub's frame gets none.
 */
export class ThreadStacks {
  current = new Stack(0);
  readonly suspended = new SuspendedStacks();
  private freeNumbers: number[] = [];
  private numberCount = 1;

  constructor(
    private readonly code: FunctionTable,
    private readonly writer: CallEventWriter | undefined,
    saved: SavedStacks | undefined,
  ) {
    if (!saved) return;
    this.current = Stack.restore(saved.current, code);
    for (const stack of saved.suspended) this.suspended.add(Stack.restore(stack, code));
    this.freeNumbers = [...saved.freeNumbers];
    this.numberCount = saved.numberCount;
  }

  enter(returnLow: number, returnHigh: number, callee: Callee, flags: number): void {
    const stack = this.current;
    if (stack.depth >= MAX_DEPTH) return this.overflow(returnLow, returnHigh, callee);
    if (callee & Trait.Checkpoints && stack.depth > 0) stack.mark(stack.top, checkpointFlag(returnLow));
    this.push(returnLow, returnHigh, callee >> Trait.Bits, (callee & Trait.Mask) | flags);
  }

  /** Enters calls again whose exits have been emitted, or that another stack had. */
  reenter(source: Stack, first: number): void {
    for (let frame = first; frame < source.depth && this.current.depth < MAX_DEPTH; frame++) {
      const flags = source.flagsOf(frame) | FrameFlag.Inferred;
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

  /** Suspends the current stack, unless nothing can come back to it. */
  switchTo(target: Stack, isGuess: boolean): void {
    const left = this.current;
    const isOver = left.depth === 0 || (left.has(0, FrameFlag.Finished) && !left.has(left.top, Trait.Switches));
    this.suspended.remove(target);
    left.misses = 0;
    if (isOver) {
      this.unwindTo(0);
      this.freeNumbers.push(left.number);
    } else this.suspend(left);
    if (isGuess) target.markAll(FrameFlag.Guessed);
    this.current = target;
    this.writer?.emit(CallEvent.Switch, isGuess ? CallFlag.Unconfirmed : 0, target.number);
    this.emitOpenFrames();
  }

  startStack(callee: Callee, flags: number): void {
    const stack = new Stack(this.takeNumber());
    stack.starter = this.current.number;
    this.switchTo(stack, false);
    this.enter(0, 0, callee, flags | FrameFlag.Fiber);
  }

  /** Keeps a copy of the frames from `first` on, in case they turn out to be a stack of their own. */
  keepAside(first: number): void {
    const stack = this.current.copy(this.takeNumber(), first);
    stack.starter = this.current.number;
    stack.isEmitted = false;
    this.suspend(stack);
  }

  /** Emits entries for the current stack's frames, if they were inherited or kept aside. */
  emitOpenFrames(): void {
    const stack = this.current;
    if (stack.isEmitted) return;
    stack.isEmitted = true;
    stack.markAll(FrameFlag.Inferred);
    for (let frame = 0; frame < stack.depth; frame++) this.emitEntry(frame);
  }

  /** For an exec. */
  clear(): void {
    for (const stack of this.suspended.all()) this.discard(stack, Ending.Unwound);
    this.unwindTo(0);
  }

  save(): SavedStacks {
    return {
      current: this.current.save(this.code),
      suspended: Array.from(this.suspended.all(), (stack) => stack.save(this.code)),
      freeNumbers: [...this.freeNumbers],
      numberCount: this.numberCount,
    };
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
    const callFlags = callFlagsOf(stack.flagsOf(frame));
    this.writer?.emitEntry(callFlags, stack.functionOf(frame), stack.returnLow(frame), stack.returnHigh(frame));
  }

  private overflow(returnLow: number, returnHigh: number, callee: Callee): void {
    this.current.push(returnLow, returnHigh, callee >> Trait.Bits, Trait.Stub);
    this.startStack(callee, 0);
  }

  private suspend(stack: Stack): void {
    this.suspended.add(stack);
    if (!this.suspended.isOverfull) return;
    for (const oldest of this.suspended.all()) {
      this.discard(oldest, Ending.Open);
      if (!this.suspended.isOverfull) break;
    }
  }

  private discard(stack: Stack, ending: Ending): void {
    const { current } = this;
    this.suspended.remove(stack);
    this.freeNumbers.push(stack.number);
    if (!stack.isEmitted) return;
    this.current = stack;
    this.writer?.emit(CallEvent.Switch, 0, stack.number);
    while (stack.depth > 0) this.leave(ending);
    this.current = current;
    this.writer?.emit(CallEvent.Switch, 0, current.number);
  }

  private takeNumber(): number {
    return this.freeNumbers.pop() ?? this.numberCount++;
  }
}

/** The stacks that a forked process starts with. It has no call events yet, and they start on stack 0. */
export function inheritedStacks({ current, suspended, ...numbers }: SavedStacks): SavedStacks {
  const swap = (number: number): number => (number === current.number ? 0 : number === 0 ? current.number : number);
  const inherit = (stack: SavedStack): SavedStack => ({
    ...stack,
    number: swap(stack.number),
    starter: swap(stack.starter),
    isEmitted: false,
  });
  return {
    ...numbers,
    current: inherit(current),
    suspended: suspended.map(inherit),
    freeNumbers: numbers.freeNumbers.map(swap),
  };
}

function callFlagsOf(flags: number): number {
  return (flags & FrameFlag.Inferred ? CallFlag.Inferred : 0) | (flags & UNCONFIRMED ? CallFlag.Unconfirmed : 0);
}
