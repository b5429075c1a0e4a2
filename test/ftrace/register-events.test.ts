import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { ItraceError } from "../../src/base/errors.js";
import { defineSyntheticEvent, FUNCTION_EVENT } from "../../src/ftrace/event-definition.js";
import { registerEvents } from "../../src/ftrace/register-events.js";
import { TracingData } from "../../src/ftrace/tracing-data.js";
import { fuzzRuns, mutationsOf } from "../support/fuzz.js";
import { lacks } from "../support/tools.js";
import { tracepointFile } from "./support/tracepoint-file.js";

const FIELDS = "u64 lat; s16 half; char comm[8]; char name[]; unsigned long stack[]; int last;";
const CALL = defineSyntheticEvent("call", FIELDS);

function roundTrip(values) {
  const { tracingData, encoders } = registerEvents([CALL]);
  const payload = encoders[0].encode(7, values);
  expect((payload.length + 4) % 8).toBe(0);
  return new TracingData(tracingData).eventType(encoders[0].id).decode(payload);
}

it("lays fields out as the kernel does", () => {
  expect(CALL.fields.map(({ offset }) => offset)).toEqual([8, 16, 24, 280, 288, 296]);
});

it("decodes what it encodes", () => {
  const word = fc.bigInt(1n, 2n ** 64n - 1n);
  const half = fc.integer({ min: -32768, max: 32767 });
  const values = fc.tuple(word, half, fc.string({ maxLength: 7 }), fc.string(), fc.array(word), fc.integer());
  fc.assert(fc.property(values, (given) => void expect(Object.values(roundTrip(given))).toEqual(given)));
});

it("cuts strings and stacks to what a record can hold", () => {
  const { lat, comm, name, stack } = roundTrip([2 ** 40, 0, "123456é", "x".repeat(99_999), Array(99_999).fill(1), 0]);
  expect([lat, comm, name.length, stack.length]).toEqual([2n ** 40n, "123456", 16_231, 2028]);
});

it("names the field of a wrong value", () => {
  expect(() => roundTrip([1.5])).toThrow("the field lat of synthetic:call needs an integer");
  expect(() => roundTrip([1, 1, "", 5])).toThrow("the field name of synthetic:call needs a string");
});

it.each([
  ["a b", "u8 x", "not a C identifier"],
  ["e", " ; ", "no fields"],
  ["e", "float x", "unknown type"],
  ["e", "u8", "TYPE NAME"],
  ["e", "u8 x; u16 x", "two fields named x"],
  ["e", "int x[4]", "is an array"],
  ["e", "char x[257]", "from 1 to 256"],
  ["e", "int common_pid", "reserves"],
])("refuses the definition %j %j", (name, fields, message) => {
  expect(() => defineSyntheticEvent(name, fields)).toThrow(message);
});

it("refuses a damaged definition, or reads it back the same", () => {
  const property = fc.property(mutationsOf(Buffer.from(FIELDS)), (bytes) => {
    let definition;
    try {
      definition = defineSyntheticEvent("e", bytes.toString());
    } catch (error) {
      return error instanceof ItraceError;
    }
    const { tracingData, encoders } = registerEvents([definition]);
    const shape = ({ name, kind, offset }) => [name, kind, offset];
    expect(new TracingData(tracingData).eventType(encoders[0].id).format.fields.map(shape)).toEqual(
      definition.fields.map(shape),
    );
  });
  fc.assert(property, fuzzRuns(300));
});

it.skipIf(lacks("perf"))("adds events to existing tracing data so that stock perf reads them all", () => {
  const old = registerEvents([defineSyntheticEvent("old", "u8 x")]);
  const added = registerEvents([FUNCTION_EVENT, FUNCTION_EVENT, CALL], new TracingData(old.tracingData));
  const encoders = [...old.encoders, ...added.encoders];
  const deep = Array.from({ length: 17 }, (_, index) => index + 1);
  const rows = [
    [0, [200]],
    [1, [0x10, 0x20]],
    [2, [0x30, 0x40]],
    [3, [5, -3, "sh", "main", [0x401000, 0xffffffff81000000n], -1]],
    [3, [6, 0, "", "", [], 0]],
    [3, [7, 0, "", "f", deep, 0]],
  ];
  const samples = rows.map(([event, values]) => ({ event, payload: encoders[event].encode(7, values).slice() }));
  const folder = mkdtempSync(`${tmpdir()}/itrace-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(
    `${folder}/perf.data`,
    tracepointFile(
      added.tracingData,
      encoders.map(({ id }) => id),
      samples,
    ),
  );
  const perf = (...args) =>
    execFileSync("perf", [...args, "-i", `${folder}/perf.data`], { encoding: "utf8", stdio: "pipe" });
  expect(
    perf("script", "-F", "trace:event,trace")
      .trim()
      .split(/\s*\n\s*/),
  ).toEqual([
    "synthetic:old: x=200",
    expect.stringMatching(/^ftrace:function: +0x10/),
    expect.stringMatching(/^ftrace:function: +0x30/),
    "synthetic:call: lat=5, half=-3, comm=sh, name=main, stack=401000,ffffffff81000000, last=-1",
    "synthetic:call: lat=6, half=0, comm=, name=, stack=, last=0",
    "synthetic:call: lat=7, half=0, comm=, name=f, stack=1,2,3,4,5,6,7,8,9,a,b,c,d,e,f,10,..., last=0",
  ]);
  const report = perf("report", "--stdio");
  expect(report).toMatch(/Samples: 3 +of event 'synthetic:call'/);
  expect(report).toContain("name=main");
});
