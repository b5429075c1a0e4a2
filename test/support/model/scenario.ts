import { join } from "node:path";
import { type AssemblerOptions, assemble } from "../assembler.js";
import { elfImage, installImage } from "../elf-writer.js";
import { temporaryFolder } from "../temporary-folder.js";
import { type RunOptions, run } from "./interpreter.js";
import { compile, type Program } from "./program.js";
import { type MachineOptions, simulate } from "./simulation.js";

export interface ProcessModel extends AssemblerOptions {
  /** A model program, or assembler text with the interpreter's hints. */
  program: Program | string;
  shared?: boolean;
  threads?: RunOptions[];
}

/** Plain data that decides a whole recording, so that fast-check can print and shrink it. */
export interface Scenario {
  processes: ProcessModel[];
  machine?: MachineOptions;
}

/** Runs and records a scenario in a temporary folder. `threads` is the truth, and `codes` has each process's code. */
export function recordScenario({ processes, machine }: Scenario) {
  const folder = temporaryFolder();
  const [path, symfs] = [join(folder, "perf.data"), join(folder, "symfs")];
  const codes = processes.map((model) =>
    typeof model.program === "string" ? assemble(model.program, model) : compile(model.program, model),
  );
  const executed = processes.map(({ shared, threads = [{}] }, index) => {
    const [name, code] = [`program${index}`, codes[index]];
    const image = elfImage(`/bin/${name}`, code, { shared });
    installImage(symfs, image);
    return { name, image, bits: code.bits, threads: threads.map((thread) => [...run(code, thread)]) };
  });
  return { folder, path, symfs, codes, ...simulate(path, executed, machine) };
}
