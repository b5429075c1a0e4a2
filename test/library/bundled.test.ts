// The library inside another program's bundle, with nothing installed beside it.

import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { BUILT_LIBRARY, textOf } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";
import { recordProgram } from "../support/script.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const PROGRAM = `
  import { openRecording, profileOf } from ${JSON.stringify(BUILT_LIBRARY)};
  const [path, symfs, options] = process.argv.slice(2);
  let workers = 0;
  process.on("worker", () => workers++);
  openRecording(path, { symfs }).then(async (recording) => {
    const { missing } = await recording.print(1, JSON.parse(options));
    const { functions } = await profileOf(recording, JSON.parse(options));
    console.error(JSON.stringify({ workers, functions: functions.length, missing: missing.map((it) => it.message) }));
  }).catch(({ code, message }) => console.error(JSON.stringify({ code, message })));`;

describe.each([
  ["esm", "program.mjs"],
  ["cjs", "program.cjs"],
] as const)("bundled as %s", async (format, name) => {
  const outfile = join(temporaryFolder(), name);
  await build({
    stdin: { contents: PROGRAM, resolveDir: "." },
    outfile,
    format,
    bundle: true,
    platform: "node",
    logLevel: "error",
  });
  function run({ path, symfs }, options = {}) {
    // The test runner's NODE_PATH would lead to the packages.
    const env = { ...process.env, NODE_PATH: "" };
    const { stdout, stderr } = spawnSync(process.execPath, [outfile, path, symfs, JSON.stringify(options)], {
      encoding: "utf8",
      env,
    });
    return { stdout, ...JSON.parse(stderr) };
  }

  test("it decodes in workers", async () => {
    const recorded = recordProgram({ encoding: { psbBytes: 256 } });
    expect(run(recorded, { jobs: 2, windowBytes: 300 })).toEqual({
      stdout: await textOf(recorded),
      workers: 4,
      functions: 5,
      missing: [],
    });
  });

  const RUST = "_RNvCs1234_4demo4main";
  const rust = recordFlow({
    code: `main: call ${RUST}; syscall   ${RUST}: ret`,
    packets: (p) => p.psb("main").tnt("T").pgd(),
  });

  test("Rust's names stay mangled, with the name of the package that is missing", () => {
    const missing = [expect.stringMatching(/stay mangled.*gecko-profiler-demangle/)];
    expect(run(rust)).toMatchObject({ stdout: expect.stringContaining(RUST), missing });
  });

  test("disassembly is refused, with the name of its package", () => {
    const refusal = { code: "UNSUPPORTED", message: expect.stringContaining("iced-x86") };
    expect(run(rust, { itrace: "i1i", fields: "ip,disasm" })).toMatchObject(refusal);
  });
});
