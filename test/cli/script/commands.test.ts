import { createReadStream, readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { describe, expect, test } from "vitest";
import { injectTransform, printTransform } from "../../../src/library/transform.js";
import { captured, itrace, textOf } from "../../support/itrace.js";
import { hasPerf } from "../../support/perf.js";
import { expectLikePerf, inject, recordBusyProgram, recordProgram, script } from "../../support/script.js";

const recording = recordProgram({ encoding: { psbBytes: 64 } });
const { path, symfs } = recording;

test.skipIf(!hasPerf).each(["", "--itrace", "--itrace=cr", "--demangle --no-inline"])(
  "script '%s' has perf's defaults",
  (args) => expectLikePerf(recording, args),
);

test("returns are an event of their own only when asked", () => {
  expect(script(recording, "--itrace=cr -F event")).not.toContain("return:");
  expect(script(recording, "--itrace=cr --return-event -F event")).toContain("return:");
});

test("a bare --itrace injects what perf's does", () => {
  const names = new Set(script(inject(recordBusyProgram(), "--itrace"), "-F event").match(/\w+(?=:)/g));
  expect([...names]).toEqual(expect.arrayContaining(["instructions", "branches", "psb"]));
});

test("inject is a filter from standard input to standard output", () => {
  const injected = itrace(["inject", "--itrace=b", "--symfs", symfs], { input: readFileSync(path) });
  const printed = itrace(["script", "-i", "-", "--symfs", symfs], { input: injected.bytes });
  expect(printed.stdout).toBe(script(recording, "--itrace=b"));
});

test.each([
  ["script --graph-function main", "perf's --graph-function is not supported"],
  ["script -D", "perf's --dump-raw-trace is not supported: itrace dump"],
  ["script -F +iregs", "perf's field 'iregs' is not supported"],
  ["script -F hw:trace", "only tracepoints have the field 'trace'"],
  ["script --itrace=o", "'o' is not supported"],
  ["script --xed", "--xed needs --insn-trace"],
  ["script --reltime --deltatime", "cannot be used with"],
  ["inject -j", "perf's --jit is not supported"],
  ["inject -b", "perf's --build-ids is not supported"],
  ["--json -o out.data", "--json is for text"],
  ["--strip", "--strip is for a perf.data"],
])("'%s' is refused by name", (args, message) => {
  const { status, stderr, stdout } = itrace([...args.split(" "), "-i", path], { cwd: recording.folder });
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(message);
});

describe("transforms", () => {
  test("inject and print in one pipeline", async () => {
    const options = { symfs, itrace: "cr", jobs: 1 };
    const injecting = injectTransform(options);
    const text = await captured((to) => pipeline(createReadStream(path), injecting, printTransform(options), to));
    expect(String(text)).toBe(await textOf(recording, options));
    expect(injecting.summary?.errors).toEqual([]);
  });

  test("wait for a slow reader", async () => {
    const options = { symfs, itrace: "i1i", jobs: 1, windowBytes: 200 };
    const printing = printTransform(options);
    let [total, mostWaiting] = [0, 0];
    const slow = new Writable({
      write(chunk, _encoding, done) {
        total += chunk.length;
        mostWaiting = Math.max(mostWaiting, printing.readableLength);
        setTimeout(done, 2);
      },
    });
    await pipeline(createReadStream(path), printing, slow);
    expect(total).toBe((await textOf(recording, options)).length);
    expect(mostWaiting).toBeLessThan(total / 2);
  });

  test("fail with the cause if the input is no perf.data", async () => {
    const input = Readable.from([Buffer.alloc(1 << 20, "text")]);
    await expect(captured((to) => pipeline(input, injectTransform(), to))).rejects.toMatchObject({
      code: "NOT_PERF_DATA",
    });
  });

  test("stop when the reader fails", async () => {
    const failing = new Writable({ write: (_chunk, _encoding, done) => done(new Error("full")) });
    await expect(pipeline(createReadStream(path), printTransform({ symfs, jobs: 1 }), failing)).rejects.toThrow("full");
  });
});
