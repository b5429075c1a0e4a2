import { describe } from "vitest";
import { flow } from "../../support/flow-notation.js";
import type { Flow } from "../../support/record-flow.js";

const times = (count: number, branch: string) => Array(count).fill(branch).join(", ");

describe("conditional branches", () => {
  flow("psb tnt pgd", {
    code: "main: call f; jz done; nop; done: syscall   f: ret",
    packets: (p) => p.psb("main").tnt("TT").pgd(),
    expected: "call main→f, return f→main+5, jcc main+5→done, end syscall done→0",
  });

  flow("tnt: bits that are not taken leave no branch", {
    code: "main: jz a; b: jz.s a; c: loop a; d: syscall   a: jmp b",
    packets: (p) => p.psb("main").tnt("NTNTNN").pgd(),
    expected: "jcc b→a, jmp a→b, jcc c→a, jmp a→b, end syscall d→0",
  });

  for (const count of [1, 6, 7, 23, 24, 25, 31, 32, 33, 46, 47, 48, 100]) {
    const outcomes = `${"TNT".repeat(count).slice(0, count - 1)}T`;
    const code = [...outcomes].map((_, i) => `j${i}: jz.s j${i + 1}; nop`).join("; ");
    const taken = [...outcomes].flatMap((outcome, i) => (outcome === "T" ? `jcc j${i}→j${i + 1}` : []));
    for (const packet of ["tnt", "longTnt"]) {
      flow(`${packet} of ${count} bits`, {
        code: `${code}; j${count}: syscall`,
        packets: (p) => p.psb("j0")[packet](outcomes).pgd(),
        expected: `${taken.join(", ")}, end syscall j${count}→0`,
      });
    }
  }

  flow("tnt: a block of 40,000 instructions", {
    code: `main: ${"nop;".repeat(40_000)} a: jz main; done: syscall`,
    packets: (p) => p.psb("main").tnt("TN").pgd(),
    expected: "jcc a→main, end syscall done→0",
  });

  const chain = Array.from({ length: 300 }, (_, i) => i);
  flow("tnt: 300 direct jumps before a bit", {
    code: `${chain.map((i) => `j${i}: jmp j${i + 1}; nop`).join("; ")}; j300: jz j0; done: syscall`,
    packets: (p) => p.psb("j0").tnt("N").pgd(),
    expected: `${chain.map((i) => `jmp j${i}→j${i + 1}`).join(", ")}, end syscall done→0`,
  });

  flow("a long tnt without bits", {
    code: "main: jz done; nop; done: syscall",
    packets: (p) => p.psb("main").u8(0x02, 0xa3, 1, 0, 0, 0, 0, 0).tnt("T").pgd(),
    expected: "jcc main→done, end syscall done→0",
  });
});

describe("IP compression", () => {
  for (const form of ["low16", "low32", "signed48", "low48", "full"] as const) {
    flow(`tip, fup and pge as ${form}`, {
      base: 0x7f12_3456_8000n,
      code: "main: jmp *; f: nop; g: syscall",
      packets: (p) => p.psb("main").tip("f", form).fup("g", form).pgd().pge("g", form).pgd(),
      expected: "jmp main→f, end async g→0, begin 0→g, end syscall g→0",
    });
  }

  for (const [form, ip] of [
    ["signed48", 0xffff_8000_0000_1000n],
    ["low32", 0x7f12_8000_0000n],
    ["low48", 0x8000_0000_0000n],
    ["full", 0x00ff_0000_0000_1000n],
  ] as const) {
    flow(`pgd as ${form} with the highest bit set`, {
      base: 0x7f12_3456_8000n,
      code: "main: jmp *",
      packets: (p) => p.psb("main").pgd(ip, form),
      expected: `end jmp main→0x${ip.toString(16)}`,
    });
  }

  flow("pgd pge: a suppressed IP leaves the last IP as it was", {
    base: 0x7f12_3456_8000n,
    code: "main: syscall; f: syscall",
    packets: (p) => p.psb("main").pgd().pge("f", "low16").pgd(),
    expected: "end syscall main→0, begin 0→f, end syscall f→0",
  });

  flow("psb pge: a PSB clears the last IP", {
    code: "main: jmp *; f: syscall",
    packets: (p) => p.psb("main").pgd(0x7f12_0000_0000n).psb().pge("f", "low32").pgd(),
    expected: "end jmp main→0x7f1200000000, begin 0→f, end syscall f→0",
  });

  flow("tnt: code that crosses a multiple of 4 GB", {
    base: 0x7f12_ffff_fffen,
    code: "main: nop 3; jz main; done: syscall",
    packets: (p) => p.psb("main").tnt("TN").pgd(),
    expected: "jcc main+3→main, end syscall done→0",
  });
});

describe("return compression", () => {
  const recursion = "main: call f; done: syscall   f: jz.s out; down: call f; out: ret";
  const descent = (depth: number) => `call main→f, ${times(depth - 1, "call down→f")}, jcc f→out`;

  flow("tip: an uncompressed return pops its call", {
    code: "main: call f; done: syscall   f: call g; back: ret   g: ret",
    packets: (p) => p.psb("main").tip("back").tnt("T").pgd(),
    expected: "call main→f, call f→g, return g→back, return back→done, end syscall done→0",
  });

  flow("tip tnt: an indirect call is remembered", {
    code: "main: call *; done: syscall   f: ret",
    packets: (p) => p.psb("main").tip("f").tnt("T").pgd(),
    expected: "call main→f, return f→done, end syscall done→0",
  });

  flow("tnt: a call to the next instruction is not remembered", {
    code: "main: call f; done: syscall   f: call next; next: pop; ret",
    packets: (p) => p.psb("main").tnt("T").pgd(),
    expected: "call main→f, call f→next, return next+1→done, end syscall done→0",
  });

  flow("tnt tip: 64 returns are compressed, and older ones are not", {
    code: recursion,
    packets: (p) =>
      p
        .psb("main")
        .tnt(`${"N".repeat(65)}T${"T".repeat(64)}`)
        .tip("out")
        .tip("done")
        .pgd(),
    expected: `${descent(66)}, ${times(65, "return out→out")}, return out→done, end syscall done→0`,
  });

  flow("tnt: a 65th compressed return is an error", {
    code: recursion,
    packets: (p) => p.psb("main").tnt(`${"N".repeat(64)}T${"T".repeat(65)}`),
    expected: `${descent(65)}, ${times(64, "return out→out")}, mismatch@out`,
  });

  flow("psb tip: a return to a call before the PSB has a TIP", {
    code: "main: call f; done: syscall   f: nop; out: ret",
    packets: (p) => p.psb("main").psb("out").tip("done").pgd(),
    expected: "call main→f, return out→done, end syscall done→0",
  });

  flow("psb tnt: a compressed return to a call before the PSB is an error", {
    code: "main: call f; done: syscall   f: nop; out: ret",
    packets: (p) => p.psb("main").psb("out").tnt("T").pgd(),
    expected: "call main→f, mismatch@out",
  });

  flow("pgd pge tnt: calls are remembered across a system call", {
    code: "main: call f; done: syscall   f: syscall; out: ret",
    packets: (p) => p.psb("main").pgd().pge("out").tnt("T").pgd(),
    expected: "call main→f, end syscall f→0, begin 0→out, return out→done, end syscall done→0",
  });

  flow("tnt: a return that is not taken is an error", {
    code: "main: call f; done: syscall   f: ret",
    packets: (p) => p.psb("main").tnt("N").pgd(),
    expected: "call main→f, mismatch@f",
  });
});

describe("deferred TIPs", () => {
  const code = "main: jz a; nop; a: jmp *; b: jz c; nop; c: call *; done: syscall   f: ret";

  // The padding lets the fast path reach the last TIP.
  flow("tnt tip tip: a stray TIP after TNT bits resumes nothing, even with another TIP between", {
    code: "main: jz a; nop; a: jmp *; b: jz c; nop; c: jmp *; d: jz b; syscall",
    packets: (p) => p.psb("main").tnt("TT").tip("b").tip("d").tnt("TT").tip("d").tip("b").pad(16),
    expected: "jcc main→a, jmp a→b, jcc b→c, jmp c→d, jcc d→b, jcc b→c, jmp c→d, mismatch@d",
  });

  flow("tnt tip: the TIP goes to the jump between two bits", {
    code,
    packets: (p) => p.psb("main").tnt("TT").tip("b").pgd("f"),
    expected: "jcc main→a, jmp a→b, jcc b→c, end call c→f",
  });

  for (const packet of ["tnt", "longTnt"]) {
    flow(`${packet} tip pad tip: two behind one packet, with a compressed return`, {
      code,
      packets: (p) => p.psb("main")[packet]("TTT").tip("b").pad(3).tip("f").pgd(),
      expected: "jcc main→a, jmp a→b, jcc b→c, call c→f, return f→done, end syscall done→0",
    });
  }

  flow("longTnt tip: the jump comes after 30 of 40 bits", {
    code: "main: jz main; a: jmp *; b: jz b; done: syscall",
    packets: (p) =>
      p
        .psb("main")
        .longTnt(`${"T".repeat(29)}N${"T".repeat(9)}N`)
        .tip("b")
        .pgd(),
    expected: `${times(29, "jcc main→main")}, jmp a→b, ${times(9, "jcc b→b")}, end syscall done→0`,
  });

  flow("tnt tnt: the TIP never comes", {
    code,
    packets: (p) => p.psb("main").tnt("TT").tnt("T").psb("done").pgd(),
    expected: "jcc main→a, mismatch@a, end syscall done→0",
  });
});

describe("asynchronous branches, and where tracing begins and ends", () => {
  flow("psb pge pgd", {
    code: "main: nop; syscall",
    packets: (p) => p.psb().pge("main").pgd(),
    expected: "begin 0→main, end syscall main+1→0",
  });

  flow("fup tip: an interrupt in mid-block, after direct branches", {
    code: "main: call f   f: nop; nop; jz f; done: syscall   handler: iret",
    packets: (p) => p.psb("f").fup("f+1").tip("handler").tip("f+1").tnt("N").pgd(),
    expected: "interrupt f+1→handler, iret handler→f+1, end syscall done→0",
  });

  flow("fup pgd pge: an interrupt before a branch, which then runs once", {
    code: "main: jmp a; nop; a: jmp done; nop; done: syscall",
    packets: (p) => p.psb("main").fup("a").pgd().pge("a").pgd(),
    expected: "jmp main→a, end async a→0, begin 0→a, jmp a→done, end syscall done→0",
  });

  flow("pge fup pgd: an interrupt before the first instruction", {
    code: "main: syscall",
    packets: (p) => p.psb().pge("main").fup("main").pgd(),
    expected: "begin 0→main, end async main→0",
  });

  flow("tip: far transfers", {
    code: "main: int3; a: int 0x80; b: sysenter; c: sysret; d: iret; e: syscall",
    packets: (p) => p.psb("main").tip("a").tip("b").tip("c").tip("d").tip("e").pgd(),
    expected: "int main→a, int a→b, syscall b→c, sysret c→d, iret d→e, end syscall e→0",
  });

  for (const [instruction, kind] of [
    ["call out", "call"],
    ["jmp out", "jmp"],
    ["jz out", "jcc"],
    ["call *", "call"],
    ["ret", "return"],
  ]) {
    flow(`pgd(ip) pge: "${instruction}" leaves an address filter`, {
      filter: "filter 0x1000/0x20@/bin/demo",
      code: `main: jmp a; nop; a: ${instruction}; done: syscall; skip 32; out: ret`,
      packets: (p) => p.psb("main").pgd("out").pge("done").pgd(),
      expected: `jmp main→a, end ${kind} a→out, begin 0→done, end syscall done→0`,
    });
  }

  for (const [instruction, kind] of [
    ["call", "call"],
    ["jmp", "jmp"],
    ["jz", "jcc"],
  ]) {
    flow(`pgd pge: "${instruction}" leaves an address filter, and the PGD has no IP (erratum SKL014)`, {
      filter: "filter 0x1000/0x20@/bin/demo",
      code: `main: ${instruction} out; done: syscall; skip 32; out: call far; far: ret`,
      packets: (p) => p.psb("main").pgd().pge("done").pgd(),
      expected: `end ${kind} main→out, begin 0→done, end syscall done→0`,
    });
  }

  flow("psb(ip) pge: the PSB+ has a FUP though tracing is off (erratum BDM70)", {
    code: "main: jmp done; nop; done: syscall",
    packets: (p) => p.psb("main").pge("main").pgd(),
    expected: "begin 0→main, jmp main→done, end syscall done→0",
  });

  flow("fup mtc mode tip: packets between an interrupt and its target", {
    code: "main: nop; a: nop   handler: syscall",
    packets: (p) => p.psb("main").fup("a").mtc(1).mode(64).tip("handler").pgd(),
    expected: "interrupt a→handler, end syscall handler→0",
  });

  flow("pgd traceStop psb pge", {
    code: "main: jmp *; done: syscall",
    packets: (p) => p.psb("main").pgd("done").traceStop().psb().pge("done").pgd(),
    expected: "end jmp main→done, begin 0→done, end syscall done→0",
  });

  flow("fup pgd: an interrupt leaves `jmp .`", {
    code: "main: nop; spin: jmp.s spin",
    packets: (p) => p.psb("main").fup("spin").pgd(),
    expected: "end async spin→0",
  });
});

describe("transactions", () => {
  const code = "main: xbegin fail; body: call f; xend; done: syscall   f: nop; out: ret   fail: syscall";

  flow("tsx fup tnt tsx fup: begin and commit", {
    code,
    packets: (p) => p.psb("main").tsx("begin").fup("main").tnt("T").tsx("commit").fup("body+5").pgd(),
    expected: "call body→f (x), return out→body+5 (x), end syscall done→0",
  });

  flow("tsx fup tsx fup tip: begin and abort", {
    code,
    packets: (p) => p.psb("main").tsx("begin").fup("main").tsx("abort").fup("out").tip("fail").pgd(),
    expected: "call body→f (x), abort out→fail, end syscall fail→0",
  });

  flow("tsx fup pgd: an abort ends tracing", {
    code,
    packets: (p) => p.psb("body", { inTransaction: true }).tsx("abort").fup("out").pgd().pge("fail").pgd(),
    expected: "call body→f (x), end abort out→0, begin 0→fail, end syscall fail→0",
  });
});

describe("execution modes", () => {
  // The same bytes, read in three ways. 0x48 is a prefix or `dec`, and the immediate of 0xb8 has 8, 4 or 2 bytes.
  const code = "main: retf; f: bytes 48b89090; a: jmp.s done; b: jmp.s done; nop 2; c: jmp.s done; nop; done: int3";
  for (const [bits, jump] of [
    [16, "a"],
    [32, "b"],
    [64, "c"],
  ] as const) {
    flow(`psb in ${bits}-bit mode`, {
      base: 0x2000n,
      code,
      packets: (p) => p.psb("f", { bits }).pgd(),
      expected: `jmp ${jump}→done, end int done→0`,
    });
  }

  flow("mode tip, mode pge: each applies from its target on", {
    base: 0x2000n,
    code,
    packets: (p) => p.psb("f").mode(32).tip("f").pgd().mode(16).pge("f").mode(64).tip("f").pgd(),
    expected:
      "jmp c→done, int done→f, jmp b→done, end int done→0, begin 0→f, jmp a→done, int done→f, jmp c→done, end int done→0",
  });
});

describe("packets that change no flow", () => {
  const others: Record<string, Flow["packets"]> = {
    pad: (p) => p.pad(11),
    "tsc tma mtc cyc cbr": (p) =>
      p
        .tsc(5)
        .tma(1, 2)
        .mtc(3)
        .cyc(4)
        .cyc(1n << 40n)
        .cbr(9),
    "pip vmcs mnt": (p) => p.pip(0x1000n).vmcs(0x2000n).mnt(-1),
    ptw: (p) => p.ptw(-1).ptw(-1, { size: 4 }),
    "ptw fup": (p) => p.ptw(1, { ip: true }).fup("a"),
    "mwait pwre exstop fup pwrx": (p) => p.mwait(0x20).pwre(1).exstop({ ip: true }).fup("a").pwrx(1, 1, 1),
    "pwre exstop pwrx": (p) => p.pwre(1).exstop().pwrx(1, 1, 1),
    "bbp bip bep": (p) => p.bbp(1).bip(0, -1).bip(31, -1).bbp(2, 4).bip(1, -1).bep(),
    "bbp bip bep fup": (p) => p.bbp(1).bip(0, -1).bep({ ip: true }).fup("a"),
    "evd cfe": (p) => p.evd(0, -1).cfe(2),
    "cfe fup": (p) => p.cfe(2, 0, { ip: true }).fup("a"),
    "mode fup": (p) => p.mode(64, { interruptFlag: true }).fup("a"),
    psb: (p) => p.psb("a", { tsc: 5, tma: [1, 2], cbr: 9, pip: 0x1000n, vmcs: 0x2000n, inTransaction: false }),
  };
  for (const [name, between] of Object.entries(others)) {
    flow(`tnt, ${name}, tnt`, {
      code: "main: jz a; nop; a: ptwrite; ptwrite; b: jz done; nop; done: syscall",
      // As a TNT, the last outcomes have the same bits as the header of a BIP.
      packets: (p) => (between?.(p.psb("main").tnt("T")) ?? p).tnt("N").pgd(),
      expected: "jcc main→a, end syscall done→0",
    });
  }
});

flow("pgd pge tnt: a return that leaves the traced code pops its call too", {
  code: "main: call f; done: syscall   f: call g; back: ret   g: ret",
  packets: (p) => p.psb("main").pgd().pge("back").tnt("T").pgd(),
  expected: "call main→f, call f→g, end return g→0, begin 0→back, return back→done, end syscall done→0",
});
