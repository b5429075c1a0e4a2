import { defineConfig } from "vitest/config";
import { SkipReporter } from "./test/support/skip-reporter.js";

/** Only a hang should time out, however loaded the machine is. A long fuzz run has no limit. */
const timeout = process.env.FUZZ_RUNS ? 0 : 600_000;

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "samples/*.test.mjs"],
    globalSetup: ["test/support/build.ts"],
    setupFiles: ["test/support/setup.ts"],
    reporters: ["default", new SkipReporter()],
    maxWorkers: "100%",
    testTimeout: timeout,
    hookTimeout: timeout,
  },
});
