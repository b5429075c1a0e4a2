import type { Packet } from "../../../decoder/packets/packet.js";
import { PacketType } from "../../../decoder/packets/packet-type.js";
import { hexText } from "../../base/escape.js";

const hex2 = (value: number): string => `0x${value.toString(16).padStart(2, "0")}`;
const field = ({ low }: Packet, shift: number, bits: number): number => (low >>> shift) & ((1 << bits) - 1);
const ipFlag = ({ bindsFup }: Packet): string => `IP:${Number(bindsFup)}`;
const payload = ({ low, high }: Packet): string =>
  high === 0 ? hexText(low >>> 0) : hexText(high >>> 0) + (low >>> 0).toString(16).padStart(8, "0");
const ip = (packet: Packet): string => (packet.variant === 0 ? "no ip" : payload(packet));

/** By the two lowest bits of a MODE.Exec packet. */
const CODE_BITS = [16, 64, 32];

const FORMATS: Record<PacketType, (packet: Packet) => string> = {
  [PacketType.Invalid]: () => "Bad packet!",
  [PacketType.Incomplete]: () => "Bad packet!",
  [PacketType.Pad]: () => "PAD",
  [PacketType.Tnt]: (it) => `TNT ${outcomes(it)} (${it.variant})`,
  [PacketType.Tip]: (it) => `TIP ${ip(it)}`,
  [PacketType.TipEnable]: (it) => `TIP.PGE ${ip(it)}`,
  [PacketType.TipDisable]: (it) => `TIP.PGD ${ip(it)}`,
  [PacketType.Fup]: (it) => `FUP ${ip(it)}`,
  [PacketType.ModeExec]: (it) => `MODE.Exec IF:${field(it, 2, 1)} ${CODE_BITS[field(it, 0, 2)]}`,
  [PacketType.ModeTsx]: (it) => `MODE.TSX TXAbort:${field(it, 1, 1)} InTX:${field(it, 0, 1)}`,
  [PacketType.Tsc]: (it) => `TSC ${payload(it)}`,
  [PacketType.Tma]: (it) =>
    `TMA CTC ${hexText(field(it, 0, 16))} FC ${hexText(field(it, 24, 8) | ((it.high & 1) << 8))}`,
  [PacketType.Mtc]: (it) => `MTC ${payload(it)}`,
  [PacketType.Cyc]: (it) => `CYC ${payload(it)}`,
  [PacketType.Cbr]: (it) => `CBR ${payload(it)}`,
  [PacketType.Psb]: () => "PSB",
  [PacketType.PsbEnd]: () => "PSBEND",
  [PacketType.Overflow]: () => "OVF",
  [PacketType.Pip]: (it) => `PIP ${hexText(it.payload >> 1n)} (NR=${field(it, 0, 1)})`,
  [PacketType.Vmcs]: (it) => `VMCS ${payload(it)}`,
  [PacketType.Maintenance]: (it) => `MNT ${payload(it)}`,
  [PacketType.TraceStop]: () => "TraceSTOP",
  [PacketType.Ptwrite]: (it) => `PTWRITE ${payload(it)} ${ipFlag(it)}`,
  [PacketType.ExecutionStop]: (it) => `EXSTOP ${ipFlag(it)}`,
  [PacketType.Mwait]: (it) =>
    `MWAIT ${payload(it)} Hints ${hexText(field(it, 0, 8))} Extensions ${hexText(it.high & 3)}`,
  [PacketType.PowerEntry]: (it) =>
    `PWRE ${payload(it)} HW:${field(it, 7, 1)} CState:${field(it, 12, 4)} Sub-CState:${field(it, 8, 4)}`,
  [PacketType.PowerExit]: (it) =>
    `PWRX ${payload(it)} Last CState:${field(it, 4, 4)} Deepest CState:${field(it, 0, 4)} Wake Reason ${hexText(field(it, 8, 4))}`,
  [PacketType.BlockBegin]: (it) => `BBP SZ ${field(it, 7, 1) ? 4 : 8}-byte Type ${hexText(field(it, 0, 5))}`,
  [PacketType.BlockItem]: (it) => `BIP ID ${hex2(it.variant)} Value ${payload(it)}`,
  [PacketType.BlockEnd]: (it) => `BEP ${ipFlag(it)}`,
  [PacketType.ControlFlowEvent]: (it) =>
    `CFE ${ipFlag(it)} Type ${hex2(field(it, 0, 5))} Vector ${hexText(field(it, 8, 8))}`,
  [PacketType.EventData]: (it) => `EVD Type ${hex2(it.variant)} Payload ${payload(it)}`,
  [PacketType.Trigger]: (it) =>
    `TRIG ${ipFlag(it)} MULT:${field(it, 5, 1)} TRBV ${hex2(field(it, 8, 8))}${field(it, 6, 1) ? ` ICNT ${hexText(field(it, 16, 16))}` : ""}`,
};

/** A packet as `perf script -D` prints it. */
export function packetText(packet: Packet): string {
  return FORMATS[packet.type](packet);
}

function outcomes({ payload: bits, variant: count }: Packet): string {
  return count === 0 ? "" : bits.toString(2).padStart(count, "0").replaceAll("1", "T").replaceAll("0", "N");
}
