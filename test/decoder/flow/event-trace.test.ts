import { describe, expect, test } from "vitest";
import type { Packets } from "../../../src/testing/encode/packets.js";
import { eventsOf, linesOf, textOf } from "../../support/itrace.js";
import { hasPerf } from "../../support/perf.js";
import { recordFlow } from "../../support/record-flow.js";
import { expectLikePerf } from "../../support/script.js";

const FIELDS = "event,flags,ip,addr,synth";

describe("event trace", () => {
  const code = "main: nop; a: nop; b: syscall   handler: nop; leave: iret";
  const on = { interruptFlag: true };
  const [INTR, IRET] = [1, 2];
  const record = (packets: (p: Packets) => Packets) =>
    recordFlow({
      code,
      terms: { event: true },
      packets: (p) => packets(p.psbStart().mode(64, on).fup("main").psbEnd()),
    });
  const spelled = async (packets: (p: Packets) => Packets) => {
    const recording = record(packets);
    const events = await eventsOf(recording, { itrace: "bIe" });
    return events.map(({ event, ip, addr }) => `${event} ${recording.name(ip)}→${recording.name(addr)}`).join(", ");
  };

  const cases: [string, (p: Packets) => Packets, string][] = [
    [
      "a CFE with its IP bit takes the FUP",
      (p) => p.cfe(IRET, 0, { ip: true }).fup("a").pgd(),
      "evt a→0, branches b→0",
    ],
    [
      "a CFE without it comes with the interrupt, and so does its EVD",
      (p) => p.evd(0, 0x1234).cfe(INTR, 14).fup("a").tip("handler"),
      "evt a→handler, branches a→handler",
    ],
    [
      "a CFE stands alone while tracing is off",
      (p) => p.cfe(INTR, 32).fup("a").pgd().cfe(IRET).pge("a"),
      "evt a→0, branches a→0, evt a→0, branches 0→a",
    ],
    [
      "an instruction changes the interrupt flag",
      (p) => p.mode(64).fup("a").mode(64, on).fup("b").pgd(),
      "iflag a→0, iflag b→0, branches b→0",
    ],
    [
      "an interrupt and its return change the flag",
      (p) => p.fup("a").mode(64).tip("handler").mode(64, on).tip("a"),
      "iflag a→handler, branches a→handler, iflag leave→a, branches leave→a",
    ],
    [
      "the end and the start of tracing change the flag",
      (p) => p.mode(64).pgd().mode(64, on).pge("b").pgd(),
      "iflag b→0, branches b→0, iflag 0→b, branches 0→b, branches b→0",
    ],
  ];

  test.each(cases)("%s", async (_, packets, expected) => expect(await spelled(packets)).toBe(expected));

  test("a CFE that no FUP follows belongs to the next TIP", async () => {
    const events = await spelled((p) => p.fup("a").tip("handler").cfe(IRET).tip("a"));
    expect(events).toBe("branches a→handler, evt leave→a, branches leave→a");
  });

  test.skipIf(!hasPerf).each(cases)("as in perf: %s", (_, packets) => {
    expectLikePerf(record(packets), `--itrace=i1ibIe -F ${FIELDS}`);
  });
});

describe("emulated ptwrite", () => {
  const mark = Buffer.from("\x0f\x0bperf,ptwrite  ").toString("hex");
  const bits = Array.from({ length: 64 }, (_, bit) => `nop; jb.s bit${bit}; bit${bit}:`).join(" ");
  const code = `main: call write; syscall   write: jmp.s value; bytes ${mark}; value: ${bits} ret`;
  const value = 0x8123456789abcdefn;
  const outcomes = value.toString(2).replaceAll("1", "T").replaceAll("0", "N");
  const whole = (p: Packets) =>
    p
      .psb("main")
      .tnt(outcomes.slice(0, 9))
      .cyc(3)
      .longTnt(`${outcomes.slice(9)}T`)
      .pgd();
  const cut = (p: Packets) => p.psb("main").tnt(outcomes.slice(0, 30));

  test("the 64 branches after the mark are its value", async () => {
    const events = await eventsOf(recordFlow({ code, packets: whole }), { itrace: "we" });
    expect(events.map(({ payload }) => payload)).toEqual([{ kind: "ptwrite", hasIp: false, value }]);
  });

  test("fewer are an error", async () => {
    const text = await textOf(recordFlow({ code, packets: cut }), { itrace: "we" });
    expect(linesOf(text)).toEqual([expect.stringContaining("code 11")]);
  });

  test.skipIf(!hasPerf)("both are as in perf", () => {
    expectLikePerf(recordFlow({ code, packets: whole }), `--itrace=bwe -F ${FIELDS}`);
    expectLikePerf(recordFlow({ code, packets: cut }), "--itrace=we");
  });
});
