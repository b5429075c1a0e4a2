import { CLOCK_2400MHZ, nanoseconds, ticks } from "../encode/clock.js";
import type { Image } from "../encode/elf-writer.js";
import type { Target } from "../encode/perf-container.js";
import { PerfDataWriter } from "../encode/perf-data-writer.js";
import { PID } from "../encode/perf-setup.js";
import { entersKernel, type Step } from "./interpreter.js";
import { DEFAULT_ENCODING, type Encoding, Processor } from "./processor.js";
import { Random } from "./random.js";

export interface Process {
  name: string;
  image: Image;
  bits: 32 | 64;
  /** The steps of each thread. The last one enters the kernel. */
  threads: Step[][];
  /** The system call of another process that starts this one. */
  forkedAt?: Step;
  /** For each thread, the system call of another that starts it, if it is not there from the start. */
  spawnedAt?: (Step | undefined)[];
}

/** The machine, and how it is recorded. */
export interface SimulatedMachine {
  seed: number;
  cpus: number;
  /** A queue for each thread, where otherwise each CPU has one. Without TSC packets it is always so. */
  perThread: boolean;
  switches: "cpu-wide" | "task";
  /** In nanoseconds, when the recording starts. */
  uptime: bigint;
  /** The chance that a thread leaves its CPU when it enters the kernel. */
  switchChance: number;
  /** The usual size of an AUXTRACE buffer. */
  bufferBytes: number;
  /** Lets a buffer end inside a packet, which a 64-bit perf cannot decode. */
  splitPackets: boolean;
  /** The chances, at each branch that leaves a mark in the trace, of an overflow and of a full buffer. */
  overflowChance: number;
  lossChance: number;
  encoding: Encoding;
}

export type MachineOptions = Partial<Omit<SimulatedMachine, "encoding">> & { encoding?: Partial<Encoding> };

const DEFAULT_MACHINE: SimulatedMachine = {
  seed: 0,
  cpus: 2,
  perThread: false,
  switches: "cpu-wide",
  uptime: 100_000_000_000n,
  switchChance: 0.5,
  bufferBytes: 65536,
  splitPackets: false,
  overflowChance: 0,
  lossChance: 0,
  encoding: DEFAULT_ENCODING,
};

/** A taken branch, as a trace of user mode shows it: the kernel's end of "begin", "syscall", "int" and "async" is 0. */
export interface Branch {
  kind: Step["kind"] | "begin";
  from: bigint;
  to: bigint;
  cpu: number;
  /** The true time in nanoseconds, which a decoder knows only as well as the timing packets tell. */
  time: bigint;
  /** Whether it fell in a gap of the trace. */
  lost: boolean;
  /** Its index in the thread's steps; for "begin", that of the step that comes next. */
  step: number;
}

export interface Gap {
  cause: "overflow" | "lost";
  /** The steps that the trace lacks: `start` and those after it, up to but without `end`. */
  start: number;
  end: number;
}

/** What a thread truly did. */
export interface ThreadTruth {
  pid: number;
  tid: number;
  process: Process;
  steps: Step[];
  branches: Branch[];
  gaps: Gap[];
}

interface Runnable {
  truth: ThreadTruth;
  index: number;
  position: number;
  readyAt: bigint;
}

interface Queue {
  processor: Processor;
  started: boolean;
  afterLoss: boolean;
  written: number;
}

const SWITCH_TICKS = 2000n;

class Scheduler {
  readonly threads: ThreadTruth[];
  readonly file: PerfDataWriter;
  private readonly random: Random;
  private readonly queues: Queue[];
  private readonly cpuFreeAt: bigint[];
  private unborn: Runnable[] = [];
  private readonly records: { time: bigint; write: () => void }[] = [];

  constructor(
    target: Target,
    processes: Process[],
    private readonly machine: SimulatedMachine,
  ) {
    const { encoding, cpus, switches, uptime } = machine;
    this.random = new Random(machine.seed);
    this.threads = processes.flatMap((process, p) => {
      const pid = PID * (p + 1);
      return process.threads.map((steps, t) => ({ pid, tid: pid + t, process, steps, branches: [], gaps: [] }));
    });
    const perThread = machine.perThread || !encoding.tsc;
    const { tsc, mtcPeriod, cyc, returnCompression } = encoding;
    this.file = new PerfDataWriter(target, {
      ...(perThread ? { tids: this.threads.map(({ tid }) => tid) } : { cpus, switches }),
      timed: tsc,
      clock: CLOCK_2400MHZ,
      terms: { mtc: tsc && mtcPeriod !== undefined, mtc_period: mtcPeriod, cyc, noretcomp: !returnCompression },
    });
    this.queues = this.file.setup.queues.map(() => ({
      processor: new Processor(encoding, CLOCK_2400MHZ, this.random),
      started: false,
      afterLoss: false,
      written: 0,
    }));
    this.cpuFreeAt = Array(cpus).fill(ticks(CLOCK_2400MHZ, uptime));
  }

  run() {
    let waiting = this.threads.map((truth, index) => ({ truth, index, position: 0, readyAt: 0n }));
    this.unborn = waiting.filter(({ truth }) => originOf(truth));
    for (const thread of this.threads) if (!originOf(thread)) this.announce(thread);
    while (waiting.length) {
      this.runSlice(
        this.random.pick(waiting.filter((thread) => !this.unborn.includes(thread))),
        this.random.between(0, this.machine.cpus - 1),
      );
      waiting = waiting.filter(({ truth, position }) => position < truth.steps.length);
    }
    const end = this.cpuFreeAt.reduce(later) + SWITCH_TICKS;
    for (const index of this.queues.keys()) this.drain(index, end, { all: true });
    for (const { pid, tid } of this.threads.toReversed()) this.at(end, (time) => this.file.exit({ pid, tid, time }));
    for (const { write } of this.records.sort((a, b) => Number(a.time - b.time))) write();
    this.file.round().close();
  }

  private announce({ pid, tid, process }: ThreadTruth) {
    const origin = { pid, tid, time: this.machine.uptime - 1000n };
    if (tid !== PID) this.file.fork({ ...origin, ppid: tid === pid ? PID : pid });
    if (tid !== pid) return;
    this.file.comm(process.name, { ...origin, exec: true });
    this.file.mmap2(process.image, origin).buildId(process.image);
  }

  /** Runs a thread on a CPU until it is switched out. */
  private runSlice(thread: Runnable, cpu: number) {
    const { pid, tid, process, steps } = thread.truth;
    const queueIndex = this.file.setup.perCpu ? cpu : thread.index;
    const queue = this.queues[queueIndex];
    const { processor } = queue;
    const start = later(thread.readyAt, this.cpuFreeAt[cpu]) + SWITCH_TICKS;
    this.at(start, (time) => this.file.schedule("in", { pid, tid, cpu, time }));
    if (!queue.started) this.at(start, (time) => this.file.itraceStart({ pid, tid, cpu, time }));
    processor.bits = process.bits;
    processor.enable(start + SWITCH_TICKS, queue.afterLoss ? { psb: true } : {});
    queue.started = true;
    queue.afterLoss = false;
    let children: Runnable[];
    do {
      this.runUntilKernel(thread, cpu, queue);
      // A forked process repeats the steps of its parent, but does not start its parent's threads.
      const isOwn = (truth: ThreadTruth) => truth.process.forkedAt || truth.pid === pid;
      children = this.unborn.filter(({ truth }) => originOf(truth) === steps[thread.position - 1] && isOwn(truth));
      if (!queue.afterLoss) processor.wait(this.random.between(200, 3000));
    } while (
      children.length === 0 &&
      thread.position < steps.length &&
      !queue.afterLoss &&
      !this.random.chance(this.machine.switchChance)
    );
    const end = processor.now + SWITCH_TICKS;
    this.drain(queueIndex, end, { all: queue.afterLoss, truncated: queue.afterLoss, pid, tid });
    this.at(end, (time) => this.file.schedule("out", { pid, tid, cpu, time }));
    thread.readyAt = end;
    this.cpuFreeAt[cpu] = end;
    for (const child of children) this.fork(thread.truth, child, end);
  }

  private fork(parent: ThreadTruth, child: Runnable, now: bigint) {
    const { pid, tid } = child.truth;
    this.at(now, (time) => this.file.fork({ pid, tid, ppid: parent.pid, ptid: parent.tid, time }));
    this.unborn = this.unborn.filter((thread) => thread !== child);
    child.readyAt = now;
  }

  private runUntilKernel(thread: Runnable, cpu: number, queue: Queue) {
    const { steps, branches } = thread.truth;
    const { processor } = queue;
    const [to, time] = [steps[thread.position].ip, nanoseconds(CLOCK_2400MHZ, processor.now)];
    branches.push({ kind: "begin", from: 0n, to, cpu, time, lost: false, step: thread.position });
    do {
      const step = steps[thread.position];
      const marked = processor.execute(step);
      this.retire(thread, cpu, processor.now, false);
      if (!marked || entersKernel(step)) continue;
      if (this.random.chance(this.machine.overflowChance)) this.overflow(thread, cpu, processor);
      else if (this.random.chance(this.machine.lossChance)) this.lose(thread, cpu, queue);
    } while (!entersKernel(steps[thread.position - 1]));
  }

  private overflow(thread: Runnable, cpu: number, processor: Processor) {
    const count = this.skip(thread, cpu, processor.now, "overflow", this.random.between(1, 60));
    const last = thread.truth.steps[thread.position - 1];
    processor.overflow(count * this.machine.encoding.ticksPerInstruction, entersKernel(last) ? undefined : last.next);
  }

  /** The buffer is full, and the driver starts again only after the thread has entered the kernel. */
  private lose(thread: Runnable, cpu: number, queue: Queue) {
    queue.processor.flush();
    const count = this.skip(thread, cpu, queue.processor.now, "lost", Infinity);
    queue.processor.now += BigInt(count * this.machine.encoding.ticksPerInstruction);
    queue.afterLoss = true;
  }

  /** Runs up to `limit` steps unseen, but not past an entry to the kernel, and returns their number. */
  private skip(thread: Runnable, cpu: number, now: bigint, cause: Gap["cause"], limit: number) {
    const start = thread.position;
    do this.retire(thread, cpu, now, true);
    while (thread.position - start < limit && !entersKernel(thread.truth.steps[thread.position - 1]));
    thread.truth.gaps.push({ cause, start, end: thread.position });
    return thread.position - start;
  }

  private retire(thread: Runnable, cpu: number, now: bigint, lost: boolean) {
    const index = thread.position++;
    const step = thread.truth.steps[index];
    if (!step.taken) return;
    const [to, time] = [entersKernel(step) ? 0n : step.next, nanoseconds(CLOCK_2400MHZ, now)];
    thread.truth.branches.push({ kind: step.kind, from: step.ip, to, cpu, time, lost, step: index });
  }

  /** Moves a queue's whole buffers, or all that it has, to the file. */
  private drain(index: number, now: bigint, how: { all: boolean; truncated?: boolean; pid?: number; tid?: number }) {
    const queue = this.queues[index];
    const { bytes, starts } = queue.processor.packets;
    const owner = this.file.setup.perCpu ? { ...how, cpu: index } : this.threads[index];
    while (queue.written < bytes.length) {
      // A multiple of 8 needs no padding, which would corrupt a split packet.
      const wanted = queue.written + 8 * Math.ceil((this.machine.bufferBytes * (0.5 + this.random.fraction())) / 8);
      if (wanted > bytes.length && !how.all) return;
      const end = this.machine.splitPackets ? wanted : starts.find((start) => start >= wanted);
      const data = bytes.subarray(queue.written, end);
      queue.written += data.length;
      const truncated = how.truncated && queue.written === bytes.length;
      this.at(now, (time) => this.file.trace(data, { ...owner, time, truncated }).round());
    }
  }

  private at(tsc: bigint, write: (time: bigint) => void) {
    const time = nanoseconds(CLOCK_2400MHZ, tsc);
    this.records.push({ time, write: () => write(time) });
  }
}

const originOf = ({ process, pid, tid }: ThreadTruth) => process.forkedAt ?? process.spawnedAt?.[tid - pid];
const later = (a: bigint, b: bigint) => (a > b ? a : b);

/** Schedules processes on a simulated machine, writes its recording, and returns the truth. */
export function recordProcesses(target: Target, processes: Process[], options: MachineOptions = {}) {
  const machine = { ...DEFAULT_MACHINE, ...options, encoding: { ...DEFAULT_ENCODING, ...options.encoding } };
  const scheduler = new Scheduler(target, processes, machine);
  scheduler.run();
  return { threads: scheduler.threads, timed: scheduler.file.setup.timed, perCpu: scheduler.file.setup.perCpu };
}
