import type { Frames } from "./frames.js";

const MAX_STACKS = 4096;
const MAX_FRAMES = 1 << 18;

const NONE: ReadonlySet<Frames> = new Set();

/** The stacks that a thread has left and may come back to, longest waiting first. */
export class SuspendedStacks {
  private readonly byNumber = new Map<number, Frames>();
  /** Keyed by the low half of the address that they wait for. */
  private readonly byAddress = new Map<number, Set<Frames>>();
  private frameCount = 0;

  get isOverfull(): boolean {
    return this.byNumber.size > MAX_STACKS || this.frameCount > MAX_FRAMES;
  }

  all(): IterableIterator<Frames> {
    return this.byNumber.values();
  }

  numbered(number: number): Frames | undefined {
    return this.byNumber.get(number);
  }

  /** Those whose innermost frame returns to an address with this low half. */
  waitingAt(low: number): ReadonlySet<Frames> {
    return this.byAddress.get(low) ?? NONE;
  }

  add(frames: Frames): void {
    const low = frames.returnLow(frames.top);
    this.byNumber.set(frames.number, frames);
    this.byAddress.set(low, (this.byAddress.get(low) ?? new Set<Frames>()).add(frames));
    this.frameCount += frames.depth;
  }

  /** Makes a stack the one that has waited longest. */
  putFirst(first: Frames): void {
    if (!this.byNumber.has(first.number)) return;
    const others = [...this.all()].filter((frames) => frames !== first);
    this.byNumber.clear();
    this.byAddress.clear();
    this.frameCount = 0;
    for (const frames of [first, ...others]) this.add(frames);
  }

  remove(frames: Frames): void {
    if (!this.byNumber.delete(frames.number)) return;
    const low = frames.returnLow(frames.top);
    const waiting = this.byAddress.get(low);
    waiting?.delete(frames);
    if (waiting?.size === 0) this.byAddress.delete(low);
    this.frameCount -= frames.depth;
  }
}
