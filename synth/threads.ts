import type { BlockTable } from "../decoder/blocks.js";
import type { Site } from "../decoder/sites.js";
import { Carried, type Carry, type Changes } from "./carry.js";
import type { ItraceOptions } from "./itrace-options.js";
import { LastBranches } from "./last-branches.js";
import type { SampleBatch, ThreadContext } from "./sample-batch.js";
import type { CodeFacts } from "./stacks/code-facts.js";
import type { PlainBranches } from "./stacks/fast-path/plain-branches.js";
import { inheritedInterruptions } from "./stacks/interruptions.js";
import { Narrator, type SavedNarrator } from "./stacks/narrator.js";
import { type SavedEngine, StackEngine } from "./stacks/stack-engine.js";
import { type StepOwner, threadKey } from "./stacks/step-log.js";
import { inheritedStacks } from "./stacks/thread-stacks.js";
import type { Timebase } from "./timebase.js";

export interface ThreadSettings {
  readonly options: ItraceOptions;
  /** Undefined for a timeless trace. */
  readonly timebase: Timebase | undefined;
  readonly blocks: BlockTable;
  readonly facts: CodeFacts;
  readonly plainBranches: PlainBranches | undefined;
  /** Whether batches get steps. This needs `options.depths`. */
  readonly tellsSteps: boolean;
}

/** What is remembered of a thread's past, as far as the options need it. */
export interface ThreadPast {
  readonly stack: StackEngine | undefined;
  readonly branches: LastBranches | undefined;
  /** Who it was when it last ran. */
  owner: StepOwner | undefined;
}

interface SavedPast {
  readonly stack?: SavedEngine;
  readonly narrator?: SavedNarrator;
  readonly branches?: Int32Array;
  readonly owner?: StepOwner;
}

/** The branches that a traced kernel may take between a sample's interrupt and the time that it gives the sample. */
const SAMPLING_BRANCHES = 1024;

export function keepsStacks(options: ItraceOptions): boolean {
  return options.callchainDepth > 0 || options.addedCallchainDepth > 0 || options.depths;
}

export function keepsBranches(options: ItraceOptions): boolean {
  return options.lastBranchDepth > 0 || options.addedLastBranchDepth > 0;
}

export function ownerOf({ pid, tid, cpu, comm }: StepOwner): StepOwner {
  return { pid, tid, cpu, comm };
}

/** The past of every thread, which follows it from processor to processor and from window to window. */
export class Threads {
  private readonly pasts: Carried<ThreadPast, SavedPast>;

  constructor(
    carry: Carry,
    private readonly settings: ThreadSettings,
  ) {
    this.pasts = new Carried(carry, "thread", {
      thaw: (saved) => this.thaw(saved ?? {}),
      freeze: ({ stack, branches, owner }) => ({
        stack: stack?.save(),
        narrator: stack?.narrator?.save(),
        branches: branches?.save(),
        owner: owner && ownerOf(owner),
      }),
    });
  }

  find(owner: StepOwner): ThreadPast {
    return this.pasts.get(threadKey(owner));
  }

  /** For a thread that runs now. */
  of(owner: StepOwner): ThreadPast {
    const past = this.find(owner);
    past.owner = owner;
    return past;
  }

  /** A new process starts with a copy of its parent's stacks. A new thread starts with none. */
  fork(parentTid: number, tid: number, isProcess: boolean): void {
    const parent = isProcess ? this.pasts.get(parentTid).stack?.save() : undefined;
    const stack = parent && {
      stacks: inheritedStacks(parent.stacks),
      interruptions: inheritedInterruptions(parent.interruptions),
    };
    this.pasts.set(tid, this.thaw({ stack }));
  }

  exec(tid: number): void {
    const { stack, branches } = this.pasts.get(tid);
    stack?.interruptions.exec();
    branches?.clear();
  }

  exit(tid: number, batch: SampleBatch): void {
    const { stack, owner } = this.pasts.get(tid);
    if (stack?.narrator && owner) {
      stack.narrator.beginTurn(batch.steps, owner, 0);
      stack.interruptions.end();
      stack.narrator.endTurn(0);
    }
    this.pasts.set(tid, undefined);
  }

  /** For g and l. */
  addStacks(batch: SampleBatch, sample: number, context: ThreadContext, ip: Site): void {
    const { callchainDepth, lastBranchDepth } = this.settings.options;
    const { stack, branches } = this.of(context);
    if (callchainDepth > 0) {
      batch.callchains.begin(sample);
      batch.callchains.push(ip);
      stack?.addCallers(batch.callchains, context.space, callchainDepth - 1);
    }
    if (lastBranchDepth > 0) {
      batch.lastBranches.begin(sample);
      branches?.copyTo(batch.lastBranches, context.space, lastBranchDepth, 0);
    }
  }

  /** For G and L. The sample is the batch's last, and is of the input. */
  addRecordedStacks(batch: SampleBatch, sample: number, wanted: { callchain: boolean; lastBranches: boolean }): void {
    const { addedCallchainDepth, addedLastBranchDepth } = this.settings.options;
    const context = batch.contexts[batch.context[sample]];
    const ip = batch.ip[sample];
    const { stack, branches } = this.of(context);
    if (wanted.callchain && addedCallchainDepth > 0) {
      batch.callchains.begin(sample);
      batch.callchains.push(ip);
      stack?.addCallersOfInterrupted(batch.callchains, context.space, addedCallchainDepth - 1, ip);
    }
    if (wanted.lastBranches && addedLastBranchDepth > 0) {
      batch.lastBranches.begin(sample);
      branches?.copyTo(batch.lastBranches, context.space, addedLastBranchDepth, branches.countSinceInterruptAt(ip));
    }
  }

  /** Moves the stack by a branch sample of the input, and gives the sample its depth. */
  followRecordedBranch(batch: SampleBatch, sample: number): void {
    const context = batch.contexts[batch.context[sample]];
    const { stack } = this.of(context);
    if (!stack) return;
    stack.runIn(context.space);
    stack.followBranch(batch.flags[sample], batch.ip[sample], batch.addr[sample]);
    batch.depth[sample] = stack.depthOfBranch(batch.flags[sample]);
  }

  saveTo(changes: Changes): void {
    this.pasts.saveTo(changes);
  }

  private thaw(saved: SavedPast): ThreadPast {
    const { options, blocks, facts, plainBranches, timebase, tellsSteps } = this.settings;
    const narrator = tellsSteps ? new Narrator(timebase, saved.narrator) : undefined;
    const added = options.addedLastBranchDepth > 0 ? options.addedLastBranchDepth + SAMPLING_BRANCHES : 0;
    const branchCount = Math.max(options.lastBranchDepth, added);
    return {
      stack: keepsStacks(options) ? new StackEngine(facts, blocks, narrator, saved.stack, plainBranches) : undefined,
      branches: branchCount > 0 ? new LastBranches(blocks.sites, branchCount, saved.branches) : undefined,
      owner: saved.owner,
    };
  }
}
