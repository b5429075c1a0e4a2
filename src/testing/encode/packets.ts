import { type Code, type Place, resolve } from "./assembler.js";
import { ByteWriter, type Integer } from "./byte-writer.js";

/** The forms of an IP payload. The `low` ones take the other bits from the last IP. */
export type IpCompression = "low16" | "low32" | "signed48" | "low48" | "full";

const IP_FORMS: Record<IpCompression, { code: number; size: number }> = {
  low16: { code: 1, size: 2 },
  low32: { code: 2, size: 4 },
  signed48: { code: 3, size: 6 },
  low48: { code: 4, size: 6 },
  full: { code: 6, size: 8 },
};
const PSB = Buffer.alloc(16, "0282", "hex");
const SHORTEST_FIRST = Object.keys(IP_FORMS) as IpCompression[];

/** What a PSB+ holds beside its FUP. */
export interface PsbState {
  tsc?: Integer;
  tma?: [ctc: Integer, fastCounter: number];
  cbr?: number;
  pip?: bigint;
  vmcs?: bigint;
  bits?: 16 | 32 | 64;
  inTransaction?: boolean;
}

/**
 * Encodes Intel PT packets: `new Packets(code).psb("main").tnt("TT").pgd().bytes`. An IP takes its shortest form unless
 * one is named, and is suppressed when it is left out. `raw` and `u8` add any bytes.
 */
export class Packets extends ByteWriter {
  /** The offset of each packet but PAD. */
  readonly starts: number[] = [];
  private readonly codes: Code[];
  private lastIp = 0n;
  private blockItemSize = 8;

  constructor(...codes: Code[]) {
    super();
    this.codes = codes;
  }

  /** A whole PSB+. With a place, tracing is on and the PSB+ has a MODE.Exec and a FUP. */
  psb(at?: Place, state: PsbState = {}) {
    this.psbStart();
    if (state.tsc !== undefined) this.tsc(state.tsc);
    if (state.tma) this.tma(...state.tma);
    if (state.cbr !== undefined) this.cbr(state.cbr);
    if (state.pip !== undefined) this.pip(state.pip);
    if (state.vmcs !== undefined) this.vmcs(state.vmcs);
    if (state.inTransaction !== undefined) this.tsx(state.inTransaction ? "begin" : "commit");
    if (at !== undefined || state.bits) this.mode(state.bits ?? this.codes[0]?.bits ?? 64);
    if (at !== undefined) this.fup(at);
    return this.psbEnd();
  }

  psbStart() {
    this.lastIp = 0n;
    return this.begin(...PSB);
  }

  psbEnd() {
    return this.begin(0x02, 0x23);
  }

  pad(count = 1) {
    return this.fill(count);
  }

  /** Outcomes such as "TTN", oldest first, in as many short packets as they need. */
  tnt(outcomes: string) {
    for (let i = 0; i < outcomes.length; i += 6) this.begin(withStopBit(outcomes.slice(i, i + 6)) << 1);
    return this;
  }

  longTnt(outcomes: string) {
    for (let i = 0; i < outcomes.length; i += 47)
      this.begin(0x02, 0xa3).uint(6, withStopBit(outcomes.slice(i, i + 47)));
    return this;
  }

  tip(to?: Place, compression?: IpCompression) {
    return this.ipPacket(0x0d, to, compression);
  }

  pge(to?: Place, compression?: IpCompression) {
    return this.ipPacket(0x11, to, compression);
  }

  pgd(to?: Place, compression?: IpCompression) {
    return this.ipPacket(0x01, to, compression);
  }

  fup(at?: Place, compression?: IpCompression) {
    return this.ipPacket(0x1d, at, compression);
  }

  /** The forms that can carry an address now, shortest first. */
  compressionsFor(ip: bigint): IpCompression[] {
    return SHORTEST_FIRST.filter((form) => {
      if (form === "signed48") return BigInt.asUintN(64, BigInt.asIntN(48, ip)) === ip;
      return (ip ^ this.lastIp) >> BigInt(8 * IP_FORMS[form].size) === 0n;
    });
  }

  /** MODE.Exec. */
  mode(bits: 16 | 32 | 64, { interruptFlag = false } = {}) {
    return this.begin(0x99, { 16: 0, 64: 1, 32: 2 }[bits] | (interruptFlag ? 4 : 0));
  }

  /** MODE.TSX. */
  tsx(event: "begin" | "commit" | "abort") {
    return this.begin(0x99, 0x20 | { commit: 0, begin: 1, abort: 2 }[event]);
  }

  tsc(ticks: Integer) {
    return this.begin(0x19).uint(7, ticks);
  }

  tma(ctc: Integer, fastCounter = 0) {
    return this.begin(0x02, 0x73).uint(2, ctc).u8(0).u16(fastCounter);
  }

  /** The payload is the low byte of the crystal clock shifted right by `mtc_period`. */
  mtc(payload: Integer) {
    return this.begin(0x59).uint(1, payload);
  }

  cyc(cycles: Integer) {
    let rest = BigInt(cycles) >> 5n;
    this.begin((Number(BigInt(cycles) & 31n) << 3) | (rest ? 7 : 3));
    for (; rest; rest >>= 7n) this.u8((Number(rest & 127n) << 1) | (rest > 127n ? 1 : 0));
    return this;
  }

  cbr(ratio: number) {
    return this.begin(0x02, 0x03, ratio, 0);
  }

  ovf() {
    return this.begin(0x02, 0xf3);
  }

  pip(cr3: bigint, { nonRoot = false } = {}) {
    return this.begin(0x02, 0x43).uint(6, ((cr3 >> 5n) << 1n) | BigInt(nonRoot));
  }

  vmcs(pointer: bigint) {
    return this.begin(0x02, 0xc8).uint(5, pointer >> 12n);
  }

  mnt(payload: Integer) {
    return this.begin(0x02, 0xc3, 0x88).u64(payload);
  }

  traceStop() {
    return this.begin(0x02, 0x83);
  }

  /** Here and below, `ip` says that a FUP follows. */
  ptw(payload: Integer, { size = 8, ip = false }: { size?: 4 | 8; ip?: boolean } = {}) {
    return this.begin(0x02, 0x12 | (size === 8 ? 0x20 : 0) | ipBit(ip)).uint(size, payload);
  }

  exstop({ ip = false } = {}) {
    return this.begin(0x02, 0x62 | ipBit(ip));
  }

  mwait(hints: number, extensions = 0) {
    return this.begin(0x02, 0xc2).u32(hints, extensions);
  }

  /** C-states are given as the packet holds them, where 0 is C1. */
  pwre(state: number, subState = 0, { hardware = false } = {}) {
    return this.begin(0x02, 0x22, hardware ? 0x80 : 0, (state << 4) | subState);
  }

  pwrx(lastState: number, deepestState: number, wakeReason: number) {
    return this.begin(0x02, 0xa2, (lastState << 4) | deepestState, wakeReason, 0, 0, 0);
  }

  bbp(type: number, itemSize: 4 | 8 = 8) {
    this.blockItemSize = itemSize;
    return this.begin(0x02, 0x63, (itemSize === 4 ? 0x80 : 0) | type);
  }

  bip(id: number, value: Integer) {
    return this.begin((id << 3) | 4).uint(this.blockItemSize, value);
  }

  bep({ ip = false } = {}) {
    return this.begin(0x02, 0x33 | ipBit(ip));
  }

  cfe(type: number, vector = 0, { ip = false } = {}) {
    return this.begin(0x02, 0x13, type | ipBit(ip), vector);
  }

  evd(type: number, payload: Integer) {
    return this.begin(0x02, 0x53, type).u64(payload);
  }

  /** `triggers` has a bit for each trigger that fired. */
  trig(triggers: number, { ip = false, instructions }: { ip?: boolean; instructions?: number } = {}) {
    this.begin(0xd9, ipBit(ip) | (instructions === undefined ? 0 : 0x40), triggers);
    return instructions === undefined ? this : this.u16(instructions);
  }

  private begin(...header: number[]) {
    this.starts.push(this.length);
    return this.u8(...header);
  }

  private ipPacket(opcode: number, place?: Place, compression?: IpCompression) {
    if (place === undefined) return this.begin(opcode);
    const ip = resolve(place, this.codes);
    const possible = this.compressionsFor(ip);
    if (compression && !possible.includes(compression)) throw new Error(`${compression} cannot carry ${place} here`);
    const { code, size } = IP_FORMS[compression ?? possible[0]];
    this.lastIp = ip;
    return this.begin((code << 5) | opcode).uint(size, ip);
  }
}

const ipBit = (ip: boolean) => (ip ? 0x80 : 0);

function withStopBit(outcomes: string) {
  if (/[^TN]/.test(outcomes)) throw new Error(`"${outcomes}" is not made of T and N`);
  let bits = 1;
  for (const outcome of outcomes) bits = 2 * bits + (outcome === "T" ? 1 : 0);
  return bits;
}
