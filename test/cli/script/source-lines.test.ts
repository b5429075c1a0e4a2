import { beforeAll, describe, expect, test } from "vitest";
import { toolchain } from "../../machine/elf/toolchain.js";
import { input, itrace, linesOf, using } from "../../support/itrace.js";
import { hasPerf } from "../../support/perf.js";
import { recordFlow } from "../../support/record-flow.js";
import { expectLikePerf, script } from "../../support/script.js";
import { lacks } from "../../support/tools.js";

const LONG_NAME = `leaf_${"x".repeat(20_000)}`;
const SOURCE = `__attribute__((noinline)) void leaf(void) {
\tasm("nop");
}
static inline __attribute__((always_inline)) void NAME(void) {
  leaf();
}
__attribute__((noinline)) void outer(void) {
  NAME();
  asm("nop");
}
void _start(void) {
  outer();
  asm("syscall"); /* \x1b[2J */
}
`;
const BASE = 0x5000000n;
const tools = toolchain();

/** The program's run, up to its system call. `change` is a command that works on the program. */
function record(name: string, { inlined = "middle", change = "true" } = {}) {
  tools.write("program.c", SOURCE);
  tools.run(`gcc -O2 -g -DNAME=${inlined} -fcf-protection=none -nostdlib -static-pie program.c -o ${name}`);
  const start = BASE + BigInt(tools.offset(name, "_start"));
  tools.run(change);
  const { path } = recordFlow({
    code: "nop",
    records: (file, { packets }) => {
      file.mmap2({ path: tools.path(name), start: BASE, size: 0x2000 });
      file.trace(packets().psb().mode(64).pge(start).tnt("TT").pgd().bytes, { time: 1 });
    },
  });
  return { path };
}

const objects = (text: string) => linesOf(text).map((line) => JSON.parse(line));
const withoutAddresses = (text: string) => text.replace(/^\t? *[0-9a-f]+ /gm, "");

describe.skipIf(lacks("gcc", "objcopy"))("source lines", () => {
  let recorded: { path: string };
  beforeAll(() => {
    recorded = record("program");
  });

  test
    .skipIf(!hasPerf)
    .each([
      "--itrace=i1i -F +srcline",
      "--itrace=i1i -F ip,srcline,insn --full-source-path",
      "--itrace=cr -F +srcline",
      "--itrace=cr -F ip,addr,sym,srcline,insnlen",
      "--itrace=c -F ip,sym,srccode -S outer,leaf",
    ])("%s is perf's", (args) => expectLikePerf(recorded, args));

  test("a line of code is shown when the thread comes to it, and cannot command a terminal", () => {
    const lines = linesOf(script(recorded, "--itrace=i1i -F ip,srccode"));
    expect(lines.filter((line) => line.startsWith("|"))).toEqual([
      "|12         outer();",
      "|5          leaf();",
      '|2        \tasm("nop");',
      "|3        }",
      '|9          asm("nop");',
      "|10       }",
      '|13         asm("syscall"); /* \\x1b[2J */',
    ]);
    const [call] = linesOf(script(recorded, "--itrace=i1i -F ip,srccode -S outer").replace(/^ +\w+\n/gm, ""));
    expect(call).toBe("|5          leaf();");
  });

  test("a caller in a chain has the line and the inlined functions of its call", () => {
    const [chain] = script(recorded, "--itrace=i1ig -S leaf -F ip,sym,srcline --inline").split("\n\n");
    expect(linesOf(withoutAddresses(chain))).toEqual([
      "leaf",
      "  program.c:2",
      "middle",
      "  program.c:5 (inlined)",
      "outer",
      "  program.c:8",
      "_start",
      "  program.c:12",
    ]);
    const [short] = script(recorded, "--itrace=i1ig -S leaf -F ip,sym,symoff --inline --max-stack 2").split("\n\n");
    expect(linesOf(withoutAddresses(short))).toEqual(["leaf+0x0", "middle+0x5 (inlined)", "outer+0x5"]);
  });

  const INLINED = [
    { sym: "middle", srcline: "program.c:5" },
    { sym: "outer", srcline: "program.c:8" },
  ];

  test("JSON has lines, code and inlined frames", () => {
    const samples = objects(script(recorded, "--itrace=i1i -S outer -F sym,ip,srcline,srccode --inline --json"));
    const ip = expect.any(String);
    expect(samples.slice(0, 2)).toEqual([
      { ip, sym: "outer", srcline: "program.c:5", srccode: "  leaf();", inlined: INLINED },
      { ip, sym: "outer", srcline: "program.c:9", srccode: '  asm("nop");' },
    ]);
    const [{ callchain }] = objects(script(recorded, "--itrace=i1ig -S leaf -F +srcline --inline --json"));
    expect(callchain[1]).toMatchObject({ sym: "outer", srcline: "program.c:5", inlined: INLINED });
  });

  test("a long name stays whole in JSON", () => {
    const long = record("long", { inlined: LONG_NAME });
    const [{ inlined }] = objects(script(long, "--itrace=i1i -S outer --inline --json"));
    expect(inlined[0].sym).toBe(LONG_NAME);
  });

  test("locate() gives the same, and the address within the file", () =>
    using(recorded, async (recording) => {
      const found = [];
      for await (const event of recording.events({ itrace: "i1i", symbols: ["outer"] })) {
        const { address, srcline, inlined } = event.locate();
        found.push({ address, srcline, inlined, path: event.locate(event.ip, { fullSourcePath: true }).srcline });
      }
      const address = BigInt(`0x${/(\w+) T outer/.exec(tools.run("nm program"))[1]}`);
      const path = `${tools.path("program.c")}:5`;
      expect(found[0]).toEqual({ address, srcline: "program.c:5", inlined: INLINED, path });
      expect(found[1]).toMatchObject({ srcline: "program.c:9", inlined: undefined });
    }));

  test("damage costs the lines and a notice, and only a run that asks for them", () => {
    const damaged = record("damaged", { change: "objcopy --update-section .debug_line=program.c damaged" });
    const [plain, lined] = [[], ["-F", "+srcline"]].map((args) => itrace(["script", ...input(damaged), ...args]));
    expect(plain).toMatchObject({ status: 0, stderr: "" });
    expect(lined).toMatchObject({ status: 0, stdout: script(damaged, "-F -addr") });
    expect(lined.stderr).toMatch(/some source lines of .*damaged are missing: \.debug_line is damaged/);
  });
});
