import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { packetText } from "../../../src/output/text/packet-text.js";
import { PACKET_KINDS, readPayload } from "../../../synth/samples/packet-payloads.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { eventsOf, linesOf, textOf } from "../../support/itrace.js";
import { hasPerf } from "../../support/perf.js";
import { recordFlow } from "../../support/record-flow.js";
import { expectLikePerf, inject, perfScript, recordProgram, script } from "../../support/script.js";

const recording = recordFlow({
  terms: { ptw: true, pwr_evt: true },
  code: "main: nop; first: ptwrite; second: ptwrite; idle: hlt; begin: xbegin end; commit: xend; end: syscall",
  packets: (p) =>
    p
      .psb("main", { cbr: 12 })
      .ptw(0x6f6c6c6568n, { ip: true })
      .fup("first")
      .ptw(0x80000001, { size: 4, ip: true })
      .fup("second")
      .mwait(0x20, 1)
      .pwre(5, 2, { hardware: true })
      .exstop({ ip: true })
      .fup("idle")
      .pwrx(1, 5, 4)
      .cbr(31)
      .tsx("begin")
      .fup("begin")
      .tsx("commit")
      .fup("commit")
      .pgd(),
});

const enabled = { interruptFlag: true };
const interrupted = recordFlow({
  terms: { event: true },
  code: "main: nop; off: nop; fault: nop; jmp *; handler: iret; back: syscall",
  packets: (p) =>
    p
      .psbStart()
      .cbr(10)
      .mode(64, enabled)
      .fup("main")
      .psbEnd()
      .mode(64)
      .fup("off")
      .evd(0, 0xdead000)
      .cfe(1, 14, { ip: true })
      .fup("fault")
      .tip("handler")
      .cfe(2, 0, { ip: true })
      .fup("handler")
      .mode(64, enabled)
      .tip("back")
      .pgd(),
});

test("the library gives event trace with its data", async () => {
  expect((await eventsOf(interrupted, { itrace: "I" })).map(({ payload }) => payload)).toEqual([
    { kind: "iflag", interruptsEnabled: false, target: undefined },
    { kind: "evt", type: 1, vector: 14, hasIp: true, data: [{ type: 0, value: 0xdead000n }] },
    { kind: "evt", type: 2, vector: 0, hasIp: true, data: [] },
    { kind: "iflag", interruptsEnabled: true, target: interrupted.address("back") },
  ]);
});

test("the library gives each packet's payload, under an id of its event's own", async () => {
  const events = await eventsOf(recording, { itrace: "wp" });
  expect(events.map(({ payload }) => payload)).toMatchObject([
    { kind: "psb", offset: 0n },
    { kind: "cbr", ratio: 12 },
    { kind: "ptwrite", hasIp: true, value: 0x6f6c6c6568n },
    { kind: "ptwrite", hasIp: true, value: 0x80000001n },
    { kind: "mwait", hints: 0x20, extensions: 1 },
    { kind: "pwre", byHardware: true, cState: 5, subCState: 2 },
    { kind: "exstop", hasIp: true },
    { kind: "pwrx", lastCState: 1, deepestCState: 5, wakeReason: 4 },
    { kind: "cbr", ratio: 31 },
  ]);
  for (const { event, payload } of events) expect(event).toBe(payload?.kind);
  expect(new Set(events.map(({ id }) => id)).size).toBe(7);
});

test("a ratio that each PSB restates is one sample for a queue, however the work is cut", async () => {
  const long = recordProgram({ encoding: { psbBytes: 64 } });
  const options = { itrace: "p", fields: "cpu,event,synth" };
  const whole = await textOf(long, options);
  const count = (name: string) => linesOf(whole).filter((line) => line.includes(` ${name}: `)).length;
  expect(count("cbr")).toBeGreaterThan(0);
  expect(count("cbr")).toBeLessThan(count("psb"));
  for (const jobs of [1, 2]) expect(await textOf(long, { ...options, windowBytes: 100, jobs })).toBe(whole);
});

test("an injected file prints the same lines", () => {
  const fields = "-F tid,event,flags,synth,ip,sym,insn";
  expect(script(inject(recording, "--itrace=wpx"), fields)).toBe(script(recording, `--itrace=wpx ${fields}`));
});

test("any bytes are either a payload that prints as one line, or none", () => {
  const property = fc.property(fc.constantFrom(...PACKET_KINDS), fc.uint8Array({ maxLength: 60 }), (kind, raw) => {
    const payload = readPayload(kind, raw);
    if (payload) expect(packetText(payload)).toMatch(/^[ -~]{34,}$/);
    else expect(raw.length).toBeLessThan(12);
  });
  fc.assert(property, fuzzRuns(500));
});

describe.skipIf(!hasPerf)("stock perf", () => {
  test.each(["--itrace=wpx", "--itrace=wx -F tid,period,event,flags,synth,addr,ip,sym", ""])(
    "prints the same for '%s'",
    (args) => expectLikePerf(recording, args),
  );

  test("prints the same event trace, also from an injected file", () => {
    const fields = "-F tid,event,synth,ip";
    expectLikePerf(interrupted, "--itrace=I");
    expect(perfScript(inject(interrupted, "--itrace=I"), fields)).toBe(perfScript(interrupted, `--itrace=I ${fields}`));
  });

  test("reads the payloads of an injected file", () => {
    const fields = "-F tid,event,synth,ip";
    expect(perfScript(inject(recording, "--itrace=wp"), fields)).toBe(perfScript(recording, `--itrace=wp ${fields}`));
  });
});
