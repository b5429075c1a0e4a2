import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ItraceError } from "../base/errors.js";
import { installImage } from "./encode/elf-writer.js";
import { runScenario, type Scenario } from "./model/scenario.js";
import { branchesOf, callsOf, type TrueBranch, type TrueCall } from "./truth.js";

/** A recording, and what really happened in it. */
export interface Simulation {
  /** A perf.data. */
  readonly data: Uint8Array;
  /** For `openRecording`: the binaries, by their recorded paths. */
  readonly options: { readonly binaries: Readonly<Record<string, Uint8Array>> };
  /** Thread after thread, each in the order in which it took them. */
  readonly branches: readonly TrueBranch[];
  /** Thread after thread, each in the order in which they ended. The open ones come last, innermost first. */
  readonly calls: readonly TrueCall[];
  /** The assembler text of each process. */
  readonly sources: readonly string[];
  /** Writes `perf.data` and `symfs/` into a folder, and returns their paths. */
  writeTo(folder: string): { readonly path: string; readonly symfs: string };
}

/** Runs a scenario, or one thread of assembler text, and records it as Intel PT. The same input gives the same bytes. */
export function simulate(given: Scenario | string): Simulation {
  const scenario = typeof given === "string" ? { processes: [{ program: given }] } : given;
  if (!Array.isArray(scenario?.processes) || scenario.processes.length === 0)
    throw new ItraceError("USAGE", "bad scenario: expected assembler text, or an object with one or more processes");
  const { data, images, sources, codes, threads } = runScenario(scenario);
  return {
    data,
    options: { binaries: Object.fromEntries(images.map(({ path, file }) => [path, file])) },
    branches: threads.flatMap(branchesOf),
    calls: threads.flatMap((thread) => callsOf(thread, threads, codes[images.indexOf(thread.process.image)])),
    sources,
    writeTo(folder) {
      const [path, symfs] = [join(folder, "perf.data"), join(folder, "symfs")];
      mkdirSync(symfs, { recursive: true });
      for (const image of images) installImage(symfs, image);
      writeFileSync(path, data);
      return { path, symfs };
    },
  };
}
