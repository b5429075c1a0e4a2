import { Doubt, Ending, Step } from "../calls/step-kinds.js";
import type { Callee, CodeFacts, FunctionId } from "./code-facts.js";
import { checkpointFlag, Frames, MAX_DEPTH, type SavedFrames } from "./frames.js";
import { FrameFlag, Trait } from "./layout.js";
import type { Narrator } from "./narrator.js";
import { SuspendedStacks } from "./suspended-stacks.js";

export interface SavedStacks {
  readonly current: SavedFrames;
  readonly suspended: readonly SavedFrames[];
  readonly freeNumbers: readonly number[];
  readonly numberCount: number;
}

const UNCONFIRMED = FrameFlag.Guessed | FrameFlag.AcrossGap;

/** The stacks of one thread. Every change to them is made here, and told as steps. A stub's frame is never told. */
export class ThreadStacks {
  current = new Frames(0);
  readonly suspended = new SuspendedStacks();
  private freeNumbers: number[] = [];
  private numberCount = 1;

  constructor(
    private readonly code: CodeFacts,
    private readonly narrator: Narrator | undefined,
    saved: SavedStacks | undefined,
  ) {
    if (!saved) return;
    this.current = Frames.restore(saved.current, code);
    for (const frames of saved.suspended) this.suspended.add(Frames.restore(frames, code));
    this.freeNumbers = [...saved.freeNumbers];
    this.numberCount = saved.numberCount;
  }

  enter(returnLow: number, returnHigh: number, callee: Callee, flags: number): void {
    const frames = this.current;
    if (frames.depth >= MAX_DEPTH) return this.overflow(returnLow, returnHigh, callee);
    if (callee & Trait.Checkpoints && frames.depth > 0) frames.mark(frames.top, checkpointFlag(returnLow));
    this.push(returnLow, returnHigh, callee >> Trait.Bits, (callee & Trait.Mask) | flags);
  }

  /** Enters calls again that have been told to end, or that another stack had. */
  reenter(source: Frames, first: number): void {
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
    const frames = this.current;
    while (frames.depth > depth) this.leave(frames.has(frames.top, FrameFlag.AcrossGap) ? Ending.Gap : Ending.Unwound);
  }

  /** Ends the innermost call, and gives its frame to another function. */
  replace(ending: Ending, callee: Callee, flags: number): void {
    const frames = this.current;
    const { top } = frames;
    const origin = frames.flagsOf(top) & FrameFlag.Origin;
    this.leave(ending);
    this.enter(frames.returnLow(top), frames.returnHigh(top), callee, origin | flags);
  }

  /** Suspends the current stack, unless nothing can come back to it. */
  switchTo(target: Frames, isGuess: boolean): void {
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
    this.narrator?.tell(Step.Switch, isGuess ? Doubt.Unconfirmed : 0, target.number);
    this.announce();
  }

  startStack(callee: Callee, flags: number): void {
    const frames = new Frames(this.takeNumber());
    frames.starter = this.current.number;
    this.switchTo(frames, false);
    this.enter(0, 0, callee, flags | FrameFlag.Fiber);
  }

  /** Keeps a copy of the frames from `first` on, in case they turn out to be a stack of their own. */
  keepAside(first: number): void {
    const frames = this.current.copy(this.takeNumber(), first);
    frames.starter = this.current.number;
    frames.isAnnounced = false;
    this.suspend(frames);
  }

  /** Tells of the current stack's frames, if they were inherited or kept aside. */
  announce(): void {
    const frames = this.current;
    if (frames.isAnnounced) return;
    frames.isAnnounced = true;
    frames.markAll(FrameFlag.Inferred);
    for (let frame = 0; frame < frames.depth; frame++) this.tellEntry(frame);
  }

  /** For an exec. */
  clear(): void {
    for (const frames of this.suspended.all()) this.discard(frames, Ending.Unwound);
    this.unwindTo(0);
  }

  save(): SavedStacks {
    return {
      current: this.current.save(this.code),
      suspended: Array.from(this.suspended.all(), (frames) => frames.save(this.code)),
      freeNumbers: [...this.freeNumbers],
      numberCount: this.numberCount,
    };
  }

  private push(returnLow: number, returnHigh: number, id: FunctionId, flags: number): void {
    this.current.push(returnLow, returnHigh, id, flags);
    if (this.narrator !== undefined) this.tellEntry(this.current.top);
  }

  private pop(ending: Ending, keptFlags: number): void {
    const frames = this.current;
    const frame = --frames.depth;
    if (this.narrator === undefined) return;
    const flags = frames.flagsOf(frame) & keptFlags;
    if ((flags & Trait.Stub) === 0) this.narrator.tell(Step.Exit, ending | doubtsOf(flags), frames.functionOf(frame));
  }

  private tellEntry(frame: number): void {
    const frames = this.current;
    if (frames.has(frame, Trait.Stub)) return;
    const doubts = doubtsOf(frames.flagsOf(frame));
    this.narrator?.tellEntry(doubts, frames.functionOf(frame), frames.returnLow(frame), frames.returnHigh(frame));
  }

  private overflow(returnLow: number, returnHigh: number, callee: Callee): void {
    this.current.push(returnLow, returnHigh, callee >> Trait.Bits, Trait.Stub);
    this.startStack(callee, 0);
  }

  private suspend(frames: Frames): void {
    this.suspended.add(frames);
    if (!this.suspended.isOverfull) return;
    for (const oldest of this.suspended.all()) {
      this.discard(oldest, Ending.Open);
      if (!this.suspended.isOverfull) break;
    }
  }

  private discard(frames: Frames, ending: Ending): void {
    const { current } = this;
    this.suspended.remove(frames);
    this.freeNumbers.push(frames.number);
    if (!frames.isAnnounced) return;
    this.current = frames;
    this.narrator?.tell(Step.Switch, 0, frames.number);
    while (frames.depth > 0) this.leave(ending);
    this.current = current;
    this.narrator?.tell(Step.Switch, 0, current.number);
  }

  private takeNumber(): number {
    return this.freeNumbers.pop() ?? this.numberCount++;
  }
}

/** The stacks that a forked process starts with. Its steps have told nothing yet, and start on stack 0. */
export function inheritedStacks({ current, suspended, ...numbers }: SavedStacks): SavedStacks {
  const swap = (number: number): number => (number === current.number ? 0 : number === 0 ? current.number : number);
  const inherit = (frames: SavedFrames): SavedFrames => ({
    ...frames,
    number: swap(frames.number),
    starter: swap(frames.starter),
    isAnnounced: false,
  });
  return {
    ...numbers,
    current: inherit(current),
    suspended: suspended.map(inherit),
    freeNumbers: numbers.freeNumbers.map(swap),
  };
}

function doubtsOf(flags: number): number {
  return (flags & FrameFlag.Inferred ? Doubt.Inferred : 0) | (flags & UNCONFIRMED ? Doubt.Unconfirmed : 0);
}
