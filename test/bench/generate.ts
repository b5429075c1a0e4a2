import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { ByteWriter } from "../../src/testing/encode/byte-writer.js";
import { nanoseconds } from "../../src/testing/encode/clock.js";
import { elfImage, installImage } from "../../src/testing/encode/elf-writer.js";
import { PerfDataWriter } from "../../src/testing/encode/perf-data-writer.js";
import { PID } from "../../src/testing/encode/perf-setup.js";
import { Random } from "../../src/testing/model/random.js";
import { type Burst, CLOCK, encodeRing, PSB_BYTES, TICKS_PER_MTC } from "./burst.js";
import { workload } from "./workload.js";

export interface GenerateOptions {
  /** The size of the trace data. The file is larger by its sideband. */
  bytes: number;
  /** The CPUs that are busy at once. */
  cpus?: number;
  /** At least one for each CPU. With more threads than CPUs they migrate. */
  threads?: number;
  /** About how many switch records to write; by default four for every 64 kB of trace. */
  switches?: number;
  /** Of the program. */
  modules?: number;
  /** After so much trace the same comes again, which is far quicker to make. */
  repeatBytes?: number;
  binaryBytes?: number;
  symbols?: number;
  seed?: number;
}

const ROUND_BYTES = 256 * 1024;
const FIRST_PERIOD = 300_000_000;
/** A thread comes from idle and goes back to it, and each of those changes has two records. */
const SWITCHES_PER_BURST = 4;

const timeAt = (period: number) => nanoseconds(CLOCK, BigInt(period) * BigInt(TICKS_PER_MTC));

interface Thread {
  tid: number;
  /** Its next burst in the ring. */
  position: number;
  readyAt: number;
}

/** A CPU, whose clock counts MTC periods. */
class Cpu {
  now = FIRST_PERIOD;
  private readonly pending = new ByteWriter();
  private sincePsb = Infinity;

  constructor(
    private readonly file: PerfDataWriter,
    private readonly cpu: number,
  ) {}

  /** Returns the number of trace bytes. */
  run(thread: Thread, burst: Burst, idlePeriods: number) {
    const start = Math.max(this.now, thread.readyAt) + idlePeriods;
    const switchIn = { cpu: this.cpu, tid: thread.tid, time: timeAt(start - 1) };
    this.file.schedule("in", switchIn);
    if (this.sincePsb === Infinity) this.file.itraceStart(switchIn);
    const psb = this.sincePsb + burst.size > PSB_BYTES;
    const bytes = burst.replay(start, psb);
    this.pending.raw(bytes);
    this.sincePsb = (psb ? 0 : this.sincePsb) + bytes.length;
    this.now = start + burst.periods + 1;
    thread.readyAt = this.now;
    this.file.schedule("out", { ...switchIn, time: timeAt(this.now) });
    return bytes.length;
  }

  drain() {
    if (this.pending.length) this.file.trace(this.pending.bytes, { cpu: this.cpu, time: timeAt(this.now) });
    this.pending.length = 0;
  }
}

/** Runs the threads in turn until the trace has its size, and returns the time at the end. */
function schedule(file: PerfDataWriter, ring: Burst[], threads: Thread[], bytes: number, random: Random) {
  const cpus = file.setup.queues.map(({ cpu }) => new Cpu(file, cpu));
  let [written, turn, now] = [0, 0, FIRST_PERIOD];
  while (written < bytes) {
    const roundEnd = Math.min(bytes, written + ROUND_BYTES * cpus.length);
    while (written < roundEnd) {
      const thread = threads[turn % threads.length];
      written += cpus[turn++ % cpus.length].run(thread, ring[thread.position++ % ring.length], random.between(2, 9));
    }
    // The CPUs meet, so that no record of a later round is older than one of this round.
    now = Math.max(...cpus.map((cpu) => cpu.now));
    for (const cpu of cpus) {
      cpu.drain();
      cpu.now = now;
    }
    file.round();
  }
  return timeAt(now + 1);
}

/** Writes `perf.data` and `symfs/` to a folder: a per-CPU recording of one process, the same for the same options. */
export function generateRecording(folder: string, options: GenerateOptions) {
  const { bytes, cpus = 1, threads: threadCount = cpus, switches, repeatBytes = 400_000, seed = 0 } = options;
  if (threadCount < cpus) throw new Error(`${threadCount} threads cannot keep ${cpus} CPUs busy`);
  const [path, symfs] = [join(folder, "perf.data"), join(folder, "symfs")];
  const code = workload(options);
  const image = elfImage("/bin/workload", code, { shared: true });
  mkdirSync(folder, { recursive: true });
  installImage(symfs, image);

  const wanted = switches ? (bytes * SWITCHES_PER_BURST) / switches : 65536;
  const burstBytes = Math.max(64, Math.min(wanted, bytes / threadCount / 2));
  const ring = encodeRing(code, { burstBytes, ringBytes: Math.min(bytes, repeatBytes), seed });
  // All but the first thread are met in the middle of their work, as when perf attaches to a process.
  const threads = Array.from({ length: threadCount }, (_, i) => ({ tid: PID + i, position: i, readyAt: 0 }));

  const file = new PerfDataWriter(path, { cpus, clock: CLOCK });
  const start = timeAt(FIRST_PERIOD - 1);
  file.buildId(image).comm("workload", { time: start, exec: true }).mmap2(image, { time: start });
  for (const { tid } of threads.slice(1)) file.fork({ tid, time: start });
  const end = schedule(file, ring, threads, bytes, new Random(seed));
  for (const { tid } of threads.toReversed()) file.exit({ tid, time: end });
  file.round().close();
  return { path, symfs };
}

const USAGE =
  "usage: tsx test/bench/generate.ts FOLDER [--bytes 20M] [--cpus N] [--threads N] [--switches N] [--binary-bytes N]" +
  " [--modules N] [--repeat-bytes N] [--symbols N] [--seed N]";

/** A number with an optional k, M or G. */
function amount(text: string) {
  const match = /^(\d+(?:\.\d+)?)([kMG]?)$/.exec(text);
  if (!match) throw new Error(`"${text}" is not an amount such as 64, 10k, 500M or 5G`);
  return Math.round(Number(match[1]) * { "": 1, k: 1e3, M: 1e6, G: 1e9 }[match[2] as "" | "k" | "M" | "G"]);
}

function main() {
  const names = ["bytes", "cpus", "threads", "switches", "modules", "repeat-bytes", "binary-bytes", "symbols", "seed"];
  const options = Object.fromEntries(names.map((name) => [name, { type: "string" as const }]));
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  if (positionals.length !== 1) throw new Error(USAGE);
  const amounts = Object.fromEntries(Object.entries(values).map(([name, text]) => [name, amount(String(text))]));
  const { path, symfs } = generateRecording(positionals[0], {
    bytes: 20e6,
    ...amounts,
    repeatBytes: amounts["repeat-bytes"],
    binaryBytes: amounts["binary-bytes"],
  });
  console.log(`${path} (${(statSync(path).size / 1e6).toFixed(1)} MB), with --symfs ${symfs}`);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  try {
    main();
  } catch (error) {
    console.error((error as Error).message);
    process.exitCode = 1;
  }
}
