import { describe, expect, test } from "vitest";
import { SAMPLE } from "../../../src/testing/encode/perf-attrs.js";
import { eventsOf } from "../../support/itrace.js";
import { hasPerf } from "../../support/perf.js";
import { recordFlow } from "../../support/record-flow.js";
import { inject, perfScript, script } from "../../support/script.js";

const sampleType = SAMPLE.identifier | SAMPLE.ip | SAMPLE.tid | SAMPLE.time | SAMPLE.cpu | SAMPLE.period;
const OWN_FRAME = 0x1234n;

/** Two samples interrupt `g`. One has raw data, and the other has a call chain of its own. */
const recording = recordFlow({
  cpus: 1,
  code: "main: call f; syscall; f: call g; ret; g: nop; here: nop; ret",
  attrs: [
    { name: "cycles", type: 0, config: 0, sampleType: sampleType | SAMPLE.raw },
    { name: "cache-misses", type: 0, config: 3, sampleType: sampleType | SAMPLE.callchain },
  ],
  packets: (p) => p.psb("main", { tsc: 1000 }).fup("here").pgd().tsc(3000).pge("here").tnt("TT").pgd(),
  records: (file, { image }) => {
    const ip = image.start + 14n;
    file.sample("cycles", { ip, time: 2000, raw: Uint8Array.of(1, 2, 3, 4) });
    file.sample("cache-misses", { ip, time: 2001, callchain: [-512n, ip, OWN_FRAME] });
  },
});
const { name } = recording;

test("G and L give recorded samples the stacks that they lack", async () => {
  const [cycles, misses] = await eventsOf(recording, { itrace: "GL" });
  expect(cycles.callchain.map(name)).toEqual(["here", "f+5", "main+5"]);
  expect(misses.callchain).toEqual([recording.address("here"), OWN_FRAME]);
  for (const { branchStack } of [cycles, misses])
    expect(branchStack.map(({ from, to }) => `${name(from)}→${name(to)}`)).toEqual(["here→0", "f→g", "main→f"]);
});

describe.each(["G", "L", "G2L1"])("an injected file with %s", (letters) => {
  const fields = `-F event,ip,sym${letters.includes("L") ? ",brstack" : ""}`;

  test("prints the same", ({ skip }) => {
    const injected = inject(recording, `--itrace=${letters}`);
    const text = script(recording, `--itrace=${letters} ${fields}`);
    expect(script(injected, fields)).toBe(text);
    skip(!hasPerf, "the rest needs perf");
    expect(perfScript(injected, fields)).toBe(text);
  });
});

test("inject filters recorded samples too", () => {
  expect(script(inject(recording, "--itrace=e -S here"))).toContain("cycles");
  expect(script(inject(recording, "--itrace=e -S f"))).toBe("");
});
