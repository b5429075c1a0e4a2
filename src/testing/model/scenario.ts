import { type AssemblerOptions, assemble, type Code } from "../encode/assembler.js";
import { ByteWriter } from "../encode/byte-writer.js";
import { elfImage } from "../encode/elf-writer.js";
import { run, type Step, type ThreadModel } from "./interpreter.js";
import { type MachineOptions, type Process, recordProcesses } from "./machine.js";
import { type Program, sourceOf } from "./program.js";

const MAX_SPAWNED = 6;

export interface ProcessModel extends AssemblerOptions {
  /** A model program, or assembler text with the interpreter's hints. */
  program: Program | string;
  /** Makes its binary a shared object, which is mapped away from its own addresses. */
  shared?: boolean;
  threads?: ThreadModel[];
  /** The first thread's first system call starts a process, which then does the same as that thread. */
  forks?: boolean;
}

/** Plain data that decides a whole recording, so that fast-check can print and shrink it. */
export interface Scenario {
  processes: ProcessModel[];
  machine?: MachineOptions;
}

/** Runs and records a scenario. `threads` is the truth, and `codes` has the code of each of its processes. */
export function runScenario({ processes, machine }: Scenario) {
  const sources = processes.map(({ program }) => (typeof program === "string" ? program : sourceOf(program)));
  const codes = processes.map((model, index) => assemble(sources[index], model));
  const executed = processes.map(({ shared, threads = [{}] }, index) => {
    const [name, code] = [`program${index}`, codes[index]];
    return { name, image: elfImage(`/bin/${name}`, code, { shared }), bits: code.bits, ...runThreads(code, threads) };
  });
  const children = executed.flatMap((parent, index) => (processes[index].forks ? childOf(parent) : []));
  const file = new ByteWriter();
  const truth = recordProcesses(file, [...executed, ...children], machine);
  return { data: file.bytes, images: executed.map(({ image }) => image), sources, codes, ...truth };
}

/** Runs some threads, and then the first few of those that they start. */
function runThreads(code: Code, first: ThreadModel[]): Pick<Process, "threads" | "spawnedAt"> {
  const waiting = [...first];
  const threads: Step[][] = [];
  const spawnedAt: Step[] = [];
  for (const options of waiting) {
    const steps = [...run(code, options)];
    threads.push(steps);
    for (const step of steps.filter(({ spawns }) => spawns)) {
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
