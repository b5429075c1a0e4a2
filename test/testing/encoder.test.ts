import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble } from "../../src/testing/encode/assembler.js";
import { SAMPLE } from "../../src/testing/encode/perf-attrs.js";
import { callStack, run } from "../../src/testing/model/interpreter.js";
import { generateRecording } from "../bench/generate.js";
import { fuzzRuns } from "../support/fuzz.js";
import { hasPerf, perf, perfBranches } from "../support/perf.js";
import { type Flow, recordFlow } from "../support/record-flow.js";
import { recordScenario, scenarios } from "../support/scenarios.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const { numRuns } = fuzzRuns(12);
const code = "main: call f; jz done; nop; done: syscall   f: ret";
const packets = (p) => p.psb("main", { tsc: 1000 }).tnt("TT").pgd();
const flow = ["call main→f", "return f→main+5", "jcc main+5→done", "syscall done→0"];

function perfFlow(options: Flow) {
  const recording = recordFlow(options);
  const { branches, errors } = perfBranches(recording);
  return [...branches.map(recording.describe), ...errors];
}

test("the interpreter follows hints and knows the stack at every step", () => {
  const program = assemble("main: call f; jnz main times=1; syscall exit   f: jz .out depth=3; call f; .out: ret");
  const steps = [...run(program)];
  const deepest = steps.filter((step) => step.kind === "jcc" && step.stack?.depth === 3);
  const sites = deepest.map((step) => callStack(step).map(({ callSite }) => program.name(callSite)));
  expect(sites).toEqual(Array(2).fill(["f+6", "f+6", "main"]));
  expect(steps.at(-1)).toMatchObject({ kind: "syscall", stack: undefined });
});

describe.skipIf(!hasPerf)("stock perf", () => {
  test.each<[string, Partial<Flow>]>([
    ["timeless", {}],
    ["timed per thread", { timed: true }],
    ["per CPU", { cpus: 2 }],
    ["as a snapshot", { cpus: 1, snapshot: true }],
    ["in 32-bit code", { bits: 32 }],
    ["in a shared object", { base: 0x7f0000001234n, shared: true }],
    ["with small attrs", { attrSize: 96 }],
  ])("decodes a hand-written flow %s", (_, options) => {
    expect(perfFlow({ code, packets, ...options })).toEqual(flow);
  });

  test("decodes kernel code", () => {
    const branches = perfFlow({
      code: "main: syscall; back: int 3; end: jmp *",
      kernelCode: "entry: call work; sysret   work: ret   trap: iret",
      packets: (p) => p.psb("main").tip("entry").tnt("T").tip("back").tip("trap").tip("end").pgd(),
    });
    expect(branches.slice(0, -1)).toEqual([
      "syscall main→entry",
      "call entry→work",
      "return work→entry+5",
      "sysret entry+5→back",
      "int back→trap",
      "iret trap→end",
    ]);
  });

  test("decodes a transaction that aborts, past instructions of every size", () => {
    const nops = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((size) => `nop ${size}`).join("; ");
    const branches = perfFlow({
      code: `main: ${nops}; bytes 48 89 e5; ptwrite; start: xbegin undo; fail: xabort; xend   undo: jz.s end; nop; end: int3`,
      packets: (p) => p.psb("main").tsx("begin").fup("start").tsx("abort").fup("fail").tip("undo").tnt("T").pgd(),
    });
    expect(branches).toEqual(["tx abrt fail→undo", "jcc undo→end", "int end→0"]);
  });

  test("reads every packet as it is meant", () => {
    const { path } = recordFlow({
      code,
      packets: (p) => {
        p.psb().tnt("TNT").longTnt("TNNNNNNT").pge(0xffff800000001000n).tip(0xffff800000002000n).fup(0x1234n, "full");
        p.tip(0x5678n, "low32")
          .tip(0x9abcn, "low48")
          .pgd()
          .mode(32)
          .tsx("abort")
          .tsc(0x123456789abcden)
          .tma(0x1234, 300);
        p.mtc(7).cyc(5).cyc(0x12345).cbr(24).ovf().pip(0x1000n, { nonRoot: true }).vmcs(0x5000n).mnt(9).traceStop();
        p.ptw(1, { size: 4 }).ptw(2, { ip: true }).exstop({ ip: true }).mwait(0x20, 1).pwre(5, 1).pwrx(1, 5, 1);
        return p.bbp(1, 4).bip(2, 3).bep({ ip: true }).cfe(1, 14).evd(0, 0x77);
      },
    });
    const lines = perf(["script", "-D", "-i", path]).matchAll(/^\. {2}[0-9a-f]{8}: (?: [0-9a-f]{2})+ +([A-Z].*)$/gm);
    const names = [...lines].map((match) => match[1].trim()).filter((name) => name !== "PAD");
    expect(names).toMatchInlineSnapshot(`
      [
        "PSB",
        "PSBEND",
        "TNT TNT (3)",
        "TNT TNNNNNNT (8)",
        "TIP.PGE 0x800000001000",
        "TIP 0x2000",
        "FUP 0x1234",
        "TIP 0x5678",
        "TIP 0x9abc",
        "TIP.PGD no ip",
        "MODE.Exec IF:0 32",
        "MODE.TSX TXAbort:1 InTX:0",
        "TSC 0x123456789abcde",
        "TMA CTC 0x1234 FC 0x12c",
        "MTC 0x7",
        "CYC 0x5",
        "CYC 0x12345",
        "CBR 0x18",
        "OVF",
        "PIP 0x80 (NR=1)",
        "VMCS 0x5",
        "MNT 0x9",
        "TraceSTOP",
        "PTWRITE 0x1 IP:0",
        "PTWRITE 0x2 IP:1",
        "EXSTOP IP:1",
        "MWAIT 0x100000020 Hints 0x20 Extensions 0x1",
        "PWRE 0x5100 HW:0 CState:5 Sub-CState:1",
        "PWRX 0x115 Last CState:1 Deepest CState:5 Wake Reason 0x1",
        "BBP SZ 4-byte Type 0x1",
        "BIP ID 0x02 Value 0x3",
        "BEP IP:1",
        "CFE IP:0 Type 0x01 Vector 0xe",
        "EVD Type 0x00 Payload 0x77",
      ]
    `);
  });

  test("reads symbols, build ids, ordinary samples and lost data", () => {
    const { ip, tid, time, cpu, identifier, period, callchain } = SAMPLE;
    const program = assemble(code);
    const { path, symfs, image } = recordFlow({
      code: program,
      cpus: 1,
      attrs: [{ name: "cycles", sampleType: ip | tid | time | cpu | identifier | period | callchain }],
      records: (file, { packets: start, image }) => {
        const stack = [-512n, program.address("f"), program.address("main+5")];
        file.mmap2({ ...image, path: "/lib/other", start: 0x7000n }, { withBuildId: true });
        file.sample("cycles", { ip: stack[1], time: 500, period: 7, callchain: stack });
        file.trace(packets(start()).bytes, { time: 2000, truncated: true });
      },
    });
    const text = perf(["script", "-i", path, "--symfs", symfs, "--itrace=e", "-F", "comm,period,event,ip,sym,symoff"]);
    expect(text.replace(/\s+/g, " ")).toMatch(/demo 7 cycles: \w+ f\+0x0 \w+ main\+0x5 .* code 8: Lost trace data/);
    expect(perf(["buildid-list", "-i", path])).toContain(`${image.buildId} /bin/demo`);
    expect(perf(["script", "-i", path, "--no-itrace", "--show-mmap-events"])).toContain(
      `<${image.buildId}>]: r-xp /lib/other`,
    );
  });

  const spell = ({ kind, from, to }) => `${kind} ${from.toString(16)} ${to.toString(16)}`;

  test("decodes random scenarios to the model's branches, at about their time", () => {
    const property = fc.property(scenarios(), (scenario) => {
      const recording = recordScenario(scenario);
      const { branches, errors } = perfBranches(recording);
      expect(errors).toEqual([]);
      expect(branches.length).toBe(recording.threads.flatMap((thread) => thread.branches).length);
      for (const thread of recording.threads) {
        const decoded = branches.filter(({ tid }) => tid === thread.tid);
        expect(decoded.map(spell)).toEqual(thread.branches.map(spell));
        const { tsc, mtcPeriod } = scenario.machine?.encoding ?? {};
        if (!tsc || mtcPeriod === undefined) continue;
        const offsets = decoded.map(({ time = 0n }, i) => Math.abs(Number(time - thread.branches[i].time)));
        // A branch that leaves no packet takes the time of the next one that does, a few instructions later.
        const [mtcNanoseconds, lookAhead] = [40 << mtcPeriod, 300];
        expect(Math.max(...offsets)).toBeLessThanOrEqual(mtcNanoseconds + lookAhead);
      }
    });
    fc.assert(property, { numRuns });
  });

  test("decodes all but the lost branches, with an error for each gap", () => {
    const property = fc.property(scenarios({ gaps: true }), (scenario) => {
      const recording = recordScenario(scenario);
      const { branches, errors } = perfBranches(recording);
      expect(errors.length).toBe(recording.threads.flatMap(({ gaps }) => gaps).length);
      // perf also reports a trace begin where it finds its way again.
      const ran = ({ kind, lost = false }) => kind !== "begin" && !lost;
      for (const thread of recording.threads) {
        const decoded = branches.filter(({ tid }) => tid === thread.tid);
        expect(decoded.filter(ran).map(spell)).toEqual(thread.branches.filter(ran).map(spell));
      }
    });
    fc.assert(property, { numRuns });
  });

  test("decodes a benchmark recording whose threads migrate, and every return there matches its call", () => {
    const recording = generateRecording(temporaryFolder(), { bytes: 40_000, cpus: 3, threads: 7, switches: 400 });
    const { branches, errors } = perfBranches({ ...recording, timed: true });
    expect(errors).toEqual([]);
    const stacks = new Map<number, bigint[]>(branches.map(({ tid }) => [tid, []]));
    const callSizes = new Set<bigint>();
    for (const { tid, kind, from, to } of branches) {
      if (kind === "call") stacks.get(tid)?.push(from);
      const callSite = kind === "return" ? stacks.get(tid)?.pop() : undefined;
      if (callSite) callSizes.add(to - callSite);
    }
    expect(stacks.size).toBe(7);
    expect(callSizes).toEqual(new Set([2n, 5n]));
  });

  test("decodes the sample with its binary", () => {
    const [path, symfs] = ["perf.data", "symfs"].map((name) =>
      fileURLToPath(new URL(`../../samples/${name}`, import.meta.url)),
    );
    const text = perf(["script", "-i", path, "--symfs", symfs, "--itrace=ce", "-F", "flags,ip,sym,addr"]);
    expect(text).not.toContain("error");
    expect(text.match(/call .* => +\w+ handle_request$/gm)).toHaveLength(24);
  });
});
