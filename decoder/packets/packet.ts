import { joinAddress } from "../code/address-space.js";
import { PacketType } from "./packet-type.js";

export const PSB_SIZE = 16;

/** Payload bytes for each IP compression; -1 is reserved. */
const IP_SIZES = [0, 2, 4, 6, 6, -1, 8, -1];
const IP_TYPES = new Map([
  [0x0d, PacketType.Tip],
  [0x11, PacketType.TipEnable],
  [0x01, PacketType.TipDisable],
  [0x1d, PacketType.Fup],
]);

/** Two-byte opcodes with a plain payload: the second byte gives the type and the payload's size. */
const EXTENDED = new Map<number, readonly [PacketType, number]>([
  [0x03, [PacketType.Cbr, 2]],
  [0x13, [PacketType.ControlFlowEvent, 2]],
  [0x22, [PacketType.PowerEntry, 2]],
  [0x23, [PacketType.PsbEnd, 0]],
  [0x43, [PacketType.Pip, 6]],
  [0x63, [PacketType.BlockBegin, 1]],
  [0x73, [PacketType.Tma, 5]],
  [0x83, [PacketType.TraceStop, 0]],
  [0xa2, [PacketType.PowerExit, 5]],
  [0xc2, [PacketType.Mwait, 8]],
  [0xc8, [PacketType.Vmcs, 5]],
  [0xf3, [PacketType.Overflow, 0]],
]);

/** Packets that may stand between the items of a block without ending it. */
const INSIDE_BLOCKS = new Set([
  PacketType.Pad,
  PacketType.Tsc,
  PacketType.Tma,
  PacketType.Mtc,
  PacketType.Cyc,
  PacketType.Cbr,
  PacketType.Fup,
  PacketType.Maintenance,
  PacketType.ExecutionStop,
  PacketType.PowerEntry,
  PacketType.PowerExit,
  PacketType.BlockItem,
]);

/** Parses one packet at a time into its own fields, so that parsing allocates nothing. */
export class Packet {
  type: PacketType = PacketType.Invalid;
  size = 0;
  /** The payload's two halves, as signed 32-bit values. A TNT's oldest bit is its highest. */
  low = 0;
  high = 0;
  /** TNT: the number of bits. TIP and FUP: the IP compression. Block item: its id. Event data: its type. */
  variant = 0;
  /** Whether a FUP that gives this event's address follows. */
  bindsFup = false;
  /**
   * The size of a block's items, or 0 outside a block. An item has the opcode of a TNT, so only this tells them apart.
   */
  itemSize = 0;

  private bytes: Uint8Array = new Uint8Array(0);
  private at = 0;
  private end = 0;

  /** Needs `at < end`. */
  parse(bytes: Uint8Array, at: number, end: number): PacketType {
    this.bytes = bytes;
    this.at = at;
    this.end = end;
    this.variant = 0;
    this.bindsFup = false;
    const type = this.parseOpcode(bytes[at]);
    if (type === PacketType.BlockBegin) this.itemSize = this.low & 0x80 ? 4 : 8;
    else if (this.itemSize !== 0 && !INSIDE_BLOCKS.has(type)) this.itemSize = 0;
    this.type = type;
    return type;
  }

  get payload(): bigint {
    return joinAddress(this.low, this.high);
  }

  /** The payload as a number, which is exact up to 53 bits. */
  get count(): number {
    return (this.high >>> 0) * 2 ** 32 + (this.low >>> 0);
  }

  /** For a PIP: whether a virtual machine runs from here on. */
  get isNonRoot(): boolean {
    return (this.low & 1) !== 0;
  }

  private parseOpcode(opcode: number): PacketType {
    if (opcode === 0) return this.take(PacketType.Pad, 1, 0);
    if (opcode === 2) return this.parseExtended();
    if ((opcode & 1) === 0) return this.parseTntOrItem(opcode);
    if ((opcode & 3) === 3) return this.parseCyc(opcode);
    if (opcode === 0x59) return this.take(PacketType.Mtc, 1, 1);
    if (opcode === 0x19) return this.take(PacketType.Tsc, 1, 7);
    if (opcode === 0x99) return this.parseMode();
    if (opcode === 0xd9) return this.parseTrigger();
    const type = IP_TYPES.get(opcode & 0x1f);
    this.variant = opcode >> 5;
    const size = IP_SIZES[this.variant];
    return type === undefined || size < 0 ? this.invalid() : this.take(type, 1, size);
  }

  private parseTntOrItem(opcode: number): PacketType {
    if (this.itemSize !== 0 && (opcode & 7) === 4) {
      this.variant = opcode >> 3;
      return this.take(PacketType.BlockItem, 1, this.itemSize);
    }
    this.size = 1;
    this.low = opcode >> 1;
    this.high = 0;
    return this.removeStopBit();
  }

  private removeStopBit(): PacketType {
    if (this.high === 0 && this.low === 0) return this.invalid();
    this.variant = this.high !== 0 ? 63 - Math.clz32(this.high) : 31 - Math.clz32(this.low);
    if (this.high !== 0) this.high ^= 1 << (this.variant - 32);
    else this.low ^= 1 << this.variant;
    return PacketType.Tnt;
  }

  private parseCyc(opcode: number): PacketType {
    let cycles = opcode >> 3;
    let size = 1;
    for (let more = opcode & 4, weight = 32; more !== 0; weight *= 128) {
      if (size === 10) return this.invalid();
      if (this.at + size === this.end) return PacketType.Incomplete;
      const byte = this.bytes[this.at + size++];
      cycles += (byte >> 1) * weight;
      more = byte & 1;
    }
    this.size = size;
    this.low = cycles | 0;
    this.high = (cycles / 2 ** 32) | 0;
    return PacketType.Cyc;
  }

  private parseMode(): PacketType {
    if (this.take(PacketType.ModeExec, 1, 1) === PacketType.Incomplete) return PacketType.Incomplete;
    const leaf = this.low >> 5;
    if (leaf === 0) return (this.low & 3) === 3 ? this.invalid() : PacketType.ModeExec;
    return leaf === 1 && (this.low & 3) !== 3 ? PacketType.ModeTsx : this.invalid();
  }

  /** Its payload is a byte of flags, the triggers that fired, and perhaps a count of instructions. */
  private parseTrigger(): PacketType {
    const flags = this.at + 1 < this.end ? this.bytes[this.at + 1] : 0;
    this.bindsFup = (flags & 0x80) !== 0;
    return this.take(PacketType.Trigger, 1, flags & 0x40 ? 4 : 2);
  }

  private parseExtended(): PacketType {
    if (this.at + 2 > this.end) return PacketType.Incomplete;
    const opcode = this.bytes[this.at + 1];
    const plain = EXTENDED.get(opcode);
    if (plain) {
      const type = this.take(plain[0], 2, plain[1]);
      this.bindsFup = type === PacketType.ControlFlowEvent && (this.low & 0x80) !== 0;
      return type;
    }
    if (opcode === 0x82) return this.parsePsb();
    if (opcode === 0xa3)
      return this.take(PacketType.Tnt, 2, 6) === PacketType.Tnt ? this.removeStopBit() : PacketType.Incomplete;
    if (opcode === 0xc3 || opcode === 0x53) return this.parseThreeByteHeader(opcode);
    this.bindsFup = opcode >= 0x80;
    if ((opcode & 0x7f) === 0x12) return this.take(PacketType.Ptwrite, 2, 4);
    if ((opcode & 0x7f) === 0x32) return this.take(PacketType.Ptwrite, 2, 8);
    if ((opcode & 0x7f) === 0x62) return this.take(PacketType.ExecutionStop, 2, 0);
    if ((opcode & 0x7f) === 0x33) return this.take(PacketType.BlockEnd, 2, 0);
    return this.invalid();
  }

  private parseThreeByteHeader(opcode: number): PacketType {
    if (this.at + 3 > this.end) return PacketType.Incomplete;
    const third = this.bytes[this.at + 2];
    if (opcode === 0xc3) return third === 0x88 ? this.take(PacketType.Maintenance, 3, 8) : this.invalid();
    this.variant = third & 0x3f;
    return this.take(PacketType.EventData, 3, 8);
  }

  private parsePsb(): PacketType {
    if (this.at + PSB_SIZE > this.end) return PacketType.Incomplete;
    return isPsb(this.bytes, this.at) ? this.take(PacketType.Psb, PSB_SIZE, 0) : this.invalid();
  }

  private take(type: PacketType, headerSize: number, payloadSize: number): PacketType {
    this.size = headerSize + payloadSize;
    if (this.at + this.size > this.end) return PacketType.Incomplete;
    const payload = this.at + headerSize;
    let low = 0;
    let high = 0;
    for (let i = payloadSize - 1; i >= 4; i--) high = (high << 8) | this.bytes[payload + i];
    for (let i = Math.min(payloadSize, 4) - 1; i >= 0; i--) low = (low << 8) | this.bytes[payload + i];
    this.low = low;
    this.high = high;
    return type;
  }

  private invalid(): PacketType {
    this.size = 1;
    return PacketType.Invalid;
  }
}

function isPsb(bytes: Uint8Array, at: number): boolean {
  for (let i = 0; i < PSB_SIZE; i += 2) if (bytes[at + i] !== 0x02 || bytes[at + i + 1] !== 0x82) return false;
  return true;
}

/** Whether the CYC that ends before `next` may have been cut short by an overflow packet (SKD007). */
export function endsInOverflow(bytes: Uint8Array, next: number, end: number): boolean {
  return next < end && bytes[next - 1] === 0x02 && bytes[next] === 0xf3;
}

/** The index of the first whole PSB in `bytes[from, end)`, or -1. */
export function findPsb(bytes: Uint8Array, from: number, end: number): number {
  // Any 16 bytes hold one of these probes, so only every 16th byte needs a look.
  for (let probe = from + PSB_SIZE - 1; probe < end; probe += PSB_SIZE) {
    if ((bytes[probe] & 0x7f) !== 0x02) continue;
    const other = bytes[probe] ^ 0x80;
    if (bytes[probe - 1] !== other && (probe + 1 === end || bytes[probe + 1] !== other)) continue;
    const last = Math.min(probe, end - PSB_SIZE);
    for (let at = probe - PSB_SIZE + 1; at <= last; at++) {
      if (isPsb(bytes, at)) return skipLookalikes(bytes, at, end);
    }
  }
  return -1;
}

/** A payload, or a PSB that was cut off, may come before a PSB with the same pattern. The PSB is the end of the run. */
function skipLookalikes(bytes: Uint8Array, first: number, end: number): number {
  let at = first;
  while (at + PSB_SIZE + 2 <= end && isPsb(bytes, at + 2)) at += 2;
  return at;
}
