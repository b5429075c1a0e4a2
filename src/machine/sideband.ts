import { bpfLoadIdOf } from "../perf-data/bpf-programs.js";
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
import { nameReapedTasks } from "./reaped-tasks.js";
import type { Schedule } from "./schedule.js";
import { Sighting, SwitchLog } from "./switch-log.js";

export type SidebandChange = { readonly moment: Moment } & (
  | { readonly kind: "mmap"; readonly mmap: Mmap }
  | { readonly kind: "ksymbol"; readonly ksymbol: Ksymbol }
  | { readonly kind: "poke"; readonly poke: TextPoke }
  | { readonly kind: "bpf-load"; readonly id: number }
  | { readonly kind: "comm"; readonly comm: Comm }
  | { readonly kind: "fork"; readonly task: Task }
  | { readonly kind: "exit"; readonly task: Task }
);

/** All that a recording says about threads and mappings, as plain data from which each worker builds its `Machine`. */
export interface Sideband {
  /** In order. */
  readonly changes: readonly SidebandChange[];
  readonly schedules: ReadonlyMap<number, Schedule>;
  /** Whether the trace covers the kernel, and so its switching of threads. */
  readonly tracesKernel: boolean;
  /** Whether some records are about a virtual machine. They are left out. */
  readonly hasGuests: boolean;
}

/** Well above the kernel's own limit, and low enough that a damaged file cannot ask for millions of schedules. */
const MAX_CPUS = 65536;

export class SidebandCollector {
  private readonly changes: SidebandChange[] = [];
  private readonly switches = new Map<number, SwitchLog>();
  private hasGuests = false;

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
      if (thread) this.note(identity.cpu, moment, Sighting.Runs, thread.pid, thread.tid);
    } else if (type === RecordType.Ksymbol) {
      const ksymbol = parseKsymbol(record);
      if (ksymbol) this.changes.push({ moment, kind: "ksymbol", ksymbol });
    } else if (type === RecordType.TextPoke) {
      const poke = parseTextPoke(record);
      if (poke) this.changes.push({ moment, kind: "poke", poke });
    } else if (type === RecordType.BpfEvent) {
      const id = bpfLoadIdOf(record);
      if (id !== undefined) this.changes.push({ moment, kind: "bpf-load", id });
    }
  }

  /** For a sample of the tracepoint `sched_switch`, which the old thread writes. */
  announce(cpu: number, moment: Moment, nextTid: number): void {
    this.note(cpu, moment, Sighting.IsNext, -1, nextTid);
  }

  finish(tracesKernel = false): Sideband {
    const changes = this.changes.sort(byMoment);
    const logs = [...this.switches.values()];
    for (const log of logs) log.sort();
    nameReapedTasks(
      logs,
      changes.filter((change) => change.kind === "exit"),
    );
    const schedules = new Map([...this.switches].map(([cpu, log]) => [cpu, log.schedule()]));
    return { changes, schedules, tracesKernel, hasGuests: this.hasGuests };
  }

  private addSwitch(record: RecordView, { cpu, pid, tid }: Identity, moment: Moment): void {
    const change = parseSwitch(record);
    if (!change) return;
    const leaving = change.preempted ? Sighting.IsPreempted : Sighting.Leaves;
    this.note(cpu, moment, change.out ? leaving : Sighting.Runs, pid, tid);
    if (change.out && record.type === RecordType.SwitchCpuWide)
      this.note(cpu, moment, Sighting.IsNext, change.otherPid, change.otherTid);
  }

  private note(cpu: number, moment: Moment, sighting: Sighting, pid: number, tid: number): void {
    if (cpu < 0 || cpu >= MAX_CPUS) return;
    let log = this.switches.get(cpu);
    if (!log) {
      log = new SwitchLog();
      this.switches.set(cpu, log);
    }
    log.add(moment, sighting, pid, tid);
  }
}
