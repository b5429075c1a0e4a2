// Times the built command beside perf. It needs GNU time.

import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { generateRecording } from "./generate.js";
import { timeLibipt } from "./libipt.js";

const USAGE = `usage: npm run bench -- [RECORDING] [--symfs DIR] [--buildid-dir DIR] [--jobs N] [--only JOB,...] [--runs N] [--no-perf]
Without a recording it generates one. perf inject has no --symfs, and needs --buildid-dir unless the binaries are in place.`;

const text = { type: "string" } as const;
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    symfs: text,
    "buildid-dir": text,
    jobs: text,
    only: text,
    runs: text,
    "no-perf": { type: "boolean" },
    help: { type: "boolean" },
  },
});
// Extra certificates slow the start of every Node process.
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
const folder = mkdtempSync(join(tmpdir(), "itrace-bench-"));
const output = join(folder, "output");

function measure(command: string[]) {
  const began = performance.now();
  const run = spawnSync("time", ["-f", "peak %M", ...command], {
    env,
    encoding: "utf8",
    stdio: ["ignore", "ignore", "pipe"],
  });
  const seconds = (performance.now() - began) / 1000;
  rmSync(output, { force: true });
  if (run.status !== 0) throw new Error(`${command.join(" ")} failed: ${run.error?.message ?? run.stderr}`);
  const figure = (label: string) => Number(new RegExp(`${label} (\\S+)`).exec(run.stderr)?.[1]);
  return { seconds, megabytes: figure("peak") / 1024, mainShare: figure("main share") };
}

function median(command: string[]) {
  const runs = Array.from({ length: Number(flags.runs ?? 3) }, () => measure(command));
  return runs.sort((a, b) => a.seconds - b.seconds)[runs.length >> 1];
}

/** perf adds to a cache that it is given, so it gets a copy. */
function perfInject(path: string, cache: string | undefined) {
  const copy = join(folder, "cache");
  if (cache && !existsSync(copy)) cpSync(cache, copy, { recursive: true });
  return ["perf", ...(cache ? ["--buildid-dir", copy] : []), "inject", "-i", path, "--itrace=cr", "-o", output];
}

function jobsFor(path: string, symfs: string | undefined, cache: string | undefined) {
  const input = ["-i", path, ...(symfs ? ["--symfs", symfs] : [])];
  const ours = (...words: string[]) => [...words, ...input, ...(cache ? ["--buildid-dir", cache] : [])];
  const script = (letters: string) => ["perf", "script", ...input, `--itrace=${letters}`];
  return {
    text: [ours("--itrace=cr"), script("cr")],
    inject: [ours("--itrace=cr", "-o", output), perfInject(path, cache)],
    decode: [ours("--itrace=e"), script("e")],
    chains: [ours("--itrace=i10usg"), script("i10usg")],
    profile: [ours("profile"), script("cr")],
    folded: [ours("export", "--format", "folded", "-o", output), script("cr")],
    perfetto: [ours("export", "--format", "perfetto", "-o", output), script("cr")],
  };
}

function generated() {
  const { path, symfs } = generateRecording(folder, { bytes: 64e6 });
  const cache = join(folder, "buildid");
  const [id] = spawnSync("perf", ["buildid-list", "-i", path], { encoding: "utf8" }).stdout?.split(" ") ?? [];
  if (id) cpSync(join(symfs, "bin/workload"), join(cache, ".build-id", id.slice(0, 2), id.slice(2), "elf"));
  return { path, symfs, cache: id ? cache : undefined };
}

async function main() {
  const given = { path: positionals[0], symfs: flags.symfs, cache: flags["buildid-dir"] };
  const { path, symfs, cache } = given.path ? given : generated();
  const jobs = flags.jobs ?? String(availableParallelism());
  const itrace = [process.execPath, "--require", join(import.meta.dirname, "main-share.cjs"), "dist/itrace.cjs"];
  const references = new Map<string, ReturnType<typeof measure>>();
  console.log(
    `${(statSync(path).size / 1e6).toFixed(0)} MB, --jobs ${jobs}, ${cpus()[0].model}, Node ${process.version}\n`,
  );
  console.log("| Job | perf | itrace | Times as fast | perf's memory | itrace's memory | Main thread's share |");
  console.log("| --- | --- | --- | --- | --- | --- | --- |");
  const wanted = (name: string) => flags.only?.split(",").includes(name) ?? true;
  for (const [name, [ours, theirs]] of Object.entries(jobsFor(path, symfs, cache))) {
    if (!wanted(name)) continue;
    const perf = flags["no-perf"] ? undefined : (references.get(`${theirs}`) ?? measure(theirs));
    if (perf) references.set(`${theirs}`, perf);
    const own = median([...itrace, ...ours, "--jobs", jobs]);
    const cells = [
      name,
      perf ? `${perf.seconds.toFixed(1)} s` : "",
      `${own.seconds.toFixed(2)} s`,
      perf ? (perf.seconds / own.seconds).toFixed(1) : "",
      perf ? `${perf.megabytes.toFixed(0)} MB` : "",
      `${own.megabytes.toFixed(0)} MB`,
      `${(100 * own.mainShare).toFixed(0)}%`,
    ];
    console.log(`| ${cells.join(" | ")} |`);
  }
  if (!wanted("libipt")) return;
  const libipt = await timeLibipt(path, symfs, folder);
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
