// Records a small C program by stepping through it, for the views that need real debug information.

import { imageOf, LINKER_FLAGS, stepsOf } from "../../samples/source/stepping.js";
import { recordProcesses } from "../../src/testing/model/machine.js";
import { toolchain } from "../machine/elf/toolchain.js";

/**
 * The C library is not recorded, so the trace starts at `main`. An interrupt ends it where `main` would return, or after
 * the first instruction of `stopIn`.
 */
export function recordCompiled(name: string, source: string, compile: string, stopIn?: string) {
  const tools = toolchain();
  tools.write("program.c", source);
  tools.run(`${compile} -O2 -no-pie -fno-pie ${LINKER_FLAGS} -o ${name} program.c`);
  const image = imageOf(tools.path(name), tools.path(name));
  const steps = stepsOf(image, tools.path(name));
  const addressOf = (symbol: string) => image.start + BigInt(tools.offset(name, symbol));
  const [start, stop] = [addressOf("main"), stopIn && addressOf(stopIn)];
  const own = steps.slice(steps.findIndex(({ ip }) => ip === start));
  let depth = 0;
  const end = own.findIndex(({ kind }, index) => {
    depth += Number(kind === "call") - Number(kind === "return");
    return depth < 0 || (stop && own[index - 1]?.ip === stop);
  });
  const path = tools.path(`${name}.data`);
  recordProcesses(path, [{ name, image, bits: 64, threads: [[...own.slice(0, end), { ...own[end], kind: "async" }]] }]);
  return { path, instructions: end };
}
