import type { FunctionTable } from "./function-table.js";
import { type SavedStack, Stack } from "./stack.js";
import { type Misses, type SavedWaiters, SuspendedStacks } from "./suspended-stacks.js";

const MAX_STACKS = 1 << 17;
const MAX_FRAMES = 1 << 20;
/** These pass from each window to the next, and some searches visit them all. */
const MAX_DISTINCT_STACKS = 1 << 12;
const MAX_DISTINCT_FRAMES = 1 << 18;

/** The stack that a thread last resumed, as it was then. It may prove to have been the wrong one. */
export interface Loan<Frames = Stack> {
  readonly stack: Frames;
  readonly since: number;
  readonly misses: Misses;
  /** Another thread has turned out to run it. */
  isClaimed: boolean;
}

export interface SavedProcess {
  readonly suspended: readonly SavedWaiters[];
  readonly loans: readonly (readonly [number, Loan<SavedStack>])[];
  readonly threads: readonly number[];
  readonly crossings: readonly number[];
  readonly clock: number;
  readonly hasLeader: boolean;
}

/** What the threads of a process share: the stacks that any of them may resume. Threads are named by `threadKey`. */
export class ProcessStacks {
  readonly suspended: SuspendedStacks;
  readonly loans = new Map<number, Loan>();
  /** Those that have suspended a stack, and have not ended. */
  readonly threads: Set<number>;
  /** The low halves of the addresses at which a stack has waited for one thread, and been resumed by another. */
  readonly crossings: Set<number>;
  /** Counts suspensions. */
  clock: number;
  private hasLeader: boolean;

  constructor(
    private readonly code: FunctionTable,
    saved?: Partial<SavedProcess>,
  ) {
    this.suspended = new SuspendedStacks(code, saved?.suspended);
    for (const [thread, loan] of saved?.loans ?? [])
      this.loans.set(thread, { ...loan, stack: Stack.restore(loan.stack, code) });
    this.threads = new Set(saved?.threads);
    this.crossings = new Set(saved?.crossings);
    this.clock = saved?.clock ?? 0;
    this.hasLeader = saved?.hasLeader ?? true;
  }

  get isOverfull(): boolean {
    const { count, frameCount, distinctCount, distinctFrameCount } = this.suspended;
    if (count > MAX_STACKS || frameCount > MAX_FRAMES) return true;
    return distinctCount > MAX_DISTINCT_STACKS || distinctFrameCount > MAX_DISTINCT_FRAMES;
  }

  /** Notes the end of a thread, and returns whether that was the end of the process. */
  outlive(thread: number, isLeader: boolean): boolean {
    this.threads.delete(thread);
    this.loans.delete(thread);
    if (isLeader) this.hasLeader = false;
    return !this.hasLeader && this.threads.size === 0;
  }

  /** Undefined if there is nothing to remember, as in most processes. */
  save(): SavedProcess | undefined {
    const { code, suspended, threads, crossings, clock, hasLeader } = this;
    if (clock === 0) return undefined;
    const loans = Array.from(
      this.loans,
      ([thread, loan]) => [thread, { ...loan, stack: loan.stack.save(code) }] as const,
    );
    return {
      suspended: suspended.save(code),
      loans,
      threads: [...threads],
      crossings: [...crossings],
      clock,
      hasLeader,
    };
  }
}
