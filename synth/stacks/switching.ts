// Branches do not tell which of several like stacks a thread resumes, so a switch borrows the likeliest. The loan is a
// copy of that stack as it was then, by which it is put back if a return refutes the guess: a miss. A stack's home is the
// thread that ran it last, and a crossing is an address at which stacks have been seen to move to another thread.

import type { Site } from "../../decoder/code/sites.js";
import { Ending } from "../calls/call-event-kinds.js";
import type { FunctionTable } from "./function-table.js";
import { FrameFlag, Trait } from "./layout.js";
import type { Loan } from "./process-stacks.js";
import { ANY_THREAD, NO_STACK, Stack } from "./stack.js";
import { type Misses, NO_MISSES, type Waiters } from "./suspended-stacks.js";
import type { ThreadStacks } from "./thread-stacks.js";

/** A stack that was wrongly guessed this often in a row has probably been abandoned. */
const MAX_MISSES = 2;
/** Copying a deeper stack at each switch would cost too much. A wrong guess at one is corrected less often. */
const MAX_LOAN_DEPTH = 256;

/** Finds a frame in a suspended stack, or gives -1. */
type FrameSearch = (stack: Stack) => number;

/** Chooses the suspended stack on which a thread goes on, and corrects the choice when a return contradicts it. */
export class Switching {
  constructor(
    private readonly code: FunctionTable,
    private readonly stacks: ThreadStacks,
  ) {}

  isWaitedAt(site: Site): boolean {
    return this.waitersAt(site).length > 0;
  }

  /** Of several stacks that wait at a site, a coroutine yields to its starter, and peers take turns. */
  resumeAt(site: Site): boolean {
    const { stacks } = this;
    const { current } = stacks;
    const waiting = this.waitersAt(site);
    if (waiting.length === 0) return false;
    const yields = current.starter !== NO_STACK && !this.returnsTo(current, current.top, site);
    const starters = yields ? waiting.find((waiters) => waiters.rankOf(current.starter) >= 0) : undefined;
    const chosen = starters ?? this.likeliest(waiting);
    const isGuess = waiting.length > 1 || chosen.count > 1;
    stacks.switchTo(this.borrow(chosen, starters?.rankOf(current.starter)), isGuess);
    stacks.confirmReturn();
    return true;
  }

  /** Goes on in a frame of a suspended stack, and unwinds those above it. `leave` runs first, if there is such a frame. */
  unwindSuspended(search: FrameSearch, leave?: () => void): boolean {
    const { stacks } = this;
    const fitting = this.fitting(stacks.suspended(), search);
    if (fitting.length === 0) return false;
    const chosen = this.likeliest(fitting);
    const isGuess = fitting.length > 1 || chosen.count > 1;
    leave?.();
    stacks.switchTo(this.borrow(chosen), isGuess);
    stacks.unwindTo(search(stacks.current) + 1);
    return true;
  }

  /**
   * A return to `site` shows that the last switch went to another stack than was thought. That one had the same innermost
   * frames, which have returned on the wrong stack and are given back to it.
   */
  correct(site: Site): boolean {
    const { stacks } = this;
    const { current } = stacks;
    const id = current.functionOf(current.top);
    const returns = (other: Stack, frame: number): boolean =>
      this.returnsTo(other, frame, site) && other.functionOf(frame) === id;
    const anywhere: FrameSearch = (other) => other.findLast((frame) => returns(other, frame));
    const loan = this.loanOfTop();
    if (!loan) return this.exchange(stacks.suspended(), anywhere, undefined);
    const returned = loan.stack.top - current.top;
    const exactly: FrameSearch = (other) =>
      returns(other, other.top - returned) && other.endsLike(loan.stack, returned) ? other.top - returned : -1;
    return (
      this.exchange(stacks.waitingAt(loan.stack.returnLow(loan.stack.top)), exactly, loan) ||
      this.claim(exactly, loan) ||
      this.exchange(stacks.suspended(), anywhere, loan) ||
      this.startUnknown(site, loan)
    );
  }

  /** Whether the current stack has never been suspended. */
  get isOnNewStack(): boolean {
    const { current } = this.stacks;
    return current.has(0, FrameFlag.Fiber) && this.loans.get(this.thread)?.stack.number !== current.number;
  }

  /** Goes on in the right stack, if that is a suspended one. */
  private exchange(candidates: readonly Waiters[], search: FrameSearch, loan: Loan | undefined): boolean {
    const { stacks } = this;
    const fitting = this.fitting(candidates, search);
    if (fitting.length === 0) return false;
    const other = this.borrow(this.likeliest(fitting));
    const returning = search(other);
    this.putBack(other, returning + 1, other, loan);
    other.markAll(FrameFlag.Guessed);
    while (other.top > returning) stacks.leave(Ending.Returned);
    stacks.confirmReturn();
    return true;
  }

  /** The right stack may be one that another thread is wrongly thought to run, and has yet to give back. */
  private claim(search: FrameSearch, loan: Loan): boolean {
    const { stacks } = this;
    const rival = [...this.loans.values()].find((each) => each !== loan && !each.isClaimed && search(each.stack) >= 0);
    if (!rival) return false;
    rival.isClaimed = true;
    const other = this.standInFor(loan);
    stacks.reenter(rival.stack, 0);
    other.markAll(FrameFlag.Guessed);
    this.lend(other, rival.since, NO_MISSES);
    while (other.top >= search(rival.stack)) stacks.leave(Ending.Returned);
    return true;
  }

  /** The right stack was suspended before the trace began, or has been given up. */
  private startUnknown(site: Site, loan: Loan): boolean {
    const { current } = this.stacks;
    if (current.top === 0 || current.has(current.top, Trait.LoadsStack)) return false;
    this.standInFor(loan);
    this.loans.delete(this.thread);
    this.stacks.enter(0, 0, this.code.calleeAt(site), FrameFlag.Inferred | FrameFlag.Fiber);
    return true;
  }

  /** Puts the current stack back, and goes on in an empty one. */
  private standInFor(loan: Loan): Stack {
    const other = new Stack(NO_STACK);
    other.starter = this.stacks.current.starter;
    this.putBack(loan.stack, this.stacks.current.depth, other, loan);
    return other;
  }

  /** Gives the current stack the frames of `source` from `first` on, and suspends it as if it had never been resumed. */
  private putBack(source: Stack, first: number, next: Stack, loan: Loan | undefined): void {
    const { stacks } = this;
    const { current } = stacks;
    if (loan && loan.stack.starter !== current.starter) {
      // A runtime has noted who resumed it, and that holds for the right stack.
      next.starter = current.starter;
      current.starter = loan.stack.starter;
    }
    const misses = { count: (loan?.misses.count ?? 0) + 1, depth: source.depth - first + 1 };
    if (loan?.isClaimed) while (current.depth > 0) stacks.leave(Ending.Open);
    else stacks.reenter(source, first);
    stacks.switchTo(next, false, loan?.since ?? 0, misses);
  }

  private borrow(waiters: Waiters, rank?: number): Stack {
    const { since, misses } = waiters;
    const stack = this.stacks.take(waiters, rank);
    if (!this.isNear(stack)) this.stacks.surroundings.process().crossings.add(stack.returnLow(stack.top));
    if (stack.number === NO_STACK) stack.number = this.stacks.surroundings.newNumber();
    this.lend(stack, since, misses);
    return stack;
  }

  private lend(stack: Stack, since: number, misses: Misses): void {
    if (stack.depth > MAX_LOAN_DEPTH) this.loans.delete(this.thread);
    else this.loans.set(this.thread, { stack: stack.clone(), since, misses, isClaimed: false });
  }

  /** The loan of the current stack, if its innermost frame dates from then. */
  private loanOfTop(): Loan | undefined {
    const { current } = this.stacks;
    const { top } = current;
    const loan = this.loans.get(this.thread);
    if (loan?.stack.number !== current.number || top >= loan.stack.top) return undefined;
    return loan.stack.returnsTo(top, current.returnLow(top), current.returnHigh(top)) ? loan : undefined;
  }

  private waitersAt(site: Site): Waiters[] {
    const waiting = this.stacks.waitingAt(this.code.sites.low[site]);
    return this.fitting(waiting, (stack) => (this.returnsTo(stack, stack.top, site) ? stack.top : -1));
  }

  /**
   * The candidates in which `search` finds a frame. A copy that another thread made with `keepAside` is most likely no
   * stack at all, so it counts only if the current function loads the stack pointer.
   */
  private fitting(candidates: readonly Waiters[], search: FrameSearch): Waiters[] {
    const { current } = this.stacks;
    const switches = current.depth > 0 && current.has(current.top, Trait.LoadsStack);
    return candidates.filter(({ stack }) => (switches || stack.isEmitted || this.isNear(stack)) && search(stack) >= 0);
  }

  /**
   * One that this thread ran last, and of those the one that has waited longest. Stacks that seem abandoned are passed
   * over, but not for one that the same returns would have refuted.
   */
  private likeliest(candidates: readonly Waiters[]): Waiters {
    const distance = ({ stack }: Waiters): number => (this.isNear(stack) ? 0 : 1);
    const likelier = (one: Waiters, other: Waiters): Waiters =>
      (distance(other) - distance(one) || other.since - one.since) < 0 ? other : one;
    const live = candidates.filter(({ misses }) => misses.count < MAX_MISSES);
    if (live.length === 0) return candidates.reduce(likelier);
    const best = live.reduce(likelier);
    return candidates.filter(({ stack, misses }) => stack.endsLike(best.stack, misses.depth)).reduce(likelier, best);
  }

  /** Whether this thread is as likely to resume a stack as any other. Most fibers stay on one thread, but not all. */
  private isNear(stack: Stack): boolean {
    if (stack.home === ANY_THREAD || stack.home === this.thread) return true;
    return this.stacks.surroundings.process().crossings.has(stack.returnLow(stack.top));
  }

  private returnsTo(stack: Stack, frame: number, site: Site): boolean {
    const { low, high } = this.code.sites;
    return frame > 0 && stack.returnsTo(frame, low[site], high[site]);
  }

  private get thread(): number {
    return this.stacks.surroundings.thread();
  }

  private get loans(): Map<number, Loan> {
    return this.stacks.surroundings.process().loans;
  }
}
