import type { FunctionTable } from "./function-table.js";
import { type SavedStack, Stack } from "./stack.js";

/** The wrong guesses that a switch went to some stack. */
export interface Misses {
  /** How many in a row. */
  readonly count: number;
  /** How many of its innermost frames it took to refute the last. */
  readonly depth: number;
}

export const NO_MISSES: Misses = { count: 0, depth: 0 };

export interface SavedWaiters {
  readonly stack: SavedStack;
  readonly numbers: Int32Array;
  readonly times: Float64Array;
  readonly misses: Misses;
}

/** Copies from `ThreadStacks.keepAside` are seldom needed, and a loop of longjmps makes any number of them. */
const MAX_COPIES = 1024;
const NONE: readonly Waiters[] = [];

/** Suspended stacks that differ only in their numbers, longest waiting first. So 100,000 like goroutines cost little. */
export class Waiters {
  misses = NO_MISSES;
  private numbers: number[] = [];
  /** When each was suspended, counted in suspensions. */
  private times: number[] = [];
  /** Those before it have been taken. Shifting a long array would take too long. */
  private first = 0;

  /** `stack` has the frames of them all. */
  constructor(readonly stack: Stack) {}

  static restore({ stack, numbers, times, misses }: SavedWaiters, code: FunctionTable): Waiters {
    const waiters = new Waiters(Stack.restore(stack, code));
    waiters.numbers = Array.from(numbers);
    waiters.times = Array.from(times);
    waiters.misses = misses;
    return waiters;
  }

  get count(): number {
    return this.numbers.length - this.first;
  }

  /** Since when the first has waited. */
  get since(): number {
    return this.times[this.first];
  }

  /** The rank of a stack among them, or a negative number. */
  rankOf(number: number): number {
    return this.numbers.lastIndexOf(number) - this.first;
  }

  add(number: number, time: number): void {
    const isEarliest = this.count > 0 && time < this.since;
    const at = !isEarliest ? this.numbers.length : this.first > 0 ? --this.first : -1;
    if (at < 0) {
      this.numbers.unshift(number);
      this.times.unshift(time);
    } else {
      this.numbers[at] = number;
      this.times[at] = time;
    }
  }

  /** Returns the number of the one that goes. */
  remove(rank: number): number {
    const number = this.numbers[this.first + rank];
    if (rank === 0) this.first++;
    else this.cut(this.first + rank, 1);
    if (this.first > this.count) {
      this.cut(0, this.first);
      this.first = 0;
    }
    return number;
  }

  save(code: FunctionTable): SavedWaiters {
    const numbers = Int32Array.from(this.numbers).subarray(this.first);
    const times = Float64Array.from(this.times).subarray(this.first);
    return { stack: this.stack.save(code), numbers, times, misses: this.misses };
  }

  private cut(start: number, count: number): void {
    this.numbers.splice(start, count);
    this.times.splice(start, count);
  }
}

/** Stacks that have been left, and that control may come back to. */
export class SuspendedStacks {
  count = 0;
  frameCount = 0;
  /** The same, with those that are alike counted once. */
  distinctCount = 0;
  distinctFrameCount = 0;
  /** Keyed by the low half of the address that they wait for. */
  private readonly byAddress = new Map<number, Waiters[]>();

  constructor(code: FunctionTable, saved: readonly SavedWaiters[] = []) {
    for (const each of saved) {
      const waiters = Waiters.restore(each, code);
      this.list(waiters);
      this.recount(waiters, waiters.count);
    }
  }

  all(): Waiters[] {
    return [...this.byAddress.values()].flat();
  }

  /** Those whose innermost frame returns to an address with this low half. */
  waitingAt(low: number): readonly Waiters[] {
    return this.byAddress.get(low) ?? NONE;
  }

  /** The stack must not be used afterwards. */
  add(stack: Stack, time: number, misses: Misses): void {
    const alike = this.waitingAt(addressOf(stack)).find((waiters) => waiters.stack.isLike(stack));
    if (alike && !stack.isEmitted && alike.count >= MAX_COPIES) return;
    const waiters = alike ?? this.list(new Waiters(stack));
    waiters.add(stack.number, time);
    waiters.misses = misses;
    this.recount(waiters, 1);
  }

  take(waiters: Waiters, rank: number): Stack {
    const number = waiters.remove(rank);
    this.recount(waiters, -1);
    if (waiters.count === 0) this.unlist(waiters);
    const stack = waiters.count === 0 ? waiters.stack : waiters.stack.clone();
    stack.number = number;
    return stack;
  }

  save(code: FunctionTable): SavedWaiters[] {
    return this.all().map((waiters) => waiters.save(code));
  }

  private recount({ stack }: Waiters, change: number): void {
    this.count += change;
    this.frameCount += change * stack.depth;
  }

  private list(waiters: Waiters): Waiters {
    const address = addressOf(waiters.stack);
    const listed = this.byAddress.get(address);
    if (listed) listed.push(waiters);
    else this.byAddress.set(address, [waiters]);
    this.distinctCount++;
    this.distinctFrameCount += waiters.stack.depth;
    return waiters;
  }

  private unlist(waiters: Waiters): void {
    const address = addressOf(waiters.stack);
    const listed = this.byAddress.get(address) ?? [];
    listed.splice(listed.indexOf(waiters), 1);
    if (listed.length === 0) this.byAddress.delete(address);
    this.distinctCount--;
    this.distinctFrameCount -= waiters.stack.depth;
  }
}

function addressOf(stack: Stack): number {
  return stack.returnLow(stack.top);
}
