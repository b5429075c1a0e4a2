import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { assemble } from "../../src/testing/encode/assembler.js";
import { ByteWriter } from "../../src/testing/encode/byte-writer.js";
import { elfImage, installImage } from "../../src/testing/encode/elf-writer.js";
import { recordFlow } from "../support/record-flow.js";
import { decoded } from "./decoded.js";

const HEAP = 0x7f0000000000n;
const SHORT = assemble("short: jmp.s .end; nop; .end: ret", { base: HEAP });
const LONG = assemble("long: jmp.s .end; nop 3; .end: ret", { base: HEAP });
const ANONYMOUS = { path: "//anon", start: HEAP, size: 8192 };

const record = (type, time, body) =>
  new ByteWriter()
    .u32(type, 16 + body.length)
    .u64(time)
    .raw(body.bytes).bytes;
const load = (time, { functions: [{ name }], bytes }, index) =>
  record(0, time, new ByteWriter().u32(1000, 1000).u64(HEAP, HEAP, bytes.length, index).text(name).raw(bytes));
const move = (time, to, index) => record(1, time, new ByteWriter().u32(1000, 1000).u64(to, HEAP, to, 4, index));
const jitdump = (usesTsc, ...records) =>
  Buffer.concat([new ByteWriter().u32(0x4a695444, 1, 40, 62, 0, 1000).u64(0, Number(usesTsc)).bytes, ...records]);

/** Calls each of `targets`, at the times 10, 30 and so on. */
function recordCalls(targets, files, more = (_file, _symfs) => {}, options = { cpus: 1 }) {
  return recordFlow({
    ...options,
    code: "main: call *; syscall",
    records(file, { packets, symfs }) {
      mkdirSync(join(symfs, "tmp"));
      for (const [path, bytes] of Object.entries(files)) writeFileSync(join(symfs, path), bytes);
      more(file, symfs);
      const trace = packets();
      for (const [i, target] of targets.entries())
        trace
          .psb(undefined, { tsc: 10 + 20 * i })
          .pge("main")
          .tip(target)
          .tnt("T")
          .pgd();
      file.trace(trace.bytes, { time: 100 });
    },
  });
}

describe("a jitdump", () => {
  const withDump = (targets, bytes) =>
    recordCalls(targets, bytes ? { "/tmp/jit-1000.dump": bytes } : {}, (file) => {
      file.mmap2({ path: "/tmp/jit-1000.dump", start: 0x500000n, size: 4096 }, { time: 2 });
      // As when a runtime makes its pages executable after it has written the code.
      file.mmap2(ANONYMOUS, { time: 6 });
    });
  const through = (name, end) => [`main→${name}`, `${name}→${name}+${end}`, `${name}+${end}→main+2`];

  /** `trace` gets the packets, and the place of a stub that the jitdump does not list. */
  const withStub = (loadTime, trace) =>
    recordFlow({
      cpus: 1,
      code: "main: call *; syscall",
      records(file, { packets, symfs }) {
        mkdirSync(join(symfs, "tmp"));
        writeFileSync(join(symfs, "/tmp/jit-1000.dump"), jitdump(true, load(loadTime, SHORT, 1)));
        file.mmap2({ path: "/tmp/jit-1000.dump", start: 0x500000n, size: 4096 }, { time: 2 });
        file.mmap2(ANONYMOUS, { time: 3 });
        file.trace(trace(packets(), HEAP + 0x200n).pad(32).bytes, { time: 100 });
      },
    });
  const callShort = (packets, tsc) => packets.psb(undefined, { tsc }).pge("main").tip(HEAP).tnt("T").pgd();

  test("is not hidden by the anonymous memory under it, when a stub there jumps to its code", async () => {
    const recording = withStub(5, (p, stub) => callShort(p.psb("main", { tsc: 10 }).tip(stub).tip(HEAP), 30));
    expect((await decoded(recording)).flow.slice(-3)).toEqual(through("short", 3));
  });

  test("nor at an address that ran before the load", async () => {
    const recording = withStub(20, (p, stub) => callShort(callShort(p, 10).tsc(30).pge("main").tip(stub), 50));
    expect((await decoded(recording)).flow.slice(-3)).toEqual(through("short", 3));
  });

  test("gives each load's code from its time on", async () => {
    const recording = withDump([HEAP, HEAP], jitdump(true, load(5, SHORT, 1), load(20, LONG, 2)));
    expect((await decoded(recording)).flow).toEqual([...through("short", 3), ...through("long", 5)]);
  });

  test("follows a move", async () => {
    const recording = withDump([HEAP, HEAP + 64n], jitdump(true, load(5, SHORT, 1), move(20, HEAP + 64n, 1)));
    expect((await decoded(recording)).flow).toEqual([...through("short", 3), ...through("short", 3)]);
  });

  test("on another clock applies from the start", async () => {
    const once = withDump([HEAP], jitdump(false, load(10 ** 12, SHORT, 1)));
    expect(await decoded(once)).toMatchObject({ flow: through("short", 3), missing: [] });
  });

  test("on another clock keeps a function until it can have been replaced, and then says why it stops", async () => {
    const dump = jitdump(false, load(10 ** 12, SHORT, 1), load(10 ** 12 + 20, LONG, 2));
    const { flow, missing } = await decoded(withDump([HEAP, HEAP], dump));
    expect(flow.slice(0, 5)).toEqual([...through("short", 3), "main→7f0000000000", "error 5"]);
    expect(missing).toEqual([expect.stringContaining("its times are not on the recording's clock")]);
  });

  test("is reported if it is cut, no jitdump, or missing", async () => {
    const cut = await decoded(withDump([HEAP], jitdump(true, load(5, SHORT, 1), load(20, LONG, 2)).subarray(0, -3)));
    expect(cut).toMatchObject({ flow: through("short", 3), missing: [expect.stringContaining("damaged at offset")] });
    expect((await decoded(withDump([HEAP], "text"))).missing).toEqual([expect.stringContaining("not a jitdump file")]);
    expect((await decoded(withDump([HEAP]))).missing).toEqual([expect.stringContaining("jit-1000.dump was not found")]);
  });
});

test("perf-PID.map names anonymous code", async () => {
  const map = { "/tmp/perf-1000.map": "7f0000000000 10 LazyCompile:*run a.js:1\r\n" };
  const { rows } = await decoded(recordCalls([HEAP + 2n], map, (file) => file.mmap2(ANONYMOUS)));
  expect(rows[0]).toMatchObject({ text: "main→LazyCompile:*run a.js:1+2", file: "/tmp/perf-1000.map" });
});

describe("without time stamps, an address that was mapped twice", () => {
  const mapping = (...steps) =>
    recordCalls(
      [HEAP],
      {},
      (file, symfs) => {
        for (const step of steps) {
          if (step === "exec") file.comm("demo", { exec: true });
          else {
            const image = elfImage(`/lib/${step.functions[0].name}.so`, step);
            installImage(symfs, image);
            file.mmap2(image);
          }
        }
      },
      {},
    );

  test("has no code where the two differ", async () => {
    expect((await decoded(mapping(SHORT, LONG))).rows[1]).toMatchObject({ ip: HEAP, text: "error 5" });
  });

  test("keeps its code if it is the same file", async () => {
    expect((await decoded(mapping(SHORT, SHORT))).flow).toContain("short→short+3");
  });

  test("has the new program's code after an exec", async () => {
    expect((await decoded(mapping(SHORT, "exec", LONG))).flow).toContain("long→long+5");
  });
});
