// Builds demo.c, single-steps it, and encodes that execution as an Intel PT recording.

import { mkdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { recordProcesses } from "../../src/testing/model/machine.js";
import { imageOf, LINKER_FLAGS, run, stepsOf } from "./stepping.js";

const RECORDED_PATH = "/bin/demo";
const FLAGS = "-O0 -static -nostdlib -no-pie -fno-pie -fno-stack-protector".split(" ");

const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));

const program = local(`../symfs${RECORDED_PATH}`);
mkdirSync(dirname(program), { recursive: true });
const build = (...more: string[]) => run("gcc", ...FLAGS, LINKER_FLAGS, ...more, "-o", program, local("demo.c"));
// The build id is that of the code alone, so files that were made from the sample match it for as long as that stays.
build();
const { buildId } = imageOf(program, RECORDED_PATH);
// Source paths count from the root of the project.
build("-g", `-fdebug-prefix-map=${resolve(local("../.."))}=.`, `-Wl,--build-id=0x${buildId}`);
const image = imageOf(program, RECORDED_PATH);
const steps = stepsOf(image, program);
const { threads } = recordProcesses(local("../perf.data"), [{ name: "demo", image, bits: 64, threads: [steps] }], {
  cpus: 2,
  switchChance: 0.15,
  encoding: { cyc: true, psbBytes: 2048, ticksPerInstruction: 2 },
});
console.log(`${steps.length} instructions, ${threads[0].branches.length} branches`);
