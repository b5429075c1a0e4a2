import { execFileSync, spawnSync } from "node:child_process";

/** In CI a missing tool is a failure, never a reason to skip. */
export const lacks = (tool) => !process.env.CI && spawnSync(tool, ["--version"]).status !== 0;

export const run = (tool, args, input?) => execFileSync(tool, args, { input, stdio: "pipe", maxBuffer: 1 << 28 });
