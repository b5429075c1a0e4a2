// Times the text job on small recordings, in turns with `node -e 1`: tsx test/bench/small-files.ts RECORDING...
// The binaries of each are in a folder `symfs` beside it, or else beside its folder.

import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const RUNS = 21;
// Extra certificates slow the start of every Node process.
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;

function millisecondsOf(args: string[]) {
  const began = performance.now();
  const { status } = spawnSync(process.execPath, args, { env, stdio: "ignore" });
  if (status !== 0) throw new Error(`node ${args.join(" ")} ended with status ${status}`);
  return performance.now() - began;
}

console.log("| Recording | Size | `node -e 1` | itrace | Ratio |\n| --- | --- | --- | --- | --- |");
for (const path of process.argv.slice(2)) {
  const folder = dirname(path);
  const symfs = existsSync(join(folder, "symfs")) ? join(folder, "symfs") : join(folder, "../symfs");
  const job = ["dist/itrace.cjs", path, "--symfs", symfs, "--itrace=cr"];
  const turns = Array.from({ length: RUNS }, () => [millisecondsOf(["-e", "1"]), millisecondsOf(job)]);
  const [bare, own] = [0, 1].map((side) => turns.map((turn) => turn[side]).sort((a, b) => a - b)[RUNS >> 1]);
  const size = `${Math.round(statSync(path).size / 1000)} kB`;
  const cells = [basename(folder), size, `${bare.toFixed(0)} ms`, `${own.toFixed(0)} ms`, (own / bare).toFixed(2)];
  console.log(`| ${cells.join(" | ")} |`);
}
