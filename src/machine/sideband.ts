import type { Identity } from "../perf-data/event-table.js";
import { CpuMode, RecordType, type RecordView } from "../perf-data/record.js";
import {
  type Comm,
  type Mmap,
  parseComm,
  parseItraceStart,
  parseMmap,
  parseSwitch,
  parseTask,
  type Task,
} from "../perf-data/sideband.js";
import type { Moment } from "./history.js";
import { type Schedule, ScheduleBuilder } from "./schedule.js";

export type SidebandChange = { readonly moment: Moment } & (
  | { readonly kind: "mmap"; readonly mmap: Mmap }
  | { readonly kind: "comm"; readonly comm: Comm }
  | { readonly kind: "fork" | "exit"; readonly task: Task }
);

/** All that a recording says about threads and mappings, as plain data from which each worker builds its `Machine`. */
export interface Sideband {
  /** In order. */
  readonly changes: readonly SidebandChange[];
  readonly schedules: ReadonlyMap<number, Schedule>;
}

/** Well above the kernel's own limit, and low enough that a damaged file cannot ask for millions of schedules. */
const MAX_CPUS = 65536;

export class SidebandCollector {
  private readonly changes: SidebandChange[] = [];
  private readonly schedules = new Map<number, ScheduleBuilder>();

  add(record: RecordView, identity: Identity, moment: Moment): void {
    const { type } = record;
    if (type === RecordType.Switch || type === RecordType.SwitchCpuWide) this.addSwitch(record, identity, moment);
    else if (type === RecordType.Mmap || type === RecordType.Mmap2) {
      const mmap = parseMmap(record);
      if (mmap && mmap.cpuMode < CpuMode.GuestKernel) this.changes.push({ moment, kind: "mmap", mmap });
    } else if (type === RecordType.Comm) {
      const comm = parseComm(record);
      if (comm) this.changes.push({ moment, kind: "comm", comm });
    } else if (type === RecordType.Fork || type === RecordType.Exit) {
      const task = parseTask(record);
      if (task) this.changes.push({ moment, kind: type === RecordType.Fork ? "fork" : "exit", task });
    } else if (type === RecordType.ItraceStart) {
      const thread = parseItraceStart(record);
      if (thread) this.schedule(identity.cpu, moment, thread.pid, thread.tid);
    }
  }

  finish(): Sideband {
    return {
      changes: this.changes.sort((a, b) => (a.moment < b.moment ? -1 : Number(a.moment > b.moment))),
      schedules: new Map([...this.schedules].map(([cpu, builder]) => [cpu, builder.build()])),
    };
  }

  private addSwitch(record: RecordView, { cpu, pid, tid }: Identity, moment: Moment): void {
    const change = parseSwitch(record);
    if (!change) return;
    if (!change.out) this.schedule(cpu, moment, pid, tid);
    else if (record.type === RecordType.SwitchCpuWide) this.schedule(cpu, moment, change.otherPid, change.otherTid);
  }

  private schedule(cpu: number, moment: Moment, pid: number, tid: number): void {
    if (cpu < 0 || cpu >= MAX_CPUS) return;
    let builder = this.schedules.get(cpu);
    if (!builder) {
      builder = new ScheduleBuilder();
      this.schedules.set(cpu, builder);
    }
    builder.add(moment, pid, tid);
  }
}
