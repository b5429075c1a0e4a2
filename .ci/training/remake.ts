// Makes program and perf.data from program.cc, on x86-64 Linux: npx tsx .ci/training/remake.ts
// The recording is encoded in software: two threads each repeat one real run, with invented interrupts.

import { fileURLToPath } from "node:url";
import { imageOf, LINKER_FLAGS, run, stepsOf } from "../../samples/source/stepping.js";
import type { Step } from "../../test/support/model/interpreter.js";
import { simulate } from "../../test/support/model/simulation.js";

/** As a shared object it calls even its own functions through the PLT. */
const FLAGS =
  "-O0 -shared -fPIC -nostdlib -fno-exceptions -fno-stack-protector -mno-red-zone -Wl,-e,start,-z,now".split(" ");
const LOADER = "/lib64/ld-linux-x86-64.so.2";

const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const interruptAt = ({ ip }: Step): Step => ({ kind: "async", ip, size: 0, next: ip, taken: true, indirect: false });

const program = local("program");
// The loader binds nothing in a file that needs no library.
run("g++", ...FLAGS, LINKER_FLAGS, "-o", program, local("program.cc"), "-Wl,--no-as-needed", "-lc");
// Like a library of a distribution, it names a debug file that is not there.
run("objcopy", "--strip-all", `--add-gnu-debuglink=${local("program.cc")}`, program);
const image = imageOf(program, "/program");
const steps = stepsOf(image, LOADER, program).flatMap((step, index) =>
  index % 97 === 50 ? [interruptAt(step), step] : step,
);
simulate(local("perf.data"), [{ name: "training", image, bits: 64, threads: [steps, steps] }], {
  switchChance: 0.3,
  encoding: { cyc: true, psbBytes: 128 },
});
