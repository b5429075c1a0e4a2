import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { COMMAND, environment, input, SAMPLE_RECORDING } from "../support/itrace.js";

const REPORT = `
  const { scripts } = require(${JSON.stringify(COMMAND)});
  process.on("exit", () => console.error(JSON.stringify([...scripts.values()].map((it) => it.cachedDataRejected))));`;

// V8 drops a cache without a word, as when the training run has changed its flags.
test.each([[[]], [["script"]]])("V8 accepts the compiled code of every script for the command %j", (command) => {
  const args = ["-", ...command, ...input(SAMPLE_RECORDING), "--itrace=cr"];
  const { stderr } = spawnSync(process.execPath, args, { input: REPORT, env: environment, encoding: "utf8" });
  expect(new Set(JSON.parse(stderr))).toEqual(new Set([false]));
});
