import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

export interface Measurement {
  readonly seconds: number;
  /** The peak resident size. */
  readonly megabytes: number;
  /** Of the CPU time, if main-share.cjs was loaded. */
  readonly mainShare: number;
}

// Extra certificates slow the start of every Node process.
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;

/** Times a whole process, with GNU time. */
export function measure(command: readonly string[]): Measurement {
  const began = performance.now();
  const run = spawnSync("time", ["-f", "peak %M", ...command], {
    env,
    encoding: "utf8",
    stdio: ["ignore", "ignore", "pipe"],
  });
  const seconds = (performance.now() - began) / 1000;
  if (run.status !== 0) throw new Error(`${command.join(" ")} failed: ${run.error?.message ?? run.stderr}`);
  const figure = (label: string) => Number(new RegExp(`${label} (\\S+)`).exec(run.stderr)?.[1]);
  return { seconds, megabytes: figure("peak") / 1024, mainShare: figure("main share") };
}

/** The median run of each command. They take turns, so that a slow spell of the machine strikes all alike. */
export function medians(commands: readonly (readonly string[])[], runs: number): Measurement[] {
  const rounds = Array.from({ length: runs }, () => commands.map(measure));
  return commands.map(
    (_, index) => rounds.map((round) => round[index]).sort((a, b) => a.seconds - b.seconds)[runs >> 1],
  );
}

/** A prefix that holds a command to the first `count` of the cores that this process may use. */
export function onCores(count: number): string[] {
  const list = /^Cpus_allowed_list:\s*(\S+)/m.exec(readFileSync("/proc/self/status", "latin1"))?.[1] ?? "";
  const cores = list.split(",").flatMap((range) => {
    const [first, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
  if (cores.length < count) throw new Error(`the benchmark needs ${count} cores, and may use ${cores.length}`);
  return ["taskset", "-c", cores.slice(0, count).join(",")];
}

/** By Amdahl's law, the share of the work that further cores do not shorten, given the gain from `cores` over one. */
export function serialShare(gain: number, cores: number): number {
  return Math.min(Math.max((cores / gain - 1) / (cores - 1), 0), 1);
}

/** What Amdahl's law makes of that share. */
export function gainFrom(cores: number, share: number): number {
  return 1 / (share + (1 - share) / cores);
}
