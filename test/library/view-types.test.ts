import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "../support/temporary-folder.js";

test("by the published types, a view takes a recording or a kernel trace, and nothing else", () => {
  const folder = temporaryFolder();
  const node = (...args: string[]) => spawnSync(process.execPath, args, { encoding: "utf8" });
  expect(spawnSync("npm", ["run", "types", folder]).status).toBe(0);
  expect(readFileSync(join(folder, "index.d.ts"), "utf8")).not.toContain("callSource");
  writeFileSync(
    join(folder, "use.mts"),
    `import { exportCalls, latencyOf, openKernelTrace, openRecording, profileOf, traceKernel } from "./index.js";
     await profileOf(await openRecording("perf.data"));
     await exportCalls(openKernelTrace("trace.txt"), "a.svg");
     await latencyOf(traceKernel({ command: ["ls"] }), { functions: ["schedule"] });
     // @ts-expect-error
     await profileOf("perf.data");`,
  );
  const flags = "--strict --noEmit --skipLibCheck --target es2022 --module esnext --moduleResolution bundler";
  const types = ["--typeRoots", resolve("node_modules/@types"), "--types", "node"];
  const checked = node("node_modules/typescript/bin/tsc", ...flags.split(" "), ...types, join(folder, "use.mts"));
  expect(checked).toMatchObject({ status: 0, stdout: "" });
});
