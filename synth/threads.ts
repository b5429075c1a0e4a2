import type { BlockTable } from "../decoder/blocks.js";
import type { Site } from "../decoder/sites.js";
import { CallStack } from "./call-stack.js";
import { Carried, type Carry, type Changes } from "./carry.js";
import { LastBranches } from "./last-branches.js";
import type { SampleBatch, ThreadContext } from "./sample-batch.js";

/** What is remembered of a thread's past, as far as the options need it. */
export interface ThreadPast {
  readonly stack: CallStack | undefined;
  readonly branches: LastBranches | undefined;
}

interface SavedPast {
  readonly stack: number[] | undefined;
  readonly branches: Int32Array | undefined;
}

/** The past of every thread, which follows it from processor to processor and from window to window. */
export class Threads {
  private readonly pasts: Carried<ThreadPast, SavedPast>;

  constructor(
    carry: Carry,
    private readonly blocks: BlockTable,
    private readonly callchainDepth: number,
    private readonly lastBranchDepth: number,
  ) {
    this.pasts = new Carried(carry, "thread", {
      thaw: (saved) => this.thaw(saved),
      freeze: ({ stack, branches }) => ({ stack: stack?.save(), branches: branches?.save() }),
    });
  }

  of({ tid, cpu }: ThreadContext): ThreadPast {
    // Each processor has its own idle task, though all have id 0.
    return this.pasts.get(tid > 0 ? tid : 2 * (-1 - Math.max(cpu, -1)) + tid - 2);
  }

  /** A new process starts with a copy of its parent's stack. A new thread starts with none. */
  fork(parentTid: number, tid: number, isProcess: boolean): void {
    const stack = isProcess ? this.pasts.get(parentTid).stack?.save() : undefined;
    this.pasts.set(tid, this.thaw({ stack, branches: undefined }));
  }

  /** For an exec or an exit. */
  forget(tid: number): void {
    this.pasts.set(tid, undefined);
  }

  addStacks(batch: SampleBatch, sample: number, context: ThreadContext, ip: Site): void {
    const { stack, branches } = this.of(context);
    if (stack) {
      batch.callchains.begin(sample);
      batch.callchains.push(ip);
      stack.copyTo(batch.callchains, context.space, this.callchainDepth - 1);
    }
    if (branches) {
      batch.lastBranches.begin(sample);
      branches.copyTo(batch.lastBranches, context.space);
    }
  }

  saveTo(changes: Changes): void {
    this.pasts.saveTo(changes);
  }

  private thaw(saved: SavedPast | undefined): ThreadPast {
    const { blocks, lastBranchDepth } = this;
    return {
      stack: this.callchainDepth > 0 ? new CallStack(blocks, saved?.stack) : undefined,
      branches: lastBranchDepth > 0 ? new LastBranches(blocks.sites, lastBranchDepth, saved?.branches) : undefined,
    };
  }
}
