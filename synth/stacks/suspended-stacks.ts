import type { Stack } from "./stack.js";

const MAX_STACKS = 4096;
const MAX_FRAMES = 1 << 18;

const NONE: ReadonlySet<Stack> = new Set();

/** The stacks that a thread has left and may come back to, longest waiting first. */
export class SuspendedStacks {
  private readonly byNumber = new Map<number, Stack>();
  /** Keyed by the low half of the address that they wait for. */
  private readonly byAddress = new Map<number, Set<Stack>>();
  private frameCount = 0;

  get isOverfull(): boolean {
    return this.byNumber.size > MAX_STACKS || this.frameCount > MAX_FRAMES;
  }

  all(): IterableIterator<Stack> {
    return this.byNumber.values();
  }

  numbered(number: number): Stack | undefined {
    return this.byNumber.get(number);
  }

  /** Those whose innermost frame returns to an address with this low half. */
  waitingAt(low: number): ReadonlySet<Stack> {
    return this.byAddress.get(low) ?? NONE;
  }

  add(stack: Stack): void {
    const low = stack.returnLow(stack.top);
    this.byNumber.set(stack.number, stack);
    this.byAddress.set(low, (this.byAddress.get(low) ?? new Set<Stack>()).add(stack));
    this.frameCount += stack.depth;
  }

  /** Makes a stack the one that has waited longest. */
  putFirst(first: Stack): void {
    if (!this.byNumber.has(first.number)) return;
    const others = [...this.all()].filter((stack) => stack !== first);
    this.byNumber.clear();
    this.byAddress.clear();
    this.frameCount = 0;
    for (const stack of [first, ...others]) this.add(stack);
  }

  remove(stack: Stack): void {
    if (!this.byNumber.delete(stack.number)) return;
    const low = stack.returnLow(stack.top);
    const waiting = this.byAddress.get(low);
    waiting?.delete(stack);
    if (waiting?.size === 0) this.byAddress.delete(low);
    this.frameCount -= stack.depth;
  }
}
