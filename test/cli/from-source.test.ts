import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { generateRecording } from "../bench/generate.js";
import { input, itrace } from "../support/itrace.js";
import { temporaryFolder } from "../support/temporary-folder.js";

/** Large enough for workers. */
const recording = generateRecording(temporaryFolder(), { bytes: 4_000_000, cpus: 2, threads: 3 });

test.each([[["demo"]], [["profile", ...input(recording), "--jobs", "2"]]])(
  "`npm run dev` gives from source what the built command gives (%#)",
  (args) => {
    const { status, stdout } = spawnSync("npm", ["run", "--silent", "dev", "--", ...args], { encoding: "utf8" });
    expect({ status, stdout }).toEqual({ status: 0, stdout: itrace(args).stdout });
    expect(stdout).not.toBe("");
  },
);
