import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decompressXz } from "../../../src/base/compression/xz.js";
import { ItraceError } from "../../../src/base/errors.js";
import { fuzzRuns, mutationsOf } from "../../support/fuzz.js";
import { lacks } from "../../support/tools.js";

const numbers = (count) => Buffer.from(Array.from({ length: count }, (_, i) => Math.imul(i * i, 2654435761)).join());
const pack = (input, check = "crc64") => execFileSync("xz", ["-0", `--check=${check}`], { input });

describe.skipIf(lacks("xz"))("xz", () => {
  test.each(["crc32", "crc64"])("unpacks many buffers of input, checked by %s", (check) => {
    const plain = numbers(60_000);
    expect(decompressXz(pack(plain, check), plain.length).equals(plain)).toBe(true);
  });

  test("stops at the limit", () => {
    expect(() => decompressXz(pack(Buffer.alloc(1 << 20)), 1000)).toThrow(/more than 1000 bytes/);
  });

  test("damage gives an error, never other bytes", () => {
    const plain = numbers(100);
    const check = (packed) => {
      let result;
      try {
        result = decompressXz(packed, 1 << 20);
      } catch (error) {
        return error instanceof ItraceError;
      }
      return result.equals(plain);
    };
    fc.assert(fc.property(mutationsOf(pack(plain)), check), fuzzRuns(50));
  });
});
