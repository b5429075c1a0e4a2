import { gunzipSync } from "node:zlib";
import { Profile } from "pprof-format";
import { beforeAll, describe, expect, test } from "vitest";
import { type ExportOptions, exportCalls, profileOf } from "../../src/index.js";
import { toolchain } from "../machine/elf/toolchain.js";
import { captured, input, itrace, linesOf, using } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";
import { lacks } from "../support/tools.js";

const ROUNDS = 200;
const SOURCE = `#define INLINE static inline __attribute__((always_inline))
INLINE void nops(void) { asm("nop; nop; nop"); }
__attribute__((noinline)) void leaf(void) {
  nops();
}
INLINE void middle(void) {
  nops();
  leaf();
  asm("nop");
}
void _start(void) {
  for (;;) {
    middle();
    nops();
    asm("nop");
  }
}
`;
const BASE = 0x5000000n;
const tools = toolchain();

describe.skipIf(lacks("gcc"))("inlined functions in the views", () => {
  let recorded: { path: string };
  beforeAll(() => {
    tools.write("program.c", SOURCE);
    tools.run("gcc -O2 -g -fcf-protection=none -falign-loops=1 -nostdlib -static-pie program.c -o program");
    const [start, leaf] = ["_start", "leaf"].map((name) => BASE + BigInt(tools.offset("program", name)));
    const afterCall = start + 8n;
    const { path } = recordFlow({
      code: "nop",
      timed: true,
      records: (file, { packets }) => {
        file.mmap2({ path: tools.path("program"), start: BASE, size: 0x2000 }, { time: 1 });
        const trace = packets().psb(undefined, { tsc: 1000 }).mode(64).pge(start);
        // Each PSB lies inside leaf(), so that windows begin with inlined frames open.
        for (let round = 1; round <= ROUNDS; round++) trace.psb(leaf + 1n, { tsc: 1000 * (round + 1) }).tip(afterCall);
        file.trace(trace.fup(start).pgd().bytes, { time: 1 });
      },
    });
    recorded = { path };
  });

  const exported = (options: ExportOptions) =>
    using(
      recorded,
      (recording) => captured((to) => exportCalls(recording, to, { inline: true, jobs: 1, ...options })),
      options,
    );
  const folded = async (options: ExportOptions = {}) =>
    linesOf(String(await exported({ format: "folded", weight: "instructions", ...options })));

  test("are frames of a flame graph, around the calls that they make", async () => {
    expect(await folded()).toEqual([
      `demo;_start ${2 * ROUNDS}`,
      `demo;_start;middle ${2 * ROUNDS}`,
      `demo;_start;middle;leaf ${ROUNDS}`,
      `demo;_start;middle;leaf;nops ${3 * ROUNDS}`,
      `demo;_start;middle;nops ${3 * ROUNDS}`,
      `demo;_start;nops ${3 * ROUNDS}`,
    ]);
  });

  test.each([{ weight: "instructions" }, { weight: "time" }, { roots: ["middle"] }] as ExportOptions[])(
    "do not depend on how the work is cut: %j",
    async (options) => {
      const whole = await folded(options);
      expect(whole.length).toBeGreaterThan(1);
      expect(await folded({ ...options, windowBytes: 300 })).toEqual(whole);
      expect(await folded({ ...options, windowBytes: 300, jobs: 2 })).toEqual(whole);
    },
  );

  test("have rows in a profile, without calls, and leave the totals of real functions alone", async () => {
    const [plain, inlined] = await using(recorded, async (recording) => [
      await profileOf(recording, { sort: "name" }),
      await profileOf(recording, { sort: "name", inline: true }),
    ]);
    expect(inlined.functions).toMatchObject([
      { name: "_start", instructions: 2 * ROUNDS, total: plain.functions[0].total },
      { name: "leaf", instructions: ROUNDS, calls: ROUNDS, total: plain.functions[1].total },
      { name: "middle", inlined: true, instructions: 2 * ROUNDS, calls: 0, mean: null },
      { name: "nops", inlined: true, instructions: 9 * ROUNDS, calls: 0 },
    ]);
    expect(itrace(["profile", ...input(recorded), "--inline"]).stdout).toMatch(/^ +- .* nops {2}\[inlined\]$/m);
  });

  test("are lines of pprof's locations", async () => {
    const profile = Profile.decode(gunzipSync(await exported({ format: "pprof" })));
    const text = (index) => profile.stringTable.strings[Number(index)];
    const byId = (list, id) => list.find((it) => it.id === id);
    const lineText = ({ functionId, line }) => `${text(byId(profile.function, functionId).name)}:${line}`;
    const column = profile.sampleType.findIndex(({ type }) => text(type) === "instructions");
    const samples = profile.sample
      .filter(({ value }) => value[column] > 0)
      .map(({ locationId, value }) => {
        const locations = locationId.map((id) => byId(profile.location, id).line.map(lineText).join(" in "));
        return `${locations.join(" < ")} ${Number(value[column]) / ROUNDS}`;
      });
    expect(samples.sort()).toEqual([
      "_start:12 1",
      "_start:15 1",
      "leaf:5 < middle:8 in _start:13 1",
      "middle:8 in _start:13 1",
      "middle:9 in _start:13 1",
      "nops:2 in _start:14 3",
      "nops:2 in leaf:4 < middle:8 in _start:13 3",
      "nops:2 in middle:7 in _start:13 3",
    ]);
    expect(profile.function.map(({ filename }) => text(filename))).toContain(tools.path("program.c"));
  });

  test.each([
    ["latency", "-T"],
    ["graph", "-G"],
  ])("%s %s says where one is inlined", (view, flag) => {
    expect(itrace([view, ...input(recorded), flag, "nops"]).stderr).toContain(
      "no call of 'nops' was seen: it is inlined in _start (program.c:13, program.c:14), leaf (program.c:4);",
    );
  });

  test.each([
    [{ format: "perfetto" }, "--inline is for folded, svg and pprof"],
    [{ format: "pprof", depth: 2 }, "give --inline or --depth"],
  ] as [ExportOptions, string][])("are refused with %j", (options, message) =>
    expect(exported(options)).rejects.toThrow(message),
  );
});
