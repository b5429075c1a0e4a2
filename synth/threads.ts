import type { BlockCache } from "../decoder/code/block-cache.js";
import type { Site } from "../decoder/code/sites.js";
import type { ItraceOptions } from "./itrace-options.js";
import { LastBranches } from "./samples/last-branches.js";
import type { SampleBatch, ThreadContext } from "./samples/sample-batch.js";
import { type ThreadOnCpu, threadKey } from "./stacks/call-event-log.js";
import { CallEventWriter, type SavedWriter } from "./stacks/call-event-writer.js";
import type { FunctionTable } from "./stacks/function-table.js";
import type { PlainBranches } from "./stacks/plain-branches.js";
import { type SavedEngine, StackEngine } from "./stacks/stack-engine.js";
import { inheritedStacks } from "./stacks/thread-stacks.js";
import { inheritedTraps } from "./stacks/traps.js";
import type { Timebase } from "./timebase.js";
import { type Changes, StateSlot, type WindowState } from "./window-state.js";

export interface ThreadSettings {
  readonly options: ItraceOptions;
  /** Undefined for a timeless trace. */
  readonly timebase: Timebase | undefined;
  readonly blocks: BlockCache;
  readonly functionTable: FunctionTable;
  readonly plainBranches: PlainBranches | undefined;
  /** Whether batches get call events. This needs `options.depths`. */
  readonly emitsCallEvents: boolean;
  /** Whether events pause and resume the trace, so that it stops and starts wherever they do. */
  readonly isPausable?: boolean;
}

/** What is remembered of a thread's history, as far as the options need it. */
export interface ThreadHistory {
  readonly engine: StackEngine | undefined;
  readonly branches: LastBranches | undefined;
  /** Who it was when it last ran. */
  owner: ThreadOnCpu | undefined;
}

interface SavedHistory {
  readonly engine?: SavedEngine;
  readonly writer?: SavedWriter;
  readonly branches?: Int32Array;
  readonly owner?: ThreadOnCpu;
}

/** The branches that a traced kernel may take between a sample's interrupt and the time that it gives the sample. */
const SAMPLING_BRANCHES = 1024;

export function keepsStacks(options: ItraceOptions): boolean {
  return options.callchainDepth > 0 || options.addedCallchainDepth > 0 || options.depths;
}

export function keepsBranches(options: ItraceOptions): boolean {
  return options.lastBranchDepth > 0 || options.addedLastBranchDepth > 0;
}

export function ownerOf({ pid, tid, cpu, comm }: ThreadOnCpu): ThreadOnCpu {
  return { pid, tid, cpu, comm };
}

/** The history of every thread, which follows it from processor to processor and from window to window. */
export class Threads {
  private readonly histories: StateSlot<ThreadHistory, SavedHistory>;

  constructor(
    windowState: WindowState,
    private readonly settings: ThreadSettings,
  ) {
    this.histories = new StateSlot(windowState, "thread", {
      restore: (saved) => this.restore(saved ?? {}),
      save: ({ engine, branches, owner }) => ({
        engine: engine?.save(),
        writer: engine?.writer?.save(),
        branches: branches?.save(),
        owner: owner && ownerOf(owner),
      }),
    });
  }

  find(owner: ThreadOnCpu): ThreadHistory {
    return this.histories.get(threadKey(owner));
  }

  /** For a thread that runs now. */
  of(owner: ThreadOnCpu): ThreadHistory {
    const history = this.find(owner);
    history.owner = owner;
    return history;
  }

  /** A new process starts with a copy of its parent's stacks. A new thread starts with none. */
  fork(parentTid: number, tid: number, isProcess: boolean): void {
    const parent = isProcess ? this.histories.get(parentTid).engine?.save() : undefined;
    const engine = parent && {
      stacks: inheritedStacks(parent.stacks),
      traps: inheritedTraps(parent.traps),
    };
    this.histories.set(tid, this.restore({ engine }));
  }

  exec(tid: number): void {
    const { engine, branches } = this.histories.get(tid);
    engine?.traps.exec();
    branches?.clear();
  }

  exit(tid: number, batch: SampleBatch): void {
    const { engine, owner } = this.histories.get(tid);
    if (engine?.writer && owner) {
      engine.writer.beginSpan(batch.callEvents, owner, 0);
      engine.traps.end();
      engine.writer.endSpan(0);
    }
    this.histories.set(tid, undefined);
  }

  /** For g and l. */
  addStacks(batch: SampleBatch, sample: number, context: ThreadContext, ip: Site): void {
    const { callchainDepth, lastBranchDepth } = this.settings.options;
    const { engine, branches } = this.of(context);
    if (callchainDepth > 0) {
      batch.callchains.begin(sample);
      batch.callchains.push(ip);
      engine?.addCallers(batch.callchains, context.space, callchainDepth - 1);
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
    const { engine, branches } = this.of(context);
    if (wanted.callchain && addedCallchainDepth > 0) {
      batch.callchains.begin(sample);
      batch.callchains.push(ip);
      engine?.addCallersOfInterrupted(batch.callchains, context.space, addedCallchainDepth - 1, ip);
    }
    if (wanted.lastBranches && addedLastBranchDepth > 0) {
      batch.lastBranches.begin(sample);
      branches?.copyTo(batch.lastBranches, context.space, addedLastBranchDepth, branches.countSinceInterruptAt(ip));
    }
  }

  /** Moves the stack by a branch sample of the input, and gives the sample its depth. */
  followRecordedBranch(batch: SampleBatch, sample: number): void {
    const context = batch.contexts[batch.context[sample]];
    const { engine } = this.of(context);
    if (!engine) return;
    engine.runIn(context.space);
    engine.followBranch(batch.flags[sample], batch.ip[sample], batch.addr[sample]);
    batch.depth[sample] = engine.depthOfBranch(batch.flags[sample]);
  }

  saveTo(changes: Changes): void {
    this.histories.saveTo(changes);
  }

  private restore(saved: SavedHistory): ThreadHistory {
    const { options, blocks, functionTable, plainBranches, timebase, emitsCallEvents } = this.settings;
    const writer = emitsCallEvents ? new CallEventWriter(timebase, saved.writer) : undefined;
    const added = options.addedLastBranchDepth > 0 ? options.addedLastBranchDepth + SAMPLING_BRANCHES : 0;
    const branchCount = Math.max(options.lastBranchDepth, added);
    return {
      engine: keepsStacks(options)
        ? new StackEngine(functionTable, blocks, writer, saved.engine, plainBranches)
        : undefined,
      branches: branchCount > 0 ? new LastBranches(blocks.sites, branchCount, saved.branches) : undefined,
      owner: saved.owner,
    };
  }
}
