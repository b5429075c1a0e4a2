import { assemble } from "../../src/testing/encode/assembler.js";
import { functionSources, type Statement } from "../../src/testing/model/program.js";
import { Random } from "../../src/testing/model/random.js";

const [LAYERS, FUNCTIONS_PER_LAYER] = [12, 40];
/** A module is layers of functions, each of which calls only into the next layer. */
const MODULE_FUNCTIONS = LAYERS * FUNCTIONS_PER_LAYER;

function body(index: number, random: Random): Statement[] {
  const work = (most: number) =>
    Array.from({ length: random.between(1, most) }, (): Statement => ({ kind: "work", size: random.between(1, 7) }));
  const when = (chance: number, body: Statement[]): Statement => ({ kind: "if", chance, body, otherwise: [] });
  const choice = (): Statement => ({
    kind: "if",
    chance: random.pick([0.02, 0.1, 0.5, 0.9, 0.98]),
    body: work(3),
    otherwise: random.chance(0.3) ? work(3) : [],
  });
  const statements = [...work(4), choice(), choice(), choice(), choice()];
  statements.push({ kind: "loop", times: random.between(1, 5), body: [...work(3), choice()] });
  if (random.chance(0.2)) statements.push({ kind: "switch", cases: [work(3), work(3), work(3)] });
  if (index % MODULE_FUNCTIONS >= MODULE_FUNCTIONS - FUNCTIONS_PER_LAYER) return statements;

  // Two call sites, each reached a little more than half the time, keep a call tree deep but finite.
  const callee = () =>
    FUNCTIONS_PER_LAYER - 1 - (index % FUNCTIONS_PER_LAYER) + random.between(0, FUNCTIONS_PER_LAYER - 1);
  const call = (): Statement =>
    random.chance(0.1) ? { kind: "indirect-call", callees: [callee(), callee()] } : { kind: "call", callee: callee() };
  return [when(0.6, [call()]), ...statements, when(0.6, [call()])];
}

/**
 * A program of some ten thousand basic blocks in each module, whose `main` makes a call and starts again for ever.
 * Functions that never run lie between those that do, to reach about `symbols` symbols and `binaryBytes` of code.
 */
export function workload({ modules = 1, symbols = 0, binaryBytes = 0, seed = 0 }) {
  const random = new Random(seed);
  const nameOf = (index: number) =>
    `layer${Math.floor(index / FUNCTIONS_PER_LAYER)}_step${index % FUNCTIONS_PER_LAYER}`;
  const functions = Array.from({ length: modules * MODULE_FUNCTIONS }, (_, index) => body(index, random));
  const hot = functionSources({ functions }, nameOf);
  const coldPerHot = Math.max(binaryBytes ? 1 : 0, Math.ceil(symbols / hot.length) - 1);
  const coldSize = Math.max(16, Math.floor(binaryBytes / hot.length / Math.max(1, coldPerHot)));
  const cold = (index: number) => Array.from({ length: coldPerHot }, (_, i) => `cold${index}_${i}: skip ${coldSize}`);
  const entries = (module: number) =>
    Array.from({ length: FUNCTIONS_PER_LAYER }, (_, index) => nameOf(module * MODULE_FUNCTIONS + index)).join(" ");
  // As the passes of a compiler do, the modules each run for a while, and then again.
  const passes = Array.from({ length: modules }, (_, i) => `.pass${i}: call * ${entries(i)}; jnz .pass${i} times=200`);
  const main = `main: ${modules > 1 ? `nop; ${passes.join("; ")}` : `call * ${entries(0)}`}; jmp main`;
  const lines = [main, ...hot.flatMap((source, i) => [source, ...cold(i)])];
  return assemble(lines.join("\n"), { base: 0x55d0_1234_5000n });
}
