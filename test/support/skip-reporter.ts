import type { Reporter, TestModule } from "vitest/node";
import { lacks, TOOLS } from "./tools.js";

/** Says why tests were skipped, and fails a run in CI that skipped any. */
export class SkipReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]) {
    const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")]);
    if (skipped.length === 0) return;
    if (process.env.CI) {
      console.error(`No test may be skipped in CI:\n${skipped.map((test) => `  ${test.fullName}`).join("\n")}`);
      process.exitCode = 1;
      return;
    }
    const missing = TOOLS.filter((tool) => lacks(tool));
    if (missing.length > 0) console.log(`Skipped the tests that need what is not installed: ${missing.join(", ")}.`);
    if (process.platform !== "linux" || process.arch !== "x64") console.log("Skipped the tests for x86-64 Linux.");
  }
}
