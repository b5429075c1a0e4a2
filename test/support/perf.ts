import { spawnSync } from "node:child_process";
import { lacks } from "./tools.js";

export const hasPerf = !lacks("perf");

/** Runs stock perf, and returns its standard output. */
export function perf(args: string[]) {
  const { error, status, signal, stdout, stderr } = spawnSync("perf", args, {
    encoding: "utf8",
    maxBuffer: 1 << 29,
  });
  if (error || status !== 0) throw new Error(`perf ${args.join(" ")} failed: ${error?.message ?? signal ?? stderr}`);
  return stdout;
}

export interface PerfBranch {
  tid: number;
  /** perf's flags, but "begin" for `tr strt`, and without `tr end` where another word says why the trace ends. */
  kind: string;
  from: bigint;
  to: bigint;
  time?: bigint;
}

const BRANCH_LINE = /^\s*(-?\d+)\s+(?:(\d+)\.(\d{9}):)?\s*(\S.*?)\s+([0-9a-f]+) =>\s+([0-9a-f]+)\s*$/;

/** The branches that perf decodes, and its lines about trace errors. */
export function perfBranches(recording: { path: string; symfs: string; timed: boolean; vmlinux?: string }) {
  const { path, symfs, timed, vmlinux } = recording;
  const fields = `tid,${timed ? "time," : ""}flags,ip,addr`;
  const kernel = vmlinux ? ["--vmlinux", vmlinux] : [];
  const output = perf(["script", "-i", path, "--symfs", symfs, ...kernel, "--itrace=be", "--ns", "-F", fields]);
  const branches: PerfBranch[] = [];
  const errors: string[] = [];
  for (const line of output.split("\n").filter(Boolean)) {
    const match = BRANCH_LINE.exec(line);
    if (match) {
      const [, tid, seconds, fraction, flags, from, to] = match;
      const words = flags.replace(/\s+/g, " ");
      const kind = words.replace(/^tr strt.*/, "begin").replace(/^tr end /, "");
      const time = seconds ? BigInt(seconds + fraction) : undefined;
      branches.push({ tid: Number(tid), kind, from: BigInt(`0x${from}`), to: BigInt(`0x${to}`), time });
    } else if (line.includes("instruction trace error")) errors.push(line.trim());
    else throw new Error(`unexpected line from perf: ${line}`);
  }
  return { branches, errors };
}
