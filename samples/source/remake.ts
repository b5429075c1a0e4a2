// Builds demo.c, single-steps it, and encodes that execution as an Intel PT recording.

import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { simulate } from "../../test/support/model/simulation.js";
import { imageOf, LINKER_FLAGS, run, stepsOf } from "./stepping.js";

const RECORDED_PATH = "/bin/demo";
const FLAGS = "-O0 -static -nostdlib -no-pie -fno-pie -fno-stack-protector".split(" ");

const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));

const program = local(`../symfs${RECORDED_PATH}`);
mkdirSync(dirname(program), { recursive: true });
run("gcc", ...FLAGS, LINKER_FLAGS, "-o", program, local("demo.c"));
const image = imageOf(program, RECORDED_PATH);
const steps = stepsOf(image, program);
const { threads } = simulate(local("../perf.data"), [{ name: "demo", image, bits: 64, threads: [steps] }], {
  cpus: 2,
  switchChance: 0.15,
  encoding: { cyc: true, psbBytes: 2048, ticksPerInstruction: 2 },
});
console.log(`${steps.length} instructions, ${threads[0].branches.length} branches`);
