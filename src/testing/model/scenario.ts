import { join } from "node:path";
import { type AssemblerOptions, assemble, type Code } from "../assembler.js";
import { elfImage, installImage } from "../elf-writer.js";
import { temporaryFolder } from "../temporary-folder.js";
import { type RunOptions, run } from "./interpreter.js";
import { compile, type Program } from "./program.js";
import { type MachineOptions, type Process, simulate } from "./simulation.js";

const MAX_SPAWNED = 6;

export interface ProcessModel extends AssemblerOptions {
  /** A model program, or assembler text with the interpreter's hints. */
  program: Program | string;
  shared?: boolean;
  threads?: RunOptions[];
  /** The first thread's first system call starts a process, which then does the same as that thread. */
  forks?: boolean;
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
    return { name, image, bits: code.bits, ...runThreads(code, threads) };
  });
  const children = executed.flatMap((parent, index) => (processes[index].forks ? childOf(parent) : []));
  return { folder, path, symfs, codes, ...simulate(path, [...executed, ...children], machine) };
}

/** Runs some threads, and then the first few of those that they start. */
function runThreads(code: Code, first: RunOptions[]): Pick<Process, "threads" | "spawnedAt"> {
  const [waiting, threads, spawnedAt] = [[...first], [], []];
  for (const options of waiting) {
    threads.push([...run(code, options)]);
    for (const step of threads.at(-1).filter(({ spawns }) => spawns)) {
      if (waiting.length >= first.length + MAX_SPAWNED) break;
      spawnedAt[waiting.length] = step;
      waiting.push({ ...options, ...step.spawns });
    }
  }
  return { threads, spawnedAt };
}

function childOf(parent: Process): Process[] {
  const [steps] = parent.threads;
  const step = steps
    .slice(0, -1)
    .findIndex(({ kind, ip, size, next }) => kind === "syscall" && next === ip + BigInt(size));
  return step < 0 ? [] : [{ ...parent, threads: [steps.slice(step + 1)], spawnedAt: [], forkedAt: steps[step] }];
}
