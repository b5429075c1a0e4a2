import { describe, expect, test } from "vitest";
import { errataOf } from "../../../decoder/flow/errata.js";
import { decodeFlow, flow } from "../../support/flow-notation.js";
import { eventsOf } from "../../support/itrace.js";
import { hasPerf } from "../../support/perf.js";
import { type Flow, recordFlow } from "../../support/record-flow.js";
import { expectLikePerf, script } from "../../support/script.js";

const code = "main: nop; a: jmp *; b: nop; c: syscall   other: nop; jz other   enter: nop; launch: bytes 0f01c2";
const cpuid = (model: number) => `GenuineIntel,6,${model},1`;
const UNAFFECTED = cpuid(0x7a);

describe.each<Flow & { name: string; model: number; expected: string }>([
  {
    name: "BDM64: the branch before an abort has a wrong target",
    model: 0x3d,
    code,
    packets: (p) => p.psb("main").tip("other").tsx("abort").fup("b").tip("c").pgd(),
    expected: "jmp a→other, abort b→c, end syscall c→0",
  },
  {
    name: "SKD007: an overflow starts inside a CYC",
    model: 0x5e,
    code,
    packets: (p) => p.psb("main").u8(0x07).ovf().fup("b").pgd(),
    expected: "overflow@main, begin 0→b, end syscall c→0",
  },
  {
    name: "SKD022: a VM entry that ends the trace has a FUP",
    model: 0x8f,
    code,
    packets: (p) => p.psb("enter").fup("launch").pgd(),
    expected: "end vmentry launch→0",
  },
  {
    name: "Goldmont: a FUP gives the address after an indirect branch",
    model: 0x5c,
    code,
    packets: (p) => p.psb("main").fup("b").tip("c").pgd(),
    expected: "interrupt a→c, end syscall c→0",
  },
])("$name", ({ model, expected, ...scenario }) => {
  test("the recording's CPUID chooses it", async () => {
    expect(await decodeFlow({ ...scenario, cpuid: cpuid(model) })).toBe(expected);
    expect(await decodeFlow({ ...scenario, cpuid: UNAFFECTED })).not.toBe(expected);
  });

  test("--cpuid overrides that", () => {
    const [affected, sound] = [cpuid(model), UNAFFECTED].map((id) => recordFlow({ ...scenario, cpuid: id }));
    const args = "--itrace=be -F flags,ip,addr";
    const [withIt, without] = [script(sound, `${args} --cpuid 6/${model}`), script(affected, `${args} --cpuid none`)];
    expect(withIt).toBe(script(affected, args));
    expect(without).not.toBe(withIt);
  });
});

test("a processor that is unknown, or of another family, has none", () => {
  for (const cpu of [undefined, { family: 15, model: 0x5e }]) expect(Object.values(errataOf(cpu))).not.toContain(true);
});

describe("errata that need no switch", () => {
  const resumed = "overflow@main, begin 0→b, end syscall c→0";

  flow("BDM70: a PSB+ has a FUP although a TIP.PGE follows", {
    code,
    packets: (p) => p.psb("c").pgd().psb("main").pge("b").pgd(),
    expected: "end syscall c→0, begin 0→b, end syscall c→0",
  });
  flow("SKD010: no FUP follows an overflow", {
    code,
    packets: (p) => p.psb("main").ovf().tip("b").pgd(),
    expected: resumed,
  });
  flow("APL11: a TIP.PGD follows an overflow", {
    code,
    packets: (p) => p.psb("main").ovf().pgd().pge("b").pgd(),
    expected: resumed,
  });
  flow("APL12: a FUP follows an overflow while tracing is off", {
    code,
    packets: (p) => p.psb("main").ovf().fup("other").pge("b").pgd(),
    expected: resumed,
  });

  test("SKL168: a CYC and an MTC that are dropped before a PSB change no later time", async () => {
    const lastTime = async (isDropped: boolean) => {
      const packets: Flow["packets"] = (p) => {
        p.psb("main", { tsc: 1000, tma: [0, 0], cbr: 10 })
          .cyc(100)
          .mtc(1);
        if (!isDropped) p.cyc(100).mtc(2);
        return p
          .psb("main", { tsc: 5000, tma: [100, 0], cbr: 10 })
          .cyc(40)
          .tip("b");
      };
      return (await eventsOf(recordFlow({ code, cpus: 1, terms: { cyc: true }, packets }), { itrace: "b" }))[0].time;
    };
    expect(await lastTime(true)).toBe(await lastTime(false));
  });
});

describe("address filters", () => {
  const code = "main: nop; call: call f; back: jz far; last: nop   far: syscall   f: ret";
  const filter = "filter 0x1000/0xd@/bin/demo";
  const calls: [string, Flow][] = [
    ["the TIP.PGD has the target", { code, filter, packets: (p) => p.psb("main").pgd("f").pge("back") }],
    ["the TIP.PGD lacks it (SKL014)", { code, filter, packets: (p) => p.psb("main").pgd().pge("back") }],
    [
      "a stop filter holds the target",
      { code, filter: "stop 0x100f/1@/bin/demo", packets: (p) => p.psb("main").pgd().pge("back") },
    ],
  ];

  describe.each(calls)("a direct call leaves them, and %s", (_, scenario) => {
    flow("it ends the trace", { ...scenario, expected: "end call call→f, begin 0→back" });
    test.skipIf(!hasPerf)("as in perf", () => expectLikePerf(recordFlow(scenario), "--itrace=be -F +flags"));
  });

  for (const target of ["far", undefined]) {
    flow(`a conditional branch leaves them, ${target ? "with" : "without"} its target`, {
      code,
      filter,
      packets: (p) => p.psb("back").pgd(target),
      expected: "end jcc back→far",
    });
  }
});
