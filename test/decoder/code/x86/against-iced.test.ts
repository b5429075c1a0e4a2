import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fuzzRuns } from "../../../support/fuzz.js";
import { lacks } from "../../../support/tools.js";
import { compareWithIced } from "./oracle.js";

const MODES = [64, 32, 16];
const SLOT = 16;
const NODE_TEXT_LIMIT = 1 << 20;

function executableSections(path) {
  const file = readFileSync(path);
  const table = execFileSync("readelf", ["--section-headers", "--wide", path], { encoding: "utf8" });
  return [...table.matchAll(/PROGBITS +\w+ (\w+) (\w+) \w+ +AX/g)].map(([, offset, size]) =>
    file.subarray(Number.parseInt(offset, 16)).subarray(0, Number.parseInt(size, 16)),
  );
}

/** A library that this process has loaded. Node needs libc, libm and libstdc++. */
function loadedLibrary(name) {
  return process.report.getReport().sharedObjects.find((path) => path.includes(`/${name}.so`));
}

function expectAgreement(pieces, bits, atLeast, stride = 0) {
  const results = pieces.map((code) => compareWithIced(code, bits, stride));
  expect(results.flatMap((result) => result.mismatches).slice(0, 10)).toEqual([]);
  expect(results.reduce((sum, result) => sum + result.compared, 0)).toBeGreaterThan(atLeast);
}

/** Every opcode after `lead`, with each ModRM byte, in slots that are filled up with varied bytes. */
function everyOpcode(lead, modRms) {
  const code = new Uint8Array(256 * modRms.length * SLOT).map((_, index) => Math.imul(index, 0x9e3779b1) >>> 24);
  let at = 0;
  for (let opcode = 0; opcode < 256; opcode++) {
    for (const modRm of modRms) {
      code.set([...lead, opcode, modRm], at);
      at += SLOT;
    }
  }
  return code;
}

const range = (length) => Array.from({ length }, (_, index) => index);
/** Each value of the reg field, with a register and with a SIB byte. */
const GROUP_MODRMS = range(8).flatMap((reg) => [0xc1 | (reg << 3), 0x04 | (reg << 3)]);

describe.skipIf(process.platform !== "linux" || process.arch !== "x64" || lacks("readelf"))("real code", () => {
  describe.each(["libc", "libm", "libstdc++"])("%s", (name) => {
    test.each(MODES)("read as %i-bit code", (bits) => {
      expectAgreement(executableSections(loadedLibrary(name)), bits, 50_000);
    });
  });

  test.each(MODES)("node read as %i-bit code", (bits) => {
    // Some builds keep nearly all of Node in a library.
    const sections = executableSections(loadedLibrary("libnode") ?? process.execPath).map((code) =>
      code.subarray(0, NODE_TEXT_LIMIT),
    );
    expectAgreement(sections, bits, 100_000);
  });
});

describe.each(MODES)("%i-bit code", (bits) => {
  test("every legacy opcode, after each prefix that can change its form", () => {
    const prefixes = [[], [0x66], [0x67], [0xf2], [0xf3], [0x48], [0x66, 0x48], [0x48, 0x66], [0xf3, 0xf2]];
    const escapes = [[], [0x0f], [0x0f, 0x38], [0x0f, 0x3a]];
    const leads = prefixes.flatMap((prefix) => escapes.map((bytes) => [...prefix, ...bytes]));
    const pieces = leads.map((lead) => everyOpcode(lead, GROUP_MODRMS));
    expectAgreement(pieces, bits, 50_000, SLOT);
  });

  test("every ModRM byte, with every SIB byte or 3DNow opcode", () => {
    const leads = [[0x8b], [0x67, 0x8b], [0xff], [0x0f, 0x01], [0x0f, 0x0f]];
    const pieces = leads.map((lead) => everyOpcode(lead, range(256)));
    expectAgreement(pieces, bits, 150_000, SLOT);
  });

  test("every VEX, XOP and EVEX opcode", () => {
    const fields = range(4).flatMap((pp) => [0x78 | pp, 0xf8 | pp]);
    const leads = fields.flatMap((field) => [
      [0xc5, 0x80 | field],
      ...[1, 2, 3].flatMap((map) => [0, 4].map((wide) => [0xc4, 0xe0 | map, field | wide])),
      ...[8, 9, 10].map((map) => [0x8f, 0xe0 | map, field]),
      ...[1, 2, 3, 5, 6].flatMap((map) => [0x08, 0x49].map((last) => [0x62, 0xf0 | map, field | 4, last])),
    ]);
    const pieces = leads.map((lead) => everyOpcode(lead, [0xd1, 0x14, 0xb5]));
    expectAgreement(pieces, bits, 5_000, SLOT);
  });

  test("random bytes, at every offset", () => {
    // Uniform bytes seldom stack prefixes or reach the later maps.
    const leadByte = fc.constantFrom(0x0f, 0x2e, 0x41, 0x48, 0x62, 0x66, 0x67, 0x8f, 0xc4, 0xc5, 0xf0, 0xf2, 0xf3);
    const bytes = fc.array(fc.oneof(leadByte, fc.nat(255)), { minLength: 100, maxLength: 200 });
    fc.assert(
      fc.property(bytes, (code) => expectAgreement([Uint8Array.from(code)], bits, 0, 1)),
      fuzzRuns(300),
    );
  });
});
