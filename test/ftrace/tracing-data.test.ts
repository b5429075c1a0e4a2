import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ItraceError } from "../../src/base/errors.js";
import { registerEvents } from "../../src/ftrace/register-events.js";
import { TracingData } from "../../src/ftrace/tracing-data.js";
import { writeTracingSections } from "../../src/ftrace/tracing-sections.js";
import { fuzzRuns, mutationsOf } from "../support/fuzz.js";

const FIELDS = [
  ["unsigned short common_type", 0, 2, 0],
  ["s8 tiny", 2, 1, 1],
  ["short half", 4, 2, 1],
  ["int word", 8, 4, 1],
  ["unsigned int bits", 12, 4, 0],
  ["void * address", 16, 8, 0],
  ["char comm[4]", 24, 4, 0],
  ["u16 pair[2]", 28, 4, 0],
  ["__data_loc char[] path", 32, 4, 0],
  ["__rel_loc u8[] blob", 36, 4, 0],
];

function tracingData(printFormat, { fields = FIELDS, system = "demo", littleEndian = true } = {}) {
  const lines = fields.map(
    ([name, offset, size, signed]) => `\tfield:${name};\toffset:${offset};\tsize:${size};\tsigned:${signed};\n`,
  );
  const text = `name: all\nID: 7\nformat:\n${lines.join("")}\nprint fmt: ${printFormat}\n`;
  return writeTracingSections({
    ...new TracingData(registerEvents([]).tracingData).sections,
    littleEndian,
    formats: [{ system, bytes: Buffer.from(text) }],
    printkFormats: Buffer.from('0xffffffff81000010 : "Start: idle\\n"\n'),
  });
}

function payload(littleEndian = true) {
  const bytes = Buffer.alloc(60);
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  view.setInt8(2, -2);
  view.setInt16(4, -3, littleEndian);
  view.setInt32(8, -4, littleEndian);
  view.setUint32(12, 0x15, littleEndian);
  view.setBigUint64(16, 0xffffffff81000010n, littleEndian);
  bytes.write("bash", 24);
  view.setUint16(28, 1, littleEndian);
  view.setUint16(30, 515, littleEndian);
  view.setUint32(32, (4 << 16) | 40, littleEndian);
  view.setUint32(36, (16 << 16) | 4, littleEndian);
  bytes.write("/é\0", 40);
  bytes.write("20010db8000000000000000000000001", 44, "hex");
  return bytes;
}

const symbolize = (address) =>
  address >> 8n === 0xffffffff810000n ? { name: "start", offset: Number(address & 255n) } : undefined;
const typeOf = (...args) => new TracingData(tracingData(...args)).eventType(7);
const BY_NAME = /^tiny=-2 half=-3 word=-4 bits=21 address=\d+ comm=bash pair=\{1,515\} path=\/é blob=\{32,1,/;

describe("decoding", () => {
  it.each([true, false])("gives typed fields (little-endian: %s)", (littleEndian) => {
    expect(typeOf('""', { littleEndian }).decode(payload(littleEndian))).toEqual({
      ...{ tiny: -2, half: -3, word: -4, bits: 21, address: 0xffffffff81000010n, comm: "bash", pair: [1, 515] },
      ...{ path: "/é", blob: [...payload().subarray(44)] },
    });
  });

  it("marks the fields that a short payload lacks", () => {
    const type = typeOf('"%s", __get_str(path)');
    expect(type.decode(payload().subarray(0, 41))).toMatchObject({ word: -4, path: null, blob: null });
    expect(type.print(payload().subarray(0, 41))).toContain("path=<missing>");
  });

  it("ignores the spare bytes of a synthetic event's slots, and prints its stack", () => {
    const fields = [
      ["u8 small", 8, 1, 0],
      ["__data_loc unsigned long[] stack", 16, 8, 1],
    ];
    const type = typeOf('"small=%u, stack=%s", REC->small, __get_stacktrace(stack)', { fields, system: "synthetic" });
    const words = [0n, 0xaaaaaa05n, 0xbbbbbbbb00200018n, 2n, 0xffffffff81000020n, 0x1234n, 0x5678n];
    const bytes = new Uint8Array(BigUint64Array.from(words).buffer);
    const inModule = (address) => symbolize(address) && { ...symbolize(address), size: 0x80, module: "9p" };
    expect(type.decode(bytes)).toEqual({ small: 5, stack: [0xffffffff81000020n, 0x1234n] });
    expect(type.print(bytes, { symbolize: inModule })).toBe(
      "small=5, stack=STACK:\n=> start+0x20/0x80 [9p]\n=> 0x1234",
    );
  });
});

describe("printing", () => {
  it.each([
    ['"%d %u %hd %hhd %d", REC->word, REC->word, REC->half, REC->tiny, REC->half', "-4 4294967292 -3 -2 65533"],
    ['"%5d|%-5d|%05d|%#x|%#o|%.3X|%*d|%+d%%", 1, 2, -3, 255, 8, 10, 3, 4, 5', "    1|2    |-0003|0xff|010|00A|  4|+5%"],
    ['"%s %.2s %6s" " %c", REC->comm, REC->comm, __get_str(path), \'x\'', "bash ba     /é x"],
    [
      '"%ps %pS %p %p %ps", REC->address, (void *)REC->address, REC->address, 0, 0',
      "start start+0x10 0xffffffff81000010 (nil) 0x0",
    ],
    ['"%s", REC->address', "Start: idle"],
    ['"%d %d %d %lu", 1 + 2 * 3 << 1, 10 - 3 - 2, (u8)REC->word, (gfp_t)~0UL', "14 5 252 4294967295"],
    ['"%s", REC->bits & 2 ? "a" : !(REC->bits > 30) && 1 ? "b" : "c"', "b"],
    ['"%s", __print_flags(REC->bits, "|", { 1, "A" }, { 1 << 1, "B" }, { 4, "C" }, { 0, ((void *)0) })', "A|C|0x10"],
    ['"%s %s", __print_symbolic(REC->bits, { 21, "X" }), __print_symbolic(3, { UNKNOWN, "Y" })', "X 0x3"],
    [
      '"%s %s %*phD", __print_hex(REC->comm, 2), __print_hex_str(REC->comm, 9), 3, REC->comm',
      "62 61 62617368 62-61-73",
    ],
    [
      '"%s %d %d", __print_array(REC->pair, 2, sizeof(u16)), REC->pair[1], __get_rel_dynamic_array_len(blob)',
      "1 515 515 16",
    ],
    [
      '"%pI4 %pI6c %pM", REC->blob, __get_rel_dynamic_array(blob), REC->blob',
      "32.1.13.184 2001:db8::1 20:01:0d:b8:00:00",
    ],
    [
      '"%pUb %s", REC->blob, __get_rel_bitmask(blob)',
      "20010db8-0000-0000-0000-000000000001 01000000,00000000,00000000,b80d0120",
    ],
  ])("evaluates %s", (format, expected) => {
    expect(typeOf(format).print(payload(), { symbolize })).toBe(expected);
  });

  it.each([
    '"%s", kernel_function(REC->word)',
    '"%s", constructor(REC->word)',
    '"%d", REC->absent',
    '"%d %d", 1',
    '"%d", 1 / (REC->bits - 21)',
    '"%d", REC->pair[2]',
    '"%999999999d", 1',
    '"%d", ({ int x = 1; x; })',
    `"%d", ${"(".repeat(50_000)}1`,
    `"%d", 1${"+1".repeat(50_000)}`,
  ])("falls back to name=value (%#)", (format) => {
    expect(typeOf(format).print(payload())).toMatch(BY_NAME);
  });

  it("escapes the recording's text", () => {
    expect(typeOf('"a\\t%s", REC->comm').print(payload(), { escape: JSON.stringify })).toBe('"a\\t""bash"');
  });
});

describe("damaged tracing data", () => {
  it("is refused with its cause", () => {
    expect(() => new TracingData(tracingData('""').subarray(0, 300))).toThrow("the tracing data is cut short");
    expect(() => typeOf('""', { fields: [["int x", "far", 4, 0]] })).toThrow("malformed field");
  });

  it("never gives another exception", () => {
    const format = `"%*d %s %s %pISpc %.*s", REC->tiny, (int)REC->pair[1] / 2, __print_flags(REC->bits, "|", { 1, "A" }),
      REC->word ? __print_array(__get_dynamic_array(path), 2, 2) : __get_bitmask(path), REC->blob, 2, REC->address`;
    const property = fc.property(mutationsOf(tracingData(format)), mutationsOf(payload()), (bytes, raw) => {
      let types = [typeOf(format)];
      try {
        const data = new TracingData(bytes);
        types = [...types, ...data.ids.map((id) => data.eventType(id))];
      } catch (error) {
        expect(error).toBeInstanceOf(ItraceError);
      }
      for (const type of types)
        expect([type.print(raw), type.decode(raw)]).toEqual([expect.any(String), expect.any(Object)]);
    });
    fc.assert(property, fuzzRuns(300));
  });
});
