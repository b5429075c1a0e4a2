import type { AddressSpace } from "../../decoder/code.js";
import type { Comm, Mmap, Task } from "../perf-data/sideband.js";
import { History, type Moment } from "./history.js";
import type { MappedFiles } from "./mapped-files.js";
import type { Mapping } from "./mapping.js";
import { findRange, overlay, type RangeTree } from "./range-tree.js";
import { type Stay, stayAt } from "./schedule.js";
import type { Sideband } from "./sideband.js";

/** A thread as it was at some moment. */
export interface ThreadState {
  readonly pid: number;
  readonly comm: string;
  readonly space: AddressSpace<Mapping>;
  /** The moment of the next change to any of it. */
  readonly until: Moment;
}

interface ThreadName {
  readonly pid: number;
  readonly comm: string | undefined;
}

type Mappings = RangeTree<Mapping>;

/** Who ran where and what was mapped, at any moment of a recording. It never changes once it is built. */
export class Machine {
  private readonly threads = new Map<number, History<ThreadName>>();
  private readonly processes = new Map<number, History<Mappings>>();
  private readonly kernel = new History<Mappings>();
  private readonly spaces = new Map<Mappings, Map<Mappings, AddressSpace<Mapping>>>();
  /** Id 1 is that of the empty space. */
  private lastSpaceId = 1;

  constructor(
    private readonly sideband: Sideband,
    readonly files: MappedFiles,
  ) {
    for (const change of sideband.changes) {
      if (change.kind === "mmap") this.map(change.moment, change.mmap);
      else if (change.kind === "comm") this.name(change.moment, change.comm);
      else if (change.kind === "fork") this.fork(change.moment, change.task);
    }
  }

  stayAt(cpu: number, moment: Moment): Stay {
    return stayAt(this.sideband.schedules.get(cpu), moment);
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
      space: this.spaceOf(process?.at(moment), this.kernel.at(moment)),
      until: Math.min(
        names?.nextChangeAfter(moment) ?? never,
        process?.nextChangeAfter(moment) ?? never,
        this.kernel.nextChangeAfter(moment),
      ),
    };
  }

  private map(moment: Moment, mmap: Mmap): void {
    const mapping = this.files.mappingOf(mmap);
    if (!mapping) return;
    const history = mapping.file.isKernel ? this.kernel : historyOf(this.processes, mmap.pid);
    history.set(
      moment,
      overlay(history.latest, mapping, (old, start, end) => this.files.slice(old, start, end)),
    );
    if (mapping.file.isKernel || this.threads.has(mmap.tid)) return;
    historyOf(this.threads, mmap.tid).set(moment, { pid: mmap.pid, comm: undefined });
  }

  /** An exec leaves the old mappings in place: whatever runs afterwards is mapped anew, and a timeless trace needs both. */
  private name(moment: Moment, { pid, tid, name }: Comm): void {
    historyOf(this.threads, tid).set(moment, { pid, comm: name });
  }

  private fork(moment: Moment, task: Task): void {
    historyOf(this.threads, task.tid).set(moment, {
      pid: task.pid,
      comm: this.threads.get(task.parentTid)?.latest?.comm,
    });
    if (task.pid === task.parentPid || task.pid !== task.tid) return;
    const inherited = task.preexisting ? undefined : this.processes.get(task.parentPid)?.latest;
    historyOf(this.processes, task.pid).set(moment, inherited);
  }

  private spaceOf(user: Mappings, kernel: Mappings): AddressSpace<Mapping> {
    const byUser = this.spaces.get(kernel) ?? new Map<Mappings, AddressSpace<Mapping>>();
    let space = byUser.get(user);
    if (!space) {
      space = new Space(++this.lastSpaceId, user, kernel);
      this.spaces.set(kernel, byUser.set(user, space));
    }
    return space;
  }
}

class Space implements AddressSpace<Mapping> {
  constructor(
    readonly id: number,
    private readonly user: Mappings,
    private readonly kernel: Mappings,
  ) {}

  regionAt(address: bigint): Mapping | undefined {
    return findRange(this.user, address, address + 1n) ?? findRange(this.kernel, address, address + 1n);
  }
}

function historyOf<T>(histories: Map<number, History<T>>, id: number): History<T> {
  const history = histories.get(id) ?? new History<T>();
  histories.set(id, history);
  return history;
}
