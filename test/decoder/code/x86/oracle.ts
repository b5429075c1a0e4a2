import iced from "iced-x86";
import { Instruction, InstructionKind } from "../../../../decoder/code/x86/instruction.js";

const { Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind } = iced;

const KIND_BY_MNEMONIC = new Map(
  Object.entries({
    Return: "Ret",
    FarReturn: "Retf",
    InterruptReturn: "Iret Iretd Iretq Uiret Erets Eretu",
    Interrupt: "Int Int1 Int3 Into",
    Syscall: "Syscall Sysenter",
    Sysret: "Sysret Sysretq Sysexit Sysexitq",
    VmEntry: "Vmlaunch Vmresume",
  }).flatMap(([kind, names]) => names.split(" ").map((name) => [Mnemonic[name], InstructionKind[kind]])),
);

function kindOf(theirs) {
  const mnemonic = theirs.mnemonic;
  if (mnemonic === Mnemonic.Call) {
    if (theirs.isCallNear) return InstructionKind.Call;
    return theirs.isCallNearIndirect ? InstructionKind.IndirectCall : InstructionKind.FarCall;
  }
  if (mnemonic === Mnemonic.Jmp) {
    if (theirs.isJmpShortOrNear) return InstructionKind.Jump;
    return theirs.isJmpNearIndirect ? InstructionKind.IndirectJump : InstructionKind.FarJump;
  }
  if (theirs.flowControl === FlowControl.ConditionalBranch) return InstructionKind.Conditional;
  return KIND_BY_MNEMONIC.get(mnemonic) ?? InstructionKind.Plain;
}

function sameTarget(ours, theirs, bits) {
  if (ours.kind < InstructionKind.Conditional || ours.kind > InstructionKind.Call) {
    return ours.displacement === 0 && !ours.wraps16;
  }
  const width = ours.wraps16 ? 16 : Math.max(bits, 32);
  const target = BigInt.asUintN(width, theirs.nextIP + BigInt(ours.displacement));
  return target === theirs.nearBranchTarget && ours.wraps16 === (theirs.op0Kind === OpKind.NearBranch16);
}

/**
 * Compares the decoder with iced-x86 wherever iced finds an instruction: at every multiple of `stride`, or else one
 * instruction after the other. Returns how many it compared, and those that differ.
 */
export function compareWithIced(code, bits, stride = 0) {
  const decoder = new Decoder(bits, code, DecoderOptions.None);
  const theirs = new iced.Instruction();
  const ours = new Instruction();
  const mismatches = [];
  let compared = 0;
  for (let at = 0; at < code.length; at = stride ? at + stride : decoder.position) {
    decoder.position = at;
    decoder.decodeOut(theirs);
    if (theirs.isInvalid) continue;
    compared++;
    const end = at + theirs.length;
    const agrees =
      !ours.decode(code, at, end - 1, bits) &&
      ours.decode(code, at, code.length, bits) &&
      ours.length === theirs.length &&
      ours.kind === kindOf(theirs) &&
      sameTarget(ours, theirs, bits);
    if (!agrees) mismatches.push(`${Buffer.from(code.subarray(at, end)).toString("hex")} ${theirs}`);
  }
  theirs.free();
  decoder.free();
  return { compared, mismatches };
}
