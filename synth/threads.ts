import { NO_SITE, type Site } from "../decoder/code/sites.js";
import { Ending } from "./calls/call-event-kinds.js";
import { ObjectPacker, type PackedObject, unpackObject } from "./calls/packed-objects.js";
import type { ItraceOptions } from "./itrace-options.js";
import { LastBranches } from "./samples/last-branches.js";
import type { SampleBatch, ThreadContext } from "./samples/sample-batch.js";
import { type ThreadOnCpu, threadKey } from "./stacks/call-event-log.js";
import { CallEventWriter, type EndOfStay, type SavedWriter } from "./stacks/call-event-writer.js";
import { inheritedEngine, inheritedProcess } from "./stacks/forking.js";
import { ProcessStacks, type SavedProcess } from "./stacks/process-stacks.js";
import { type EngineSettings, type SavedEngine, StackEngine } from "./stacks/stack-engine.js";
import type { Surroundings } from "./stacks/thread-stacks.js";
import type { Timebase } from "./timebase.js";
import { type Changes, StateSlot, type WindowState } from "./window-state.js";

export interface ThreadSettings extends EngineSettings {
  readonly options: ItraceOptions;
  /** Undefined for a timeless trace. */
  readonly timebase: Timebase | undefined;
  /** Whether batches get call events. This needs `options.depths`. */
  readonly emitsCallEvents: boolean;
  readonly endOfStay?: EndOfStay;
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

/** A thread, as a record names it. */
export interface Task {
  readonly pid: number;
  readonly tid: number;
}

/** The branches that a traced kernel may take between a sample's interrupt and the time that it gives the sample. */
const SAMPLING_BRANCHES = 1024;
const NOBODY: ThreadOnCpu = { pid: -1, tid: -1, cpu: -1, comm: "" };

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
  private readonly histories: StateSlot<ThreadHistory, PackedObject<SavedHistory> | undefined>;
  private readonly processes: StateSlot<ProcessStacks, SavedProcess | undefined>;
  /** One entry: the last number that a stack has been given. */
  private readonly stackCounts: StateSlot<{ last: number }, number>;

  constructor(
    windowState: WindowState,
    private readonly settings: ThreadSettings,
  ) {
    const packer = new ObjectPacker();
    this.histories = new StateSlot(windowState, "thread", {
      restore: (packed) => this.restore(packed ? unpackObject(packed) : {}),
      save: (history) => (history.engine?.traps.isOver ? undefined : packer.pack(saveHistory(history))),
    });
    this.processes = new StateSlot(windowState, "process", {
      restore: (saved) => new ProcessStacks(settings.functionTable, saved),
      save: (process) => process.save(),
    });
    this.stackCounts = new StateSlot(windowState, "stacks", {
      restore: (last = 0) => ({ last }),
      save: ({ last }) => last,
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
  fork(parent: Task, child: Task, batch: SampleBatch): void {
    // The id is free again, though the last switch of the task that had it may not have been seen.
    if (this.histories.get(child.tid).engine?.traps.outlivesExit) this.tell(child, batch, ({ traps }) => traps.end());
    const engine = child.pid === parent.pid ? undefined : this.histories.get(parent.tid).engine?.save();
    this.histories.set(child.tid, engine && this.restore({ engine: inheritedEngine(engine) }));
    if (!engine) return;
    const process = this.processes.get(this.processKey(parent)).save();
    const inherited = process && new ProcessStacks(this.settings.functionTable, inheritedProcess(engine, process));
    this.processes.set(this.processKey(child), inherited);
  }

  exec(task: Task, batch: SampleBatch): void {
    const { engine, branches } = this.histories.get(task.tid);
    this.tell(task, batch, ({ stacks }) => stacks.discardShared(Ending.Unwound));
    if (engine) this.processes.set(this.processKey(task), undefined);
    engine?.traps.exec();
    branches?.clear();
  }

  exit(task: Task, batch: SampleBatch): void {
    const { engine } = this.histories.get(task.tid);
    const key = this.processKey(task);
    if (engine && this.processes.get(key).outlive(task.tid, key === task.tid)) {
      this.tell(task, batch, ({ stacks }) => stacks.discardShared(Ending.Open));
      this.processes.set(key, undefined);
    }
    if (engine?.traps.outlivesExit) return;
    this.tell(task, batch, ({ traps }) => traps.end());
    this.histories.set(task.tid, undefined);
  }

  /** Some trace has been skipped, in which any thread may have run. */
  loseAll(batch: SampleBatch): void {
    for (const key of this.histories.keys()) {
      this.histories.get(key).branches?.clear();
      this.tell({ pid: -1, tid: key }, batch, (engine) => engine.lose(NO_SITE, 0));
    }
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
    this.processes.saveTo(changes);
    this.stackCounts.saveTo(changes);
  }

  /** Acts on a thread that has run, between its rows. Its call events get the time of its last. */
  private tell({ tid }: Task, batch: SampleBatch, act: (engine: StackEngine) => void): void {
    const { engine, owner } = this.histories.get(tid);
    if (!engine || !owner) return;
    engine.writer?.beginSpan(batch.callEvents, owner, 0);
    act(engine);
    engine.writer?.endSpan(0);
  }

  /** Without time stamps nothing orders the threads of a process, so each keeps its stacks to itself. */
  private processKey(thread: Task & { readonly cpu?: number }): number {
    return this.settings.timebase && thread.pid > 0
      ? thread.pid
      : threadKey({ tid: thread.tid, cpu: thread.cpu ?? -1 });
  }

  private restore(saved: SavedHistory): ThreadHistory {
    const { options, blocks, timebase, emitsCallEvents } = this.settings;
    const writer = emitsCallEvents ? new CallEventWriter(timebase, saved.writer, this.settings.endOfStay) : undefined;
    const added = options.addedLastBranchDepth > 0 ? options.addedLastBranchDepth + SAMPLING_BRANCHES : 0;
    const branchCount = Math.max(options.lastBranchDepth, added);
    const surroundings: Surroundings = {
      thread: () => threadKey(history.owner ?? NOBODY),
      process: () => this.processes.get(this.processKey(history.owner ?? NOBODY)),
      newNumber: () => ++this.stackCounts.get(0).last,
    };
    const history: ThreadHistory = {
      engine: keepsStacks(options) ? new StackEngine(this.settings, surroundings, writer, saved.engine) : undefined,
      branches: branchCount > 0 ? new LastBranches(blocks.sites, branchCount, saved.branches) : undefined,
      owner: saved.owner,
    };
    return history;
  }
}

function saveHistory({ engine, branches, owner }: ThreadHistory): SavedHistory {
  return {
    engine: engine?.save(),
    writer: engine?.writer?.save(),
    branches: branches?.save(),
    owner: owner && ownerOf(owner),
  };
}
