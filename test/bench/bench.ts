// Times the built command beside perf, and prints the table of docs/performance.md. It needs GNU time and taskset.

import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { generateRecording } from "./generate.js";
import { type BenchJob, JOBS } from "./jobs.js";
import { timeLibipt } from "./libipt.js";
import { gainFrom, type Measurement, measure, medians, onCores, serialShare } from "./measure.js";

const USAGE = `usage: npm run bench -- [RECORDING] [--symfs DIR] [--lines] [--explain FUNCTION] [--only JOB,...]
                       [--cores N] [--runs N] [--no-perf]
Without a recording it makes one, in about a minute. --lines adds the jobs for a program with debug information.
The jobs are ${Object.keys(JOBS).join(", ")} and libipt.`;

/** For the estimate. */
const MANY_CORES = 16;
const GENERATED = { bytes: 24e6, repeatBytes: 24e6, modules: 16 };

const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const;
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    symfs: text,
    only: text,
    explain: text,
    cores: text,
    runs: text,
    lines: flag,
    "no-perf": flag,
    help: flag,
  },
});
const cores = Number(flags.cores ?? 2);
const folder = mkdtempSync(join(tmpdir(), "itrace-bench-"));
const recording = () =>
  positionals[0] ? { path: positionals[0], symfs: flags.symfs } : generateRecording(folder, GENERATED);

type Recording = ReturnType<typeof recording>;

const inputOf = ({ path, symfs }: Recording) => ["-i", path, ...(symfs ? ["--symfs", symfs] : [])];

/** perf inject has no --symfs, and finds binaries in a cache instead. */
function buildIdCache(path: string, symfs: string) {
  const cache = join(folder, "buildid");
  const list = spawnSync("perf", ["buildid-list", "-i", path], { encoding: "utf8" }).stdout ?? "";
  for (const [, id, file] of list.matchAll(/^(\w+) +(\/.*)$/gm)) {
    if (statSync(join(symfs, file), { throwIfNoEntry: false }))
      cpSync(join(symfs, file), join(cache, ".build-id", id.slice(0, 2), id.slice(2), "elf"), { dereference: true });
  }
  return cache;
}

function perfCommand(job: BenchJob, input: Recording) {
  const words = job.perf.split(" ");
  if (words[0] !== "inject" || !input.symfs) return ["perf", ...words, ...inputOf(input)];
  return ["perf", "--buildid-dir", buildIdCache(input.path, input.symfs), ...words, "-i", input.path];
}

function itraceCommand(job: BenchJob, input: Recording, count: number) {
  const node = [process.execPath, "--require", join(import.meta.dirname, "main-share.cjs")];
  return [
    ...onCores(count),
    ...node,
    job.script ?? "dist/itrace.cjs",
    ...job.itrace.split(" ").map((word) => (word === "FUNCTION" ? (flags.explain ?? word) : word)),
    ...inputOf(input),
    "--jobs",
    `${count}`,
  ];
}

function cellsOf(perf: Measurement | undefined, one: Measurement, many: Measurement) {
  const gain = one.seconds / many.seconds;
  const share = serialShare(gain, cores);
  const againstPerf = (seconds: number) => (perf ? (perf.seconds / seconds).toFixed(1) : "");
  const percent = (fraction: number) => `${(100 * fraction).toFixed(0)}%`;
  return {
    perf: perf ? `${perf.seconds.toFixed(1)} s` : "",
    "1 core": `${one.seconds.toFixed(2)} s`,
    [`${cores} cores`]: `${many.seconds.toFixed(2)} s`,
    "Times perf, 1 core": againstPerf(one.seconds),
    [`Times perf, ${cores} cores`]: againstPerf(many.seconds),
    Gain: gain.toFixed(2),
    "Serial share": percent(share),
    [`Estimate, ${MANY_CORES} cores`]: `${(one.seconds / gainFrom(MANY_CORES, share)).toFixed(2)} s`,
    "Main thread": percent(many.mainShare),
    Memory: `${many.megabytes.toFixed(0)} MB`,
  };
}

/** Whether a job runs without being named. */
const isUsual = (job: BenchJob) =>
  (flags.lines || !job.needsLines) && (flags.explain || !job.itrace.includes("FUNCTION"));

const printRow = (cells: string[]) => console.log(`| ${cells.join(" | ")} |`);

async function main() {
  const only = flags.only?.split(",");
  const unknown = only?.find((name) => !(name in JOBS) && name !== "libipt");
  const lacksFunction = only?.includes("explain") && !flags.explain;
  if (unknown !== undefined || lacksFunction || !(cores >= 2)) throw new Error(USAGE);
  const input = recording();
  console.log(`${(statSync(input.path).size / 1e6).toFixed(0)} MB, ${cpus()[0].model}, Node ${process.version}\n`);
  const jobs = Object.entries(JOBS).filter(([name, job]) => only?.includes(name) ?? isUsual(job));
  const references = new Map<string, Measurement>();
  for (const [index, [name, job]] of jobs.entries()) {
    if (!flags["no-perf"] && !references.has(job.perf)) references.set(job.perf, measure(perfCommand(job, input)));
    const commands = [1, cores].map((count) => itraceCommand(job, input, count));
    const [one, many] = medians(commands, Number(flags.runs ?? 3));
    const cells = { Job: name, ...cellsOf(references.get(job.perf), one, many) };
    if (index === 0) for (const head of [Object.keys(cells), Object.keys(cells).fill("---")]) printRow(head);
    printRow(Object.values(cells));
  }
  if (only && !only.includes("libipt")) return;
  const libipt = await timeLibipt(input.path, input.symfs, folder);
  const result =
    libipt && `${libipt.seconds.toFixed(2)} s, ${libipt.instructions} instructions, ${libipt.errors} errors`;
  console.log(`\nlibipt's block decoder, one core: ${result ?? "skipped, as libipt-dev is not installed"}`);
}

try {
  if (flags.help) console.log(USAGE);
  else await main();
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
} finally {
  rmSync(folder, { recursive: true, force: true });
}
