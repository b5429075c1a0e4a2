import { expect, test, vi } from "vitest";
import { RowWriter } from "../../../decoder/flow/row-writer.js";
import { flow, withoutWebAssembly } from "../../support/flow-notation.js";
import { all, textOf, using } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { recordProgram } from "../../support/script.js";

const psbsInJavaScript = vi.spyOn(RowWriter.prototype, "reachPsb");

test.each(["be", "ei200ns", "ei7ig"])("WebAssembly takes PSBs, and %s gives the same", async (itrace) => {
  const recording = recordProgram({ encoding: { cyc: false, psbBytes: 128 } }, 5000);
  const read = async () => {
    psbsInJavaScript.mockClear();
    return [await textOf(recording, { itrace, nanoseconds: true }), psbsInJavaScript.mock.calls.length] as const;
  };
  const [[fastText, fastCount], [slowText, slowCount]] = [await read(), await withoutWebAssembly(read)];
  expect(fastText).toBe(slowText);
  // It leaves those before which an instruction is sampled.
  expect(fastCount).toBeLessThan(0.8 * slowCount);
});

flow("a PSB that only tells the time still empties the return stack", {
  cpus: 1,
  code: "main: call f; syscall   f: nop; g: ret",
  packets: (p) => p.psb("main", { tsc: 10, cbr: 20 }).psb("g", { tsc: 20, cbr: 20 }).tnt("T"),
  expected: "call main→f, mismatch@g",
});

flow("the address after such a PSB is compressed against its own", {
  cpus: 1,
  code: "main: jmp *   f: jmp *   g: syscall",
  packets: (p) => p.psb("main", { tsc: 10 }).tip("f").psb("f", { tsc: 20 }).tip("g").pgd(),
  expected: "jmp main→f, jmp f→g, end syscall g→0",
});

test("the PSB at which the flow starts still tells since when its function runs", async () => {
  const recording = recordFlow({
    cpus: 1,
    code: "main: nop; jmp *   f: syscall",
    packets: (p) => p.psb("main", { tsc: 1000 }).tsc(5000).tip("f").pgd(),
  });
  const [main] = await using(recording, (opened) => all(opened.calls()));
  expect(main).toMatchObject({ function: { name: "main" }, duration: 4000 });
});
