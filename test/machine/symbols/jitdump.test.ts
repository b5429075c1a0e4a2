import fc from "fast-check";
import { expect, test } from "vitest";
import { memorySource } from "../../../src/base/byte-source.js";
import { ItraceError } from "../../../src/base/errors.js";
import { parseJitdump } from "../../../src/machine/symbols/jitdump.js";
import { fuzzRuns, mutationsOf } from "../../support/fuzz.js";

const TIME = 2n ** 60n + 1n;

/** Numbers take 32 bits, BigInts 64. */
function sample(order) {
  const field = (value) => {
    if (Buffer.isBuffer(value)) return value;
    const bytes = Buffer.alloc(typeof value === "bigint" ? 8 : 4);
    bytes[typeof value === "bigint" ? `writeBigUInt64${order}` : `writeUInt32${order}`](value);
    return bytes;
  };
  const fields = (...values) => Buffer.concat(values.map(field));
  const record = (type, time, ...body) => fields(type, 16 + fields(...body).length, time, ...body);
  return fields(
    fields(0x4a695444, 1, 40, 62, 0, 7, 0n, 1n),
    record(2, TIME, 0x1000n, 0n),
    record(0, TIME, 7, 8, 0x1000n, 0x1000n, 2n, 5n, Buffer.from("f\0\x90\xc3\0\0\0\0", "latin1")),
    record(1, TIME + 1n, 7, 9, 0x2000n, 0x1000n, 0x2000n, 2n, 5n),
  );
}
const parse = (bytes) => parseJitdump(memorySource(bytes), "jit-7.dump");

test.each(["LE", "BE"])("%s: a load and its move", (order) => {
  const bytes = sample(order);
  const common = { name: "f", size: 2, codePosition: bytes.indexOf("90c3", "hex") };
  expect(parse(bytes)).toEqual({
    usesTsc: true,
    code: [
      { ...common, time: TIME, address: 0x1000n },
      { ...common, time: TIME + 1n, address: 0x2000n },
    ],
  });
});

test("a file that is cut short keeps its whole records", () => {
  const bytes = sample("LE");
  expect(parse(bytes.subarray(0, -1))).toMatchObject({ code: [{ name: "f" }], damagedAt: bytes.length - 64 });
  expect(() => parse(bytes.subarray(0, 39))).toThrow("jit-7.dump is not a jitdump file");
});

test("damage never gives code outside the file", () => {
  const check = (bytes) => {
    try {
      return parse(bytes).code.every(({ codePosition, size }) => codePosition + size <= bytes.length);
    } catch (error) {
      return error instanceof ItraceError;
    }
  };
  fc.assert(fc.property(mutationsOf(sample("LE")), check), fuzzRuns(500));
});
