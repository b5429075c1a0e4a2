import { describe, expect, test } from "vitest";
import { decodeFlow } from "../../support/flow-notation.js";
import { textOf } from "../../support/itrace.js";
import { hasPerf } from "../../support/perf.js";
import { type Flow, recordFlow } from "../../support/record-flow.js";
import { expectLikePerf, inject, perfScript, recordProgram, script } from "../../support/script.js";

const code = "main: nop; a: call f; back: jmp *; done: syscall   f: jz out; out: ret   handler: iret";
const scenario: Flow = {
  code,
  packets: (p) => p.psb("main").fup("a").tip("handler").tip("a").tnt("TT").psb("back").tip("done").pgd().pge("main"),
};
const withoutTnt: Flow = { code, terms: { notnt: true }, packets: (p) => p.psb("main").tip("back").tip("done").pgd() };
const program = recordProgram({ encoding: { psbBytes: 64 } });

test("q samples each address in the trace, and has the branches that need no code", async () => {
  expect(await decodeFlow(scenario, { itrace: "qibe" })).toBe(
    "main, a, interrupt a→handler, handler, a, back, done, begin 0→main, main",
  );
});

test("qq samples only the addresses of PSBs", async () => {
  expect(await decodeFlow(scenario, { itrace: "qqibe" })).toBe("main, back");
});

test("a trace without TNT packets is decoded as with q", async () => {
  expect(await decodeFlow(withoutTnt, { itrace: "ibe" })).toBe("main, back, done");
});

test("q needs no code", async () => {
  const packets: Flow["packets"] = (p) => p.psb(0x9000n).tnt("T").tip("done");
  expect(await decodeFlow({ code, packets }, { itrace: "qie" })).toBe("0x9000, done");
});

test.each(["qib", "qqi"])("%s does not depend on where the work is cut", async (itrace) => {
  const whole = await textOf(program, { itrace });
  expect(whole).not.toBe("");
  expect(await textOf(program, { itrace, windowBytes: 100, jobs: 2 })).toBe(whole);
});

describe.skipIf(!hasPerf).each(["qibe", "qqibe"])("%s, as in perf", (letters) => {
  test("hand-made traces", () => {
    for (const flow of [scenario, withoutTnt]) expectLikePerf(recordFlow(flow), `--itrace=${letters} -F +flags`);
  });

  test("a program on two processors, also through an injected file", () => {
    const fields = "-F tid,cpu,period,event,ip";
    const wanted = perfScript(program, `--itrace=${letters} ${fields}`);
    expect(script(program, `--itrace=${letters} ${fields}`)).toBe(wanted);
    expect(perfScript(inject(program, `--itrace=${letters}`), fields)).toBe(wanted);
  });
});
