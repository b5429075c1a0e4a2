import { describe, expect, test } from "vitest";
import { decodeFlow, flow } from "../../support/flow-notation.js";

const code = "main: call f; back: jz done; nop; done: syscall   f: jz out; nop; out: ret";
const start = "call main→f, jcc f→out";

describe("overflow", () => {
  flow("ovf fup: tracing goes on at the FUP", {
    code,
    packets: (p) => p.psb("main").tnt("T").ovf().fup("back").tnt("T").pgd(),
    expected: `${start}, overflow@out, begin 0→back, jcc back→done, end syscall done→0`,
  });

  flow("ovf pge: it ends while tracing is off", {
    code,
    packets: (p) => p.psb("main").tnt("T").ovf().pge("done").pgd(),
    expected: `${start}, overflow@out, begin 0→done, end syscall done→0`,
  });

  flow("ovf tnt tip: without a FUP, the first TIP tells where tracing is", {
    code,
    packets: (p) => p.psb("main").tnt("T").ovf().tnt("T").tip("done").pgd(),
    expected: `${start}, overflow@out, begin 0→done, end syscall done→0`,
  });

  flow("ovf fup tnt: earlier calls are forgotten", {
    code,
    packets: (p) => p.psb("main").tnt("T").ovf().fup("out").tnt("T"),
    expected: `${start}, overflow@out, begin 0→out, mismatch@out`,
  });

  flow("ovf fup fup pgd: only the first FUP belongs to the overflow", {
    code,
    packets: (p) => p.psb("main").tnt("T").ovf().fup("f").fup("f").pgd(),
    expected: `${start}, overflow@out, begin 0→f, end async f→0`,
  });

  flow("psb ovf fup: it swallows the PSBEND", {
    code,
    packets: (p) => p.psbStart().mode(64).fup("main").ovf().fup("done").pgd(),
    expected: "overflow@main, begin 0→done, end syscall done→0",
  });

  flow("fup ovf fup: it swallows the target of an interrupt", {
    code,
    packets: (p) => p.psb("main").fup("f").ovf().fup("done").pgd(),
    expected: "call main→f, overflow@f, begin 0→done, end syscall done→0",
  });
});

describe("damaged packets", () => {
  for (const [name, bytes] of Object.entries({
    "an unknown opcode": [0x05],
    "an unknown extended opcode": [0x02, 0xff],
    "a reserved IP compression": [0xad, 1, 2, 3, 4, 5, 6],
    "half a PSB": [0x02, 0x82, 0x02, 0x82, 0x06],
    "a CYC that never ends": Array(20).fill(0xff),
  })) {
    flow(`${name}: nothing is believed until the next PSB`, {
      code,
      packets: (p) => p.psb("main").tnt("T").raw(bytes).tip("main").tnt("TT").psb("done").pgd(),
      expected: `${start}, bad-packet@out, end syscall done→0`,
    });
  }

  flow("bytes before the first PSB are skipped", {
    code,
    packets: (p) => p.u8(0x05, 0x02, 0x82, 0xff).tnt("TN").pge("main").psb("done").pgd(),
    expected: "end syscall done→0",
  });

  flow("psb without psbend, then psb", {
    code,
    packets: (p) => p.psb("main").tnt("T").psbStart().fup("out").tnt("T").psb("done").pgd(),
    expected: `${start}, mismatch@out, end syscall done→0`,
  });

  flow("psb without psbend at the start, then psb", {
    code,
    packets: (p) => p.psbStart().mode(64).fup("main").psb("done").pgd(),
    expected: "mismatch@0, end syscall done→0",
  });

  flow("the trace ends inside a packet", {
    isPadded: false,
    code,
    packets: (p) => p.psb("main").tnt("T").pad(3).u8(0xcd),
    expected: start,
  });
});

describe("packets that contradict the code", () => {
  flow("tip at a conditional branch: decoding resumes at its target", {
    code,
    packets: (p) => p.psb("main").tip("back").tnt("T").pgd(),
    expected: "call main→f, mismatch@f, begin 0→back, jcc back→done, end syscall done→0",
  });

  flow("fup off the path", {
    code,
    packets: (p) => p.psb("main").fup("done").pgd(),
    expected: "call main→f, mismatch@f, begin 0→done, end async done→0",
  });

  flow("psb off the path", {
    code,
    packets: (p) => p.psb("main").psb("done").pgd(),
    expected: "call main→f, mismatch@f, end syscall done→0",
  });

  flow("pgd tnt: bits while tracing is off", {
    code,
    packets: (p) => p.psb("done").pgd().tnt("TT").tnt("T").pge("done").pgd(),
    expected: "end syscall done→0, mismatch@done, begin 0→done, end syscall done→0",
  });

  for (const packet of ["tnt", "tip", "fup"]) {
    test(`${packet} at \`jmp .\` ends with an error`, async () => {
      const decoded = await decodeFlow({
        code: "spin: jmp.s spin; done: syscall",
        packets: (p) =>
          p
            .psb("spin")
            [packet](packet === "tnt" ? "T" : "done")
            .psb("done")
            .pgd(),
      });
      expect(decoded).toMatch(/^(jmp spin→spin, )*endless-loop@spin, /);
    });
  }
});

describe("direct branches", () => {
  test("any number of them may come between two packets", async () => {
    const jumps = Array.from({ length: 12_000 }, (_, index) => `jmp .l${index}; .l${index}:`).join(" ");
    const scenario = { code: `main: ${jumps} nop   done: syscall`, packets: (p) => p.psb("main").pgd() };
    expect(await decodeFlow(scenario, { itrace: "ce" })).toBe("end syscall done→0");
  });

  test("a circle through two mappings ends with an error", async () => {
    const decoded = await decodeFlow({
      code: "main: jmp far; skip 4091   far: jmp main",
      packets: (p) => p.psb("main").tnt("T"),
      records: (file, { image }) =>
        file.mmap2({ ...image, start: image.start + 4096n, offset: BigInt(image.offset) + 4096n, size: 4096 }),
    });
    expect(decoded).toMatch(/^(jmp main→far, |jmp far→main, )+endless-loop@/);
  });
});

describe("unreadable code", () => {
  flow("tip tnt tip tnt: one error for each entry, and no return is guessed", {
    code: "main: call f; done: syscall   f: call *; back: jz out; nop; out: ret",
    packets: (p) => p.psb("main").tip(0x9000n).tnt("TNT").tip(0x9100n).tnt("TTTT").pgd().pge("f").tip(0x9000n).tnt("T"),
    expected: "call main→f, call f→0x9000, no-code@0x9000, begin 0→f, call f→0x9000, no-code@0x9000",
  });

  flow("tip psb tip: a PSB inside it is no new entry", {
    code: "main: jmp *; done: syscall",
    packets: (p) => p.psb("main").tip(0x9000n).tnt("T").psb(0x9010n).tnt("T").tip("done").pgd(),
    expected: "jmp main→0x9000, no-code@0x9000, begin 0→done, end syscall done→0",
  });

  flow("tip tip: a stub that leaves at once", {
    code: "main: jmp *; done: syscall",
    packets: (p) => p.psb("main").tip(0x9000n).tip("done").pgd(),
    expected: "jmp main→0x9000, no-code@0x9000, begin 0→done, end syscall done→0",
  });
});

test("a cut inside unreadable code adds no error", async () => {
  const decoded = await decodeFlow(
    {
      code: "main: jmp *",
      packets: (p) => p.psb("main").tip(0x9000n).tnt("T").psb(0x9010n).tnt("T").psb(0x9020n).tnt("T"),
    },
    { windowBytes: 1 },
  );
  expect(decoded).toBe("jmp main→0x9000, no-code@0x9000");
});
