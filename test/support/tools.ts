import { execFileSync, spawnSync } from "node:child_process";

/** The programs that some tests need. `.ci/run` installs them all. */
export const TOOLS = ["perf", "gcc", "g++", "as", "c++filt", "readelf", "zstd", "xz", "parallel", "script"] as const;

/** For `skipIf`. In CI a missing tool is a failure, never a reason to skip. */
export const lacks = (...tools: (typeof TOOLS)[number][]) =>
  !process.env.CI && tools.some((tool) => spawnSync(tool, ["--version"]).status !== 0);

/** A program's standard output. */
export const run = (tool: string, args: string[], input?: Uint8Array) =>
  execFileSync(tool, args, { input, stdio: "pipe", maxBuffer: 1 << 28 });
