// The model for tests that need more of the truth than `itrace/testing` gives: every step, with its stack.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { installImage } from "../../src/testing/encode/elf-writer.js";
import { scenarios as chosenScenarios, type Scenario } from "../../src/testing/index.js";
import { runScenario } from "../../src/testing/model/scenario.js";
import { temporaryFolder } from "./temporary-folder.js";

/** What every machine may meet. */
export const ORDINARY = { threads: true, recursion: true, interrupts: true, zeroLengthCalls: true, encodings: true };
export const HARD_STACKS = { tailCalls: true, exceptions: true, signals: true, switchedStacks: true, forks: true };

/** `machine` and `encoding` are fixed choices. */
export function scenarios({ hardStacks = false, machine = {}, encoding = {}, ...rest } = {}) {
  return chosenScenarios({ ...ORDINARY, ...(hardStacks && HARD_STACKS), ...rest, machine: { ...machine, encoding } });
}

/** Runs a scenario, and records it in a temporary folder. */
export function recordScenario(scenario: Scenario) {
  const folder = temporaryFolder();
  const [path, symfs] = [join(folder, "perf.data"), join(folder, "symfs")];
  const { data, images, ...truth } = runScenario(scenario);
  writeFileSync(path, data);
  for (const image of images) installImage(symfs, image);
  return { folder, path, symfs, ...truth };
}
