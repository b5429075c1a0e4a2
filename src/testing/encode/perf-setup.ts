import { ByteWriter } from "./byte-writer.js";
import { CLOCK_1GHZ, type Clock } from "./clock.js";
import { type Attr, type AttrFlag, encodeAttr, PT_TERM_BITS, type PtTerms, ptConfig, SAMPLE } from "./perf-attrs.js";
import type { Event } from "./perf-container.js";

/** The process, and its first thread, that records belong to unless they say otherwise. */
export const PID = 1000;

/** What `perf record` would have been asked for, and on which machine. */
export interface RecordingOptions {
  /** Makes a queue for each CPU. Without it there is a queue for each of `tids`. */
  cpus?: number;
  tids?: number[];
  /** Whether records have times and the trace has TSC packets. By default, only per-CPU recordings do. */
  timed?: boolean;
  /**
   * Which switch records a per-CPU recording has: SWITCH_CPU_WIDE (the default), or SWITCH as without privileges. With
   * "tracepoint" it only says that samples of `sched_switch` tell of them.
   */
  switches?: "cpu-wide" | "task" | "tracepoint" | "none";
  snapshot?: boolean;
  /** Whether the kernel is traced too. */
  kernel?: boolean;
  clock?: Partial<Clock>;
  /** Changes to the default terms: `pt`, `branch`, and when timed `tsc`, `mtc` and `mtc_period=3`. */
  terms?: PtTerms;
  /** The address filter, as `perf record --filter` stores it. */
  filter?: string;
  cpuid?: string;
  attrSize?: number;
  /** Makes the PT event the only one, as old versions of perf do. Its records then have no ids. */
  singleEvent?: boolean;
  /** More events, by default with the fields of the PT event and a period. */
  attrs?: (Partial<Attr> & { name: string })[];
  /** Features by their bit. They replace the usual ones, and `undefined` leaves one out. */
  features?: Record<number, Uint8Array | undefined>;
}

export const FEATURE = {
  buildId: 2,
  hostname: 3,
  osRelease: 4,
  arch: 6,
  cpuCount: 7,
  cpuid: 9,
  eventDesc: 12,
  pmuMappings: 16,
  auxtrace: 18,
  sampleTime: 21,
};

const [SOFTWARE_PMU, PT_PMU, DUMMY_EVENT] = [1, 8, 9];

/** Text as features hold it. */
export function featureText(text: string) {
  const padded = new ByteWriter().text(text, 64).bytes;
  return new ByteWriter().u32(padded.length).raw(padded).bytes;
}

/** The parts of a recording that follow from its options alone. */
export class RecordingSetup {
  readonly perCpu: boolean;
  readonly timed: boolean;
  readonly clock: Clock;
  readonly attrSize: number;
  readonly switches: "cpu-wide" | "task" | "tracepoint" | "none";
  readonly queues: { cpu: number; tid: number }[];
  /** The PT event, the event that owns the sideband, and then the extra ones. */
  readonly events: Event[];

  constructor(readonly options: RecordingOptions) {
    const { cpus, tids = [PID] } = options;
    this.perCpu = cpus !== undefined;
    this.timed = options.timed ?? this.perCpu;
    this.clock = { ...CLOCK_1GHZ, ...options.clock };
    this.attrSize = options.attrSize ?? 128;
    this.switches = options.switches ?? (this.perCpu && this.timed ? "cpu-wide" : "none");
    this.queues = cpus
      ? Array.from({ length: cpus }, (_, cpu) => ({ cpu, tid: tids[0] }))
      : tids.map((tid) => ({ cpu: -1, tid }));
    this.events = this.attrs().map((attr, index) => ({
      ...attr,
      ids: this.queues.map((_, queue) => 1 + index * this.queues.length + queue),
    }));
  }

  timeConv() {
    return new ByteWriter().u64(this.clock.shift, this.clock.mult, this.clock.zero, 0, 0).u8(1).align(8).bytes;
  }

  /** The bodies of the ID_INDEX records: one record cannot hold the ids of many queues. */
  *idIndex() {
    const rows = this.events.flatMap(({ ids }) => this.queues.map(({ cpu, tid }, i) => [ids[i], i, cpu, tid]));
    while (rows.length) {
      const part = rows.splice(0, 2000);
      yield new ByteWriter().u64(part.length, ...part.flat()).bytes;
    }
  }

  auxtraceInfo() {
    const INTEL_PT = 1;
    const { shift, mult, zero, tscPerCtc, nonTurboRatio } = this.clock;
    const { snapshot = false, filter = "", terms } = this.options;
    const { tsc, noretcomp, mtc, mtc_period, cyc } = PT_TERM_BITS;
    const out = new ByteWriter().u32(INTEL_PT, 0).u64(PT_PMU, shift, mult, zero, 1, 1 << tsc, 1 << noretcomp);
    out.u64({ none: 0, tracepoint: 1, task: 2, "cpu-wide": 3 }[this.switches], Number(snapshot), Number(this.perCpu));
    out.u64(1 << mtc, 15 << mtc_period, ...tscPerCtc, 1 << cyc, nonTurboRatio, filter.length);
    if (filter) out.text(filter, 8);
    return out.u64(Number(terms?.event ?? 0)).bytes;
  }

  features() {
    const descriptions = new ByteWriter().u32(this.events.length, this.attrSize);
    for (const event of this.events) {
      descriptions.raw(encodeAttr(event, this.attrSize)).u32(event.ids.length).raw(featureText(event.name));
      for (const id of event.ids) descriptions.u64(id);
    }
    const cpus = this.options.cpus ?? 1;
    const pmus = new ByteWriter().u32(2, SOFTWARE_PMU).raw(featureText("software"));
    return {
      [FEATURE.hostname]: featureText("simulated"),
      [FEATURE.osRelease]: featureText("6.1.0-simulated"),
      [FEATURE.arch]: featureText("x86_64"),
      [FEATURE.cpuCount]: new ByteWriter().u32(cpus, cpus).bytes,
      [FEATURE.cpuid]: featureText(this.options.cpuid ?? "GenuineIntel,6,143,8"),
      [FEATURE.eventDesc]: descriptions.bytes,
      [FEATURE.pmuMappings]: pmus.u32(PT_PMU).raw(featureText("intel_pt")).bytes,
    };
  }

  private attrs(): Attr[] {
    const { kernel, terms, attrs = [] } = this.options;
    const { ip, tid, identifier, time, cpu, period } = SAMPLE;
    const sampleType = ip | tid | identifier | (this.timed ? time : 0) | (this.perCpu ? cpu : 0);
    const flags: AttrFlag[] = kernel ? ["sampleIdAll"] : ["sampleIdAll", "excludeKernel", "excludeHv"];
    const sideband: AttrFlag[] = [...flags, "mmap", "mmap2", "comm", "commExec", "task"];
    if (this.switches === "task" || this.switches === "cpu-wide") sideband.push("contextSwitch");
    const timing = this.timed ? { tsc: 1, mtc: 1, mtc_period: 3 } : {};
    const config = ptConfig({ pt: 1, branch: 1, psb_period: 3, ...timing, ...terms });
    const common = { period: 1, sampleType, flags };
    const pt = { ...common, name: kernel ? "intel_pt//" : "intel_pt//u", type: PT_PMU, config };
    if (this.options.singleEvent) return [{ ...pt, sampleType: sampleType & ~identifier, flags: sideband }];
    return [
      pt,
      { ...common, name: kernel ? "dummy" : "dummy:u", type: SOFTWARE_PMU, config: DUMMY_EVENT, flags: sideband },
      ...attrs.map((attr) => ({ ...common, type: 0, config: 0, sampleType: sampleType | period, ...attr })),
    ];
  }
}
