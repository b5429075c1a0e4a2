import { ByteWriter, type Integer } from "./byte-writer.js";
import { ticks } from "./clock.js";
import type { Image } from "./elf-writer.js";
import { encodeSample, type Origin, type Sample } from "./perf-attrs.js";
import { PerfContainer, type Target } from "./perf-container.js";
import { FEATURE, PID, type RecordingOptions, RecordingSetup } from "./perf-setup.js";

export const RECORD = {
  mmap: 1,
  comm: 3,
  exit: 4,
  fork: 7,
  sample: 9,
  mmap2: 10,
  aux: 11,
  itraceStart: 12,
  switch: 14,
  switchCpuWide: 15,
  headerBuildId: 67,
  finishedRound: 68,
  idIndex: 69,
  auxtraceInfo: 70,
  auxtrace: 71,
  timeConv: 79,
};

const MISC = { kernel: 1, user: 2, exec: 1 << 13, switchOut: 1 << 13, mmapBuildId: 1 << 14, buildIdSize: 1 << 15 };
const AUXTRACE_SIZE = 48;

type Mapping = Pick<Image, "path" | "start" | "size"> & { offset?: Integer; buildId?: string };
type Parent = { ppid?: number; ptid?: number };

const modeAt = (address: bigint) => (address >> 63n ? MISC.kernel : MISC.user);

/**
 * Writes a perf.data with Intel PT, in the order of the calls. A record's origin is by default time 0, CPU 0
 * and process PID; its `tid` is by default its `pid`. Trace data goes to the queue of its origin's CPU or thread.
 */
export class PerfDataWriter {
  readonly setup: RecordingSetup;
  private readonly file: PerfContainer;
  private readonly queueOfThread: Map<number, number>;
  private readonly queueEnds: number[];
  private readonly auxtraceIndex = new ByteWriter();
  private readonly buildIds = new ByteWriter();
  private latest = 0n;

  constructor(target: Target, options: RecordingOptions = {}) {
    this.setup = new RecordingSetup(options);
    this.file = new PerfContainer(target, this.setup.events, this.setup.attrSize);
    this.queueOfThread = new Map(this.setup.queues.map(({ tid }, index) => [tid, index]));
    this.queueEnds = this.setup.queues.map(() => 0);
    this.record(RECORD.timeConv, this.setup.timeConv());
    for (const body of this.setup.idIndex()) this.record(RECORD.idIndex, body);
    this.record(RECORD.auxtraceInfo, this.setup.auxtraceInfo());
  }

  /** Any record, with exactly this body. */
  record(type: number, body: Uint8Array = new Uint8Array(), misc = 0) {
    this.file.record(type, misc, body);
    return this;
  }

  /** Any record of the kernel's: the body is padded, and the sample id follows it. */
  sideband(type: number, body: ByteWriter, origin: Origin = {}, misc = 0) {
    const { pid, tid, time, cpu } = this.complete(origin);
    body.align(8).u32(pid, tid);
    if (this.setup.timed) body.u64(time);
    if (this.setup.perCpu) body.u32(cpu, 0);
    if (this.setup.options.singleEvent) return this.record(type, body.bytes, misc);
    const owner = this.setup.events[type === RECORD.aux || type === RECORD.itraceStart ? 0 : 1];
    return this.record(type, body.u64(owner.ids[this.queueOf(origin) ?? 0]).bytes, misc);
  }

  comm(name: string, origin: Origin & { exec?: boolean } = {}) {
    return this.sideband(RECORD.comm, this.thread(origin).text(name), origin, origin.exec ? MISC.exec : 0);
  }

  mmap({ start, size, offset = 0, path }: Mapping, origin: Origin = {}) {
    return this.sideband(RECORD.mmap, this.thread(origin).u64(start, size, offset).text(path), origin, modeAt(start));
  }

  /** `withBuildId` puts the id in the record, as `perf record --buildid-mmap` does. */
  mmap2(mapping: Mapping, origin: Origin & { withBuildId?: boolean; protection?: number } = {}) {
    const [READ_EXECUTE, PRIVATE] = [5, 2];
    const { start, size, offset = 0, path, buildId = "" } = mapping;
    const body = this.thread(origin).u64(start, size, offset);
    if (origin.withBuildId) body.u32(buildId.length / 2).raw(paddedBuildId(buildId));
    else body.fill(24);
    body.u32(origin.protection ?? READ_EXECUTE, PRIVATE).text(path);
    return this.sideband(RECORD.mmap2, body, origin, modeAt(start) | (origin.withBuildId ? MISC.mmapBuildId : 0));
  }

  /** `pid` and `tid` are the child's. */
  fork(child: Origin & Parent) {
    const { ppid = PID, ptid = ppid } = child;
    return this.sideband(RECORD.fork, this.task(child), { ...child, pid: ppid, tid: ptid });
  }

  exit(origin: Origin & Parent = {}) {
    return this.sideband(RECORD.exit, this.task(origin), origin);
  }

  /** A SWITCH_CPU_WIDE that names the `other` thread (idle by default), or a SWITCH, as the recording's options say. */
  switch(direction: "in" | "out", origin: Origin, other: Origin = { pid: 0 }) {
    const misc = direction === "out" ? MISC.switchOut : 0;
    if (this.setup.switches === "cpu-wide")
      return this.sideband(RECORD.switchCpuWide, this.thread(other), origin, misc);
    return this.sideband(RECORD.switch, new ByteWriter(), origin, misc);
  }

  /** All the records of a CPU that goes from idle to a thread ("in") or back ("out"). */
  schedule(direction: "in" | "out", origin: Origin) {
    if (this.setup.switches === "none" || this.setup.switches === "tracepoint") return this;
    if (this.setup.switches === "task") return this.switch(direction, origin);
    const idle = { ...origin, pid: 0, tid: 0 };
    const [previous, next] = direction === "in" ? [idle, origin] : [origin, idle];
    return this.switch("out", previous, next).switch("in", next, previous);
  }

  itraceStart(origin: Origin = {}) {
    return this.sideband(RECORD.itraceStart, this.thread(origin), origin);
  }

  aux(origin: Origin & { offset: number; size: number; truncated?: boolean }) {
    const body = new ByteWriter().u64(origin.offset, origin.size, origin.truncated ? 1 : 0);
    return this.sideband(RECORD.aux, body, origin);
  }

  /**
   * Trace data, padded to 8 bytes as perf pads it: split a packet only at a multiple of 8. By default it continues its
   * queue, and its `reference` (a TSC value near the data) is that of the latest time so far.
   */
  auxtrace(data: Uint8Array, origin: Origin & { offset?: number; reference?: bigint } = {}) {
    const queue = this.requireQueue(origin);
    const { cpu, tid } = this.setup.queues[queue];
    this.complete(origin);
    const { offset = this.queueEnds[queue], reference = ticks(this.setup.clock, this.latest) } = origin;
    const padding = new Uint8Array(-data.length & 7);
    this.queueEnds[queue] = offset + data.length;
    this.auxtraceIndex.u64(this.file.position, AUXTRACE_SIZE);
    const body = new ByteWriter().u64(data.length + padding.length, offset, reference < 0n ? 0 : reference);
    this.record(RECORD.auxtrace, body.u32(queue, tid, cpu, 0).bytes);
    this.file.append(data);
    this.file.append(padding);
    return this;
  }

  /** Any amount of PAD packets for a CPU, as a hole in the file. */
  padding(size: number, cpu: number) {
    this.record(RECORD.auxtrace, new ByteWriter().u64(size, this.queueEnds[cpu], 0).u32(cpu, PID, cpu, 0).bytes);
    this.queueEnds[cpu] += size;
    this.file.hole(size);
    return this;
  }

  /** An AUX record and its data. `truncated` says that what came next was lost. */
  trace(data: Uint8Array, origin: Origin & { truncated?: boolean } = {}) {
    this.aux({ ...origin, offset: this.queueEnds[this.requireQueue(origin)], size: data.length });
    return this.auxtrace(data, origin);
  }

  /** An ordinary sample of one of the `attrs` in the options. */
  sample(eventName: string, sample: Sample) {
    const event = this.setup.events.find(({ name }) => name === eventName);
    if (!event) throw new Error(`the recording has no event "${eventName}"`);
    const id = event.ids[this.queueOf(sample) ?? 0];
    const body = encodeSample(event.sampleType, id, { ...sample, ...this.complete(sample) });
    return this.record(RECORD.sample, body, modeAt(sample.ip));
  }

  round() {
    return this.record(RECORD.finishedRound);
  }

  /** Adds a file to the build-id feature. */
  buildId({ path, buildId, start = 0n }: { path: string; buildId: string; start?: bigint }) {
    const body = new ByteWriter().u32(-1).raw(paddedBuildId(buildId));
    body.u32(buildId.length / 2).text(path, 64);
    this.buildIds.u32(RECORD.headerBuildId).u16(modeAt(start) | MISC.buildIdSize, body.length + 8);
    this.buildIds.raw(body.bytes);
    return this;
  }

  close() {
    this.file.close({
      ...this.setup.features(),
      [FEATURE.buildId]: this.buildIds.length ? this.buildIds.bytes : undefined,
      [FEATURE.auxtrace]: new ByteWriter().u64(this.auxtraceIndex.length / 16).raw(this.auxtraceIndex.bytes).bytes,
      ...this.setup.options.features,
    });
  }

  private complete({ time = 0, cpu = 0, pid = PID, tid = pid }: Origin) {
    if (time > this.latest) this.latest = BigInt(time);
    return { time, cpu, pid, tid };
  }

  private thread({ pid = PID, tid = pid }: Origin) {
    return new ByteWriter().u32(pid, tid);
  }

  private task({ pid = PID, tid = pid, ppid = PID, ptid = ppid, time = 0 }: Origin & Parent) {
    return new ByteWriter().u32(pid, ppid, tid, ptid).u64(time);
  }

  private queueOf({ cpu = 0, pid = PID, tid = pid }: Origin) {
    if (!this.setup.perCpu) return this.queueOfThread.get(tid);
    return cpu < this.queueEnds.length ? cpu : undefined;
  }

  private requireQueue(origin: Origin) {
    const queue = this.queueOf(origin);
    if (queue === undefined) throw new Error(`the recording has no queue for CPU ${origin.cpu}, thread ${origin.tid}`);
    return queue;
  }
}

const paddedBuildId = (buildId: string) => Buffer.from(buildId.padEnd(40, "0"), "hex");
