import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { assemble } from "../../../src/testing/encode/assembler.js";
import { elfImage } from "../../../src/testing/encode/elf-writer.js";
import { Packets } from "../../../src/testing/encode/packets.js";
import { decodeFlow, flow } from "../../support/flow-notation.js";
import { eventsOf, input, itrace, linesOf } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const code = "main: call f; back: jz done; nop; done: syscall   f: jz out; nop; out: ret";
const WHOLE = "call main→f, jcc f→out, return out→back, jcc back→done, end syscall done→0";

describe("TRIG", () => {
  flow("tnt trig tnt trig tnt: with a count or without, it changes nothing", {
    code,
    packets: (p) => p.psb("main").tnt("T").trig(4).tnt("T").trig(0x11, { instructions: 0x0d06 }).tnt("T").pgd(),
    expected: WHOLE,
  });

  flow("trig fup: its FUP starts no interrupt", {
    code,
    packets: (p) => p.psb("main").tnt("T").trig(1, { ip: true }).fup("out").tip("back").tnt("T").pgd(),
    expected: WHOLE,
  });

  test("dump shows it", () => {
    const recording = recordFlow({ code, packets: (p) => p.psb().trig(4).trig(3, { ip: true, instructions: 258 }) });
    const lines = linesOf(itrace(["dump", input(recording)[0]]).stdout).filter((line) => line.includes("TRIG"));
    expect(lines.map((line) => line.slice(line.indexOf("TRIG")))).toEqual([
      "TRIG IP:0 MULT:0 TRBV 0x04",
      "TRIG IP:1 MULT:0 TRBV 0x03 ICNT 0x102",
    ]);
  });
});

describe("a lost TIP.PGE", () => {
  const ended = (p) => p.psb("done", { tsc: 10 }).pgd();
  const END = "end syscall done→0";

  test.each([{}, { cpus: 1 }])(
    "psb with an address: an error and a start, wherever the work is cut (%o)",
    async (mode) => {
      const packets = (p) => ended(p).psb("back", { tsc: 20_000 }).tsc(30_000).tnt("T").pgd();
      for (const windowBytes of [undefined, 1]) {
        expect(await decodeFlow({ code, packets, ...mode }, { windowBytes })).toBe(
          `${END}, mismatch@done, begin 0→back, jcc back→done, ${END}`,
        );
      }
    },
  );

  flow("tip: the same", {
    code,
    packets: (p) => ended(p).tip("done").pgd(),
    expected: `${END}, mismatch@done, begin 0→done, ${END}`,
  });

  flow("fup pgd: an error marks what ran", {
    code,
    packets: (p) => ended(p).fup("f").pgd(),
    expected: `${END}, mismatch@f`,
  });

  flow("psb with an address, then pge: none was lost (BDM70)", {
    code,
    packets: (p) => ended(p).psb("done").mode(64).pge("done").pgd(),
    expected: `${END}, begin 0→done, ${END}`,
  });
});

flow("psb, half a cyc, ovf: the overflow ends the PSB+ (SKD007)", {
  code,
  cpuid: "GenuineIntel,6,94,3",
  packets: (p) => p.psbStart().mode(64).fup("main").u8(0x3f).ovf().fup("done").pgd(),
  expected: "overflow@main, begin 0→done, end syscall done→0",
});

flow("tip fup pgd: a call through a null pointer faults at 0", {
  code: "main: call *; done: syscall",
  packets: (p) => p.psb("main").tip(0n).fup(0n).pgd().pge("done").pgd(),
  expected: "call main→0, end async 0→0, begin 0→done, end syscall done→0",
});

describe("the page of uprobes", () => {
  const PAGE = 0x7fffffffe000n;
  const probed = (packets) => ({
    code: "main: call f; done: syscall   f: call g; back: ret   g: nop 4; rest: ret",
    packets: (p) => packets(p.psb("main")),
    records: (file) => file.mmap2({ path: "[uprobes]", start: PAGE, size: 4096 }),
  });
  const START = "call main→f, call f→g";
  const END = "return back→done, end syscall done→0";

  flow("a single step there leaves the return stack alone", {
    ...probed((p) =>
      p
        .fup("g")
        .pgd()
        .pge(PAGE)
        .fup(PAGE + 4n)
        .pgd()
        .pge("rest")
        .tnt("TT")
        .pgd(),
    ),
    expected: `${START}, end async g→0, begin 0→0x7fffffffe000, no-code@0x7fffffffe000, begin 0→rest, return rest→back, ${END}`,
  });

  flow("so does the trampoline of a return probe", {
    ...probed((p) => p.tip(PAGE).pgd().pge("back").tnt("T").pgd()),
    expected: `${START}, return rest→0x7fffffffe000, no-code@0x7fffffffe000, begin 0→back, ${END}`,
  });

  flow("but not a branch there, which may have been a return", {
    ...probed((p) => p.fup("g").pgd().pge(PAGE).tip("back").tnt("T")),
    expected: `${START}, end async g→0, begin 0→0x7fffffffe000, no-code@0x7fffffffe000, begin 0→back, mismatch@back`,
  });
});

describe("a MOV to CR3", () => {
  const source = "main: jmp a   a: nop; first: bytes 0f22d8; b: jmp c   c: bytes 410f22d8; d: call f; syscall   f: ret";
  const program = assemble(source);
  function instructionsOf(packets) {
    const [trace, image] = ["trace.bin", "demo"].map((name) => join(temporaryFolder(), name));
    writeFileSync(trace, packets(new Packets(program).psb("main")).pad(16).bytes);
    writeFileSync(image, elfImage("/demo", program).file);
    const { stdout } = itrace(["--raw", trace, "--image", image, "--itrace=i1ie", "-F", "ip"]);
    return linesOf(stdout).map((line) => program.name(BigInt(`0x${line.trim()}`)));
  }

  test("without a PIP ends a raw trace, which may have a CR3 filter", () => {
    expect(instructionsOf((p) => p.pgd().pge("b").pgd())).toEqual(["main", "a", "first", "b", "c"]);
  });

  test("with a PIP does not", () => {
    expect(instructionsOf((p) => p.pip(0x1000n).pgd())).toEqual(["main", "a", "first", "b", "c"]);
    expect(instructionsOf((p) => p.pip(0x1000n).pip(0x2000n).tnt("T").pgd()).slice(4)).toEqual(["c", "d", "f", "d+5"]);
  });

  flow("never ends a trace of perf's", {
    code: "main: bytes 0f22d8; done: sysret",
    packets: (p) => p.psb("main").pgd(),
    expected: "end sysret done→0",
  });
});

test("without a nominal ratio, a cycle's length follows from the frequency of the TSC", async () => {
  const recording = recordFlow({
    code: "main: jz main",
    cpus: 1,
    clock: { nonTurboRatio: 0 },
    terms: { cyc: 1, mtc: 0 },
    packets: (p) => p.psb("main", { tsc: 100, cbr: 20 }).cyc(1000).tnt("T"),
  });
  expect((await eventsOf(recording, { itrace: "b" })).map(({ time }) => time)).toEqual([600n]);
});
