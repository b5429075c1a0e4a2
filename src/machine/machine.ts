import type { AddressSpace } from "../../decoder/code/address-space.js";
import { cached } from "../../decoder/memory/cached.js";
import type { Comm, Mmap, Task } from "../perf-data/sideband.js";
import { byMoment, History, type Moment } from "./history.js";
import type { JitLoad } from "./jit-loads.js";
import { type KernelMemory, kernelHistoryOf } from "./kernel/kernel-memory.js";
import { isKernelMmap } from "./kernel/recorded-kernel.js";
import { holdsCode, type MappedFiles } from "./mapped-files.js";
import type { Mapping } from "./mapping.js";
import { afterExec, MemoryEditor, NO_MEMORY, type ProcessMemory } from "./process-memory.js";
import { type ConfirmedSlice, confirmedSliceAt, type ScheduleSlice, sliceAt } from "./schedule.js";
import type { Sideband } from "./sideband.js";

/** A thread as it was at some moment. */
export interface ThreadState {
  readonly pid: number;
  readonly comm: string;
  readonly space: Space;
  /** The moment of the next change to any of it. */
  readonly until: Moment;
}

interface ThreadName {
  readonly pid: number;
  readonly comm: string | undefined;
}

/** Who ran where and what was mapped, at any moment of a recording. It never changes once it is built. */
export class Machine {
  private readonly threads = new Map<number, History<ThreadName>>();
  private readonly processes = new Map<number, History<ProcessMemory>>();
  private readonly kernel: History<KernelMemory>;
  private readonly editor: MemoryEditor;
  private readonly spaces = new Map<KernelMemory | undefined, Map<ProcessMemory, Space>>();
  /** Id 1 is that of the empty space. */
  private lastSpaceId = 0;
  private switchFunction: { readonly address: bigint | undefined } | undefined;

  constructor(
    private readonly sideband: Sideband,
    readonly files: MappedFiles,
    jitLoads: readonly JitLoad[],
  ) {
    const { changes } = sideband;
    this.editor = new MemoryEditor(files);
    this.kernel = kernelHistoryOf(changes, files);
    for (const change of jitLoads.length > 0 ? [...changes, ...jitLoads].sort(byMoment) : changes) {
      if (change.kind === "mmap") this.map(change.moment, change.mmap);
      else if (change.kind === "comm") this.name(change.moment, change.comm);
      else if (change.kind === "fork") this.fork(change.moment, change.task);
      else if (change.kind === "jit")
        this.edit(change.pid, change.moment, (it) => this.editor.generate(it, change.mapping, change.isOrdered));
    }
  }

  /** Every thread that a record names. */
  get tids(): number[] {
    return [...this.threads.keys()];
  }

  /** Where the kernel changes threads, if that is in the trace and its symbols are at hand. */
  get switchAddress(): bigint | undefined {
    if (!this.sideband.tracesKernel) return undefined;
    this.switchFunction ??= { address: this.files.kernel.addressOf("__switch_to") };
    return this.switchFunction.address;
  }

  /** A stay starts with the first record that announces it. */
  sliceAt(cpu: number, moment: Moment): ScheduleSlice {
    return sliceAt(this.sideband.schedules.get(cpu), moment);
  }

  /** Here a stay starts with the thread's own first record, which comes after the kernel has switched to it. */
  confirmedSliceAt(cpu: number, moment: Moment): ConfirmedSlice {
    return confirmedSliceAt(this.sideband.schedules.get(cpu), moment);
  }

  /** `statedPid` is -1 if only the thread is known. */
  threadAt(statedPid: number, tid: number, moment: Moment): ThreadState {
    const names = this.threads.get(tid);
    const name = names?.at(moment);
    const pid = statedPid === -1 ? (name?.pid ?? (tid === 0 ? 0 : -1)) : statedPid;
    const process = this.processes.get(pid === -1 ? tid : pid);
    const never = Number.POSITIVE_INFINITY;
    return {
      pid,
      comm: name?.comm ?? (tid === 0 ? "swapper" : `:${tid}`),
      space: this.spaceOf(process?.at(moment) ?? NO_MEMORY, this.kernel.at(moment)),
      until: Math.min(
        names?.nextChangeAfter(moment) ?? never,
        process?.nextChangeAfter(moment) ?? never,
        this.kernel.nextChangeAfter(moment),
      ),
    };
  }

  private map(moment: Moment, mmap: Mmap): void {
    const mapping = isKernelMmap(mmap) ? undefined : this.files.mappingOf(mmap);
    if (!mapping) return;
    this.edit(mmap.pid, moment, (memory) => this.editor.map(memory, mapping, holdsCode(mmap)));
    if (!this.threads.has(mmap.tid)) historyOf(this.threads, mmap.tid).set(moment, { pid: mmap.pid, comm: undefined });
  }

  private name(moment: Moment, { pid, tid, name, exec }: Comm): void {
    historyOf(this.threads, tid).set(moment, { pid, comm: name });
    if (exec) this.edit(pid, moment, afterExec);
  }

  private fork(moment: Moment, task: Task): void {
    historyOf(this.threads, task.tid).set(moment, {
      pid: task.pid,
      comm: this.threads.get(task.parentTid)?.latest?.comm,
    });
    if (task.pid === task.parentPid || task.pid !== task.tid) return;
    const inherited = task.preexisting ? undefined : this.processes.get(task.parentPid)?.latest;
    historyOf(this.processes, task.pid).set(moment, this.editor.fork(inherited ?? NO_MEMORY));
  }

  private edit(pid: number, moment: Moment, change: (memory: ProcessMemory) => ProcessMemory): void {
    const history = historyOf(this.processes, pid);
    history.set(moment, change(history.latest ?? NO_MEMORY));
  }

  private spaceOf(user: ProcessMemory, kernel: KernelMemory | undefined): Space {
    const byUser = cached(this.spaces, kernel, () => new Map());
    return cached(byUser, user, () => {
      // Each space leaves the odd id after its own to `timeless`.
      this.lastSpaceId += 2;
      return new Space(this.lastSpaceId, this.editor, user, kernel, false);
    });
  }
}

class Space implements AddressSpace<Mapping> {
  private twin: Space | undefined;

  constructor(
    readonly id: number,
    private readonly editor: MemoryEditor,
    private readonly user: ProcessMemory,
    private readonly kernel: KernelMemory | undefined,
    private readonly isTimeless: boolean,
  ) {}

  regionAt(address: bigint): Mapping | undefined {
    return this.editor.regionIn(this.user, address, this.isTimeless) ?? this.kernel?.regionAt(address);
  }

  showsWhole(region: Mapping): boolean {
    if (region.file.isKernel) return this.kernel?.showsWhole(region) ?? false;
    // Without times, what was mapped before an exec shows wherever nothing later does.
    return !this.isTimeless && !region.file.isAnonymous;
  }

  /** For code that ran at some unknown moment up to this one: a place that was mapped twice has no code. */
  timeless(): Space {
    this.twin ??= new Space(this.id | 1, this.editor, this.user, this.kernel, true);
    return this.twin;
  }
}

function historyOf<T>(histories: Map<number, History<T>>, id: number): History<T> {
  return cached(histories, id, () => new History<T>());
}
