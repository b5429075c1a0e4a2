import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Instruction, InstructionKind } from "../../../../decoder/code/x86/instruction.js";
import { fuzzRuns } from "../../../support/fuzz.js";

const { Plain, Conditional, Jump, Call, IndirectJump, IndirectCall, Return, FarJump } = InstructionKind;
const { InterruptReturn, Syscall, AbsoluteJump } = InstructionKind;

const bytesOf = (hex) => Buffer.from(hex.replaceAll(" ", ""), "hex");

/** Decodes with nops behind the bytes, so that a length that is too great shows. Gives undefined for invalid code. */
function decode(hex, bits = 64) {
  const code = Buffer.concat([bytesOf(hex), Buffer.alloc(16, 0x90)]);
  const instruction = new Instruction();
  return instruction.decode(code, 0, code.length, bits) ? instruction : undefined;
}

/** A test for each case, that its bytes are one whole 64-bit instruction of its kind. */
function testWhole(cases) {
  for (const [name, hex, kind = Plain] of cases) {
    test(name, () => expect(decode(hex)).toMatchObject({ length: bytesOf(hex).length, kind }));
  }
}

// iced-x86 lacks these extensions. The encodings agree with GNU binutils 2.46.
describe("APX with REX2", () => {
  testWhole([
    ["add r16, r17", "d5 58 01 c8"],
    ["mov r31, [r16+r17*8+disp32]", "d5 7c 8b bc c8 78563412"],
    ["mov r16w, imm16", "66 d5 10 b8 3412"],
    ["mov r16d, imm32", "d5 10 b8 78563412"],
    ["mov r16, imm64", "d5 18 b8 8877665544332211"],
    ["mov r16, imm64, where W overrides 66", "66 d5 18 b8 8877665544332211"],
    ["test r16b, imm8", "d5 10 f6 c0 01"],
    ["test r16, imm32", "d5 18 f7 c0 78563412"],
    ["neg r16", "d5 18 f7 d8"],
    ["pushp rax", "d5 08 50"],
    ["pop [r16]", "d5 10 8f 00"],
    ["imul r16, r17", "d5 d8 af c1"],
    ["bt r16, imm8", "d5 98 ba e0 05"],
    ["bswap r16", "d5 98 c8"],
    ["jmp r16", "d5 10 ff e0", IndirectJump],
    ["call [r20+8]", "d5 10 ff 54 24 08", IndirectCall],
    ["jmp far [r16]", "d5 10 ff 28", FarJump],
    ["ret", "d5 00 c3", Return],
    ["syscall", "d5 80 05", Syscall],
    ["ptwrite r16", "f3 d5 98 ae e0", Plain],
    ["jmpabs", "d5 00 a1 8877665544332211", AbsoluteJump],
    ["jmpabs after a segment prefix", "2e d5 00 a1 8877665544332211", AbsoluteJump],
  ]);

  test("D5 is aad outside 64-bit code", () => {
    expect(decode("d5 00 a1", 32)).toMatchObject({ length: 2, kind: Plain });
  });
});

describe("APX with EVEX", () => {
  testWhole([
    ["add r16, r17, r18", "62 ec fc 10 01 d1"],
    ["add r16b, r17b, imm8", "62 fc 7c 10 80 c1 01"],
    ["add r16w, r17w, imm16", "62 fc 7d 10 81 c1 3412"],
    ["add r16d, r17d, imm32", "62 fc 7c 10 81 c1 78563412"],
    ["add r16, [r17+disp8], imm32", "62 fc fc 10 81 41 40 78563412"],
    ["add r16, r17, imm32, where W overrides pp", "62 fc fd 10 81 c1 78563412"],
    ["{nf} sub rax, imm8", "62 f4 fc 0c 83 e8 01"],
    ["imulzu ax, bx, imm16", "62 f4 7d 18 69 c3 3412"],
    ["{nf} imul eax, ebx, imm8", "62 f4 7c 0c 6b c3 03"],
    ["shld r16, r17, r18, imm8", "62 ec fc 10 24 d1 04"],
    ["shrd r16, r17, r18, imm8", "62 ec fc 10 2c d1 04"],
    ["shld r16, r17, r18, cl", "62 ec fc 10 a5 d1"],
    ["rol r16b, r17b, imm8", "62 fc 7c 10 c0 c1 03"],
    ["sar r16, r17, imm8", "62 fc fc 10 c1 f9 03"],
    ["not r16, r17", "62 fc fc 10 f7 d1"],
    ["ccmpz rax, imm32", "62 f4 8c 04 81 f8 78563412"],
    ["ctestz al, imm8", "62 f4 0c 04 f6 c0 01"],
    ["ctestz ax, imm16", "62 f4 0d 04 f7 c0 3412"],
    ["cfcmovb r16, r17, [r18]", "62 ec fc 14 42 0a"],
    ["setzuz al", "62 f4 7f 18 44 c0"],
    ["push2 rax, rbx", "62 f4 7c 18 ff f3"],
    ["pop2 rbx, rax", "62 f4 64 18 8f c0"],
    ["rorx r16, r17, imm8", "62 eb ff 08 f0 c1 05"],
    ["andn r16, r17, r18", "62 ea f4 00 f2 c2"],
    ["vaddps zmm0, zmm1, [r16+r17*4+disp8]", "62 f9 70 48 58 44 88 01"],
    ["urdmsr r16, imm32", "62 ff 7f 08 f8 c0 001b0000"],
    ["wrmsrns imm32, r16", "62 ff 7e 08 f6 c0 10000000"],
  ]);
});

describe("other recent extensions", () => {
  testWhole([
    ["urdmsr rax, imm32, in VEX map 7", "c4 e7 7b f8 c0 001b0000"],
    ["tdpbf8ps, in VEX map 5", "c4 e5 68 fd c1"],
    ["vaddbf16", "62 f5 75 48 58 c2"],
    ["vminmaxps", "62 f3 75 48 52 c2 01"],
    ["movrs rax, [rbx]", "48 0f 38 8b 03"],
    ["an undefined opcode after 0F 3A", "66 0f 3a ff c0 01"],
    ["erets", "f2 0f 01 ca", InterruptReturn],
    ["eretu", "f3 0f 01 ca", InterruptReturn],
    ["uiret", "f3 0f 01 ec", InterruptReturn],
    ["clac", "0f 01 ca"],
  ]);
});

describe("relative branches", () => {
  test.each([
    ["jmp to itself", 64, "eb fe", Jump, -2, false],
    ["call as far back as it goes", 64, "e8 00000080", Call, -(2 ** 31), false],
    ["66 leaves a 64-bit call long", 64, "66 e8 78563412", Call, 0x12345678, false],
    ["66 shortens a 32-bit jz", 32, "66 0f 84 0080", Conditional, -0x8000, true],
    ["66 lengthens a 16-bit jmp", 16, "66 e9 78563412", Jump, 0x12345678, false],
    ["67 does not widen the target of a 16-bit loop", 16, "67 e2 10", Conditional, 0x10, true],
    ["xbegin is no branch", 32, "66 c7 f8 3412", Plain, 0, false],
  ])("%s", (_name, bits, hex, kind, displacement, wraps16) => {
    expect(decode(hex, bits)).toMatchObject({ length: bytesOf(hex).length, kind, displacement, wraps16 });
  });
});

describe("invalid code", () => {
  test.each([
    ["push es in 64-bit code", "06"],
    ["a direct far call in 64-bit code", "9a"],
    ["into in 64-bit code", "ce"],
    ["a hole in the 0F map", "0f 04"],
    ["FF /7", "ff ff"],
    ["a far call through a register", "ff d8"],
    ["a far jump through a register", "ff e8"],
    ["VEX after 66", "66 c5 f8 77"],
    ["VEX after REX", "48 c5 f8 77"],
    ["VEX map 4", "c4 e4 78 01 c0"],
    ["VEX map 8", "c4 e8 78 01 c0"],
    ["EVEX map 0", "62 f0 7c 08 01 c0"],
    ["XOP map 11", "8f eb 78 01 c0"],
    ["REX2 after REX", "48 d5 00 90"],
    ["a prefix after REX2", "d5 00 66 90"],
    ["0F after REX2", "d5 00 0f 05"],
    ["0F 38 through REX2", "d5 80 38 00 c0"],
    ["a short jcc after REX2", "d5 00 74 00"],
    ["a near jcc after REX2", "d5 80 84 00000000"],
    ["a direct call after REX2", "d5 00 e8 00000000"],
    ["jmpabs with W", "d5 08 a1"],
    ["jmpabs after 67", "67 d5 00 a1"],
  ])("%s", (_name, hex) => expect(decode(hex)).toBeUndefined());

  test("EVEX map 4 in 32-bit code", () => {
    expect(decode("62 f4 7c 18 ff f3", 32)).toBeUndefined();
  });

  test("15 bytes are the limit", () => {
    expect(decode(`${"66".repeat(14)} 90`)).toMatchObject({ length: 15 });
    expect(decode(`${"66".repeat(15)} 90`)).toBeUndefined();
    expect(decode(`${"2e".repeat(11)} e8 00000000`)).toBeUndefined();
  });
});

test("the result depends neither on the bytes behind an instruction nor on the instruction before", () => {
  const leadByte = fc.constantFrom(0x0f, 0x48, 0x62, 0x66, 0x67, 0x8f, 0xc4, 0xd5, 0xf3, 0xff);
  const bytes = fc.array(fc.oneof(leadByte, fc.nat(255)), { minLength: 20, maxLength: 40 });
  const reused = new Instruction();
  const property = fc.property(bytes, fc.constantFrom(16, 32, 64), (list, bits) => {
    const code = Uint8Array.from(list);
    for (let at = 0; at <= code.length; at++) {
      if (!reused.decode(code, at, code.length, bits)) continue;
      const { length, kind, displacement, wraps16 } = reused;
      const fresh = new Instruction();
      expect(fresh.decode(code.subarray(at, at + length), 0, length, bits)).toBe(true);
      expect(fresh).toMatchObject({ length, kind, displacement, wraps16 });
      expect(fresh.decode(code, at, at + length - 1, bits)).toBe(false);
    }
  });
  fc.assert(property, fuzzRuns(200));
});
