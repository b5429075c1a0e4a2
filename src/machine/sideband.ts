import type { Identity } from "../perf-data/event-table.js";
import { CpuMode, RecordType, type RecordView } from "../perf-data/record.js";
import {
  type Comm,
  type Ksymbol,
  type Mmap,
  parseComm,
  parseItraceStart,
  parseKsymbol,
  parseMmap,
  parseSwitch,
  parseTask,
  parseTextPoke,
  type Task,
  type TextPoke,
} from "../perf-data/sideband.js";
import { byMoment, type Moment } from "./history.js";
import { type Schedule, ScheduleBuilder } from "./schedule.js";

export type SidebandChange = { readonly moment: Moment } & (
  | { readonly kind: "mmap"; readonly mmap: Mmap }
  | { readonly kind: "ksymbol"; readonly ksymbol: Ksymbol }
  | { readonly kind: "poke"; readonly poke: TextPoke }
  | { readonly kind: "comm"; readonly comm: Comm }
  | { readonly kind: "fork" | "exit"; readonly task: Task }
);

/** All that a recording says about threads and mappings, as plain data from which each worker builds its `Machine`. */
export interface Sideband {
  /** In order. */
  readonly changes: readonly SidebandChange[];
  readonly schedules: ReadonlyMap<number, Schedule>;
  /** The same by switch-in records alone. It is empty unless the kernel's own switching may be in the trace. */
  readonly arrivals: ReadonlyMap<number, Schedule>;
  /** Whether some records are about a virtual machine. They are left out. */
  readonly hasGuests: boolean;
}

/** Well above the kernel's own limit, and low enough that a damaged file cannot ask for millions of schedules. */
const MAX_CPUS = 65536;

export class SidebandCollector {
  private readonly changes: SidebandChange[] = [];
  private readonly schedules = new Schedules();
  private readonly arrivals = new Schedules();
  private hasGuests = false;
  /** Set for a trace of the kernel on whole processors. */
  keepsArrivals = false;

  get count(): number {
    return this.changes.length;
  }

  add(record: RecordView, identity: Identity, moment: Moment): void {
    const { type } = record;
    if (type === RecordType.Switch || type === RecordType.SwitchCpuWide) this.addSwitch(record, identity, moment);
    else if (type === RecordType.Mmap || type === RecordType.Mmap2) {
      const mmap = parseMmap(record);
      if (mmap && mmap.cpuMode >= CpuMode.GuestKernel) this.hasGuests = true;
      else if (mmap) this.changes.push({ moment, kind: "mmap", mmap });
    } else if (type === RecordType.Comm) {
      const comm = parseComm(record);
      if (comm) this.changes.push({ moment, kind: "comm", comm });
    } else if (type === RecordType.Fork || type === RecordType.Exit) {
      const task = parseTask(record);
      if (task) this.changes.push({ moment, kind: type === RecordType.Fork ? "fork" : "exit", task });
    } else if (type === RecordType.ItraceStart) {
      const thread = parseItraceStart(record);
      if (thread) this.arrive(identity.cpu, moment, thread.pid, thread.tid);
    } else if (type === RecordType.Ksymbol) {
      const ksymbol = parseKsymbol(record);
      if (ksymbol) this.changes.push({ moment, kind: "ksymbol", ksymbol });
    } else if (type === RecordType.TextPoke) {
      const poke = parseTextPoke(record);
      if (poke) this.changes.push({ moment, kind: "poke", poke });
    }
  }

  /** A thread runs on a processor from this moment on, if not from earlier. */
  arrive(cpu: number, moment: Moment, pid: number, tid: number): void {
    this.schedules.add(cpu, moment, pid, tid);
    if (this.keepsArrivals) this.arrivals.add(cpu, moment, pid, tid);
  }

  private leave(cpu: number, moment: Moment, pid: number, tid: number, nextPid: number, nextTid: number): void {
    this.schedules.add(cpu, moment, nextPid, nextTid);
    // A thread that leaves was there, even if no record says since when.
    if (this.keepsArrivals) this.arrivals.add(cpu, moment, pid, tid);
  }

  finish(): Sideband {
    return {
      changes: this.changes.sort(byMoment),
      schedules: this.schedules.build(),
      arrivals: this.arrivals.build(),
      hasGuests: this.hasGuests,
    };
  }

  private addSwitch(record: RecordView, { cpu, pid, tid }: Identity, moment: Moment): void {
    const change = parseSwitch(record);
    if (!change) return;
    if (!change.out) this.arrive(cpu, moment, pid, tid);
    else if (record.type === RecordType.SwitchCpuWide)
      this.leave(cpu, moment, pid, tid, change.otherPid, change.otherTid);
  }
}

class Schedules {
  private readonly builders = new Map<number, ScheduleBuilder>();

  build(): Map<number, Schedule> {
    return new Map([...this.builders].map(([cpu, builder]) => [cpu, builder.build()]));
  }

  add(cpu: number, moment: Moment, pid: number, tid: number): void {
    if (cpu < 0 || cpu >= MAX_CPUS) return;
    let builder = this.builders.get(cpu);
    if (!builder) {
      builder = new ScheduleBuilder();
      this.builders.set(cpu, builder);
    }
    builder.add(moment, pid, tid);
  }
}
