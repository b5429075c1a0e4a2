import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { bpfProgramsOf } from "../../../src/perf-data/bpf-programs.js";
import { assemble } from "../../../src/testing/encode/assembler.js";
import { ByteWriter } from "../../../src/testing/encode/byte-writer.js";
import { fuzzRuns, mutationsOf } from "../../support/fuzz.js";
import { decoded } from "../decoded.js";
import { BUILD_ID, MODULE_BASE, recordKernel, simple } from "./record-kernel.js";

const [KSYMBOL, BPF_EVENT, BPF_PROG_INFO] = [17, 18, 25];

describe("BPF code in the header", () => {
  const at = (source, offset = 0n) => assemble(source, { base: MODULE_BASE + offset });
  const FIRST = [at("prog: jmp.s .end; nop; .end: ret; nop")];
  const SECOND = [at("prog: jmp.s .end; nop 2; .end: ret"), at("sub: nop; ret", 64n)];

  function programInfo(id, functions) {
    const code = Buffer.concat(functions.map(({ bytes }) => bytes));
    const data = new ByteWriter()
      .u64(...functions.map(({ base }) => base))
      .u32(...functions.map(({ bytes }) => bytes.length))
      .raw(code);
    const count = functions.length;
    const info = new ByteWriter()
      .u32(1, id)
      .fill(8)
      .u32(code.length, 0)
      .u64(12 * count)
      .fill(72)
      .u32(count, count)
      .u64(0, 8 * count);
    return new ByteWriter().u32(info.length, data.length).u64(0b11001).raw(info.bytes).raw(data.bytes).bytes;
  }
  const header = new ByteWriter().u32(2).raw(programInfo(7, FIRST)).raw(programInfo(9, SECOND)).bytes;

  test("is that of the program that was loaded at the time, and is not lent to another", async () => {
    const write = (file, packets) => {
      const load = (time, id, functions) => {
        for (const { base, bytes, functions: named } of functions) {
          const symbol = new ByteWriter().u64(base).u32(bytes.length).u16(1, 0).text(named[0].name);
          file.sideband(KSYMBOL, symbol, { time }, 1);
        }
        file.sideband(BPF_EVENT, new ByteWriter().u16(1, 0).u32(id).u64(0), { time: time + 1 }, 1);
      };
      load(5, 7, FIRST);
      load(20, 9, SECOND);
      load(60, 11, FIRST);
      const trace = packets();
      for (const [tsc, offset] of [
        [10, 0n],
        [30, 0n],
        [50, 64n],
        [70, 0n],
      ])
        trace
          .psb(undefined, { tsc })
          .pge("entry")
          .tip(MODULE_BASE + offset)
          .tnt("T")
          .pgd();
      file.trace(trace.bytes, { time: 100 });
    };
    const recording = recordKernel("entry: call *; sysret", write, { features: { [BPF_PROG_INFO]: header } });
    const { flow } = await decoded(recording, { vmlinux: recording.vmlinux });
    expect(flow.join(" ")).toBe(
      "entry→prog prog→prog+3 prog+3→entry+2 entry→prog prog→prog+4 prog+4→entry+2 " +
        "entry→sub sub+1→entry+2 entry→prog error 5",
    );
  });

  test("gives no bytes from outside it when it is damaged", () => {
    const check = (bytes) => {
      const functions = [...bpfProgramsOf(new Map([[BPF_PROG_INFO, bytes]])).values()].flat();
      expect(functions.reduce((sum, { code }) => sum + code.length, 0)).toBeLessThanOrEqual(bytes.length);
    };
    fc.assert(fc.property(mutationsOf(header), check), fuzzRuns(300));
  });
});

describe("this machine's kallsyms names no other kernel", () => {
  const expectNoNames = ({ rows, missing }) => {
    expect(rows.map((row) => row.place)).toEqual(["ffffffff9f400010"]);
    expect(missing).toEqual([expect.stringContaining("was not found")]);
  };

  test("from a cache, where perf inject puts it under the recorded build id", async () => {
    const recording = simple();
    const entry = join(recording.symfs, ".debug/.build-id", BUILD_ID.slice(0, 2), BUILD_ID.slice(2));
    mkdirSync(entry, { recursive: true });
    writeFileSync(join(entry, "kallsyms"), readFileSync("/proc/kallsyms"));
    expectNoNames(await decoded(recording));
  });

  test("from a symfs that is /", async () => {
    expectNoNames(await decoded({ path: simple().path, symfs: "/" }));
  });
});
