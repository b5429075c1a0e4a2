import { LastIp } from "./last-ip.js";
import { endsInOverflow, Packet, PSB_SIZE } from "./packet.js";
import { PacketType } from "./packet-type.js";
import { LOOKAHEAD, TraceBuffer, type TraceSource } from "./trace-buffer.js";

export const enum PsbStatus {
  /** It ends in a PSBEND, or in an overflow, which may swallow the PSBEND. */
  Whole,
  /** It holds a packet that cannot be part of it. */
  Broken,
  /** The trace ends inside it. */
  Cut,
}

const STATUS_PACKETS = new Set([
  PacketType.Pad,
  PacketType.Fup,
  PacketType.ModeExec,
  PacketType.ModeTsx,
  PacketType.Tsc,
  PacketType.Tma,
  PacketType.Mtc,
  PacketType.Cyc,
  PacketType.Cbr,
  PacketType.Pip,
  PacketType.Vmcs,
  PacketType.Maintenance,
]);

/** A look ahead at a PSB+, the run of packets that restates the processor's state. */
export class PsbPreview {
  /** The index in the buffer of the packet that ends it. */
  end = 0;
  hasIp = false;
  readonly ip = new LastIp();
  hasTsc = false;
  hasTma = false;
  /** Undefined if it has no PIP. */
  isNonRoot: boolean | undefined;
  hasVmcs = false;
  tscLow = 0;
  tscHigh = 0;
  private readonly packet = new Packet();

  /** Whether it leaves open if a guest runs. While the privilege level is not traced, a PSB+ has no PIP. */
  get isVague(): boolean {
    return !this.hasIp && this.isNonRoot === undefined;
  }

  /** Reads the PSB+ at the buffer's position, which stays. */
  read(trace: TraceBuffer): PsbStatus {
    const { packet } = this;
    const end = Math.min(trace.end, trace.at + LOOKAHEAD);
    this.hasIp = false;
    this.hasTsc = false;
    this.hasTma = false;
    this.isNonRoot = undefined;
    this.hasVmcs = false;
    this.ip.clear();
    for (this.end = trace.at + PSB_SIZE; this.end < end; this.end += packet.size) {
      const type = packet.parse(trace.bytes, this.end, end);
      if (type === PacketType.PsbEnd || type === PacketType.Overflow) return PsbStatus.Whole;
      if (type === PacketType.Incomplete) break;
      if (!STATUS_PACKETS.has(type)) return PsbStatus.Broken;
      if (type === PacketType.Fup) this.hasIp = this.ip.update(packet.variant, packet.low, packet.high);
      if (type === PacketType.Tsc) this.noteTsc();
      if (type === PacketType.Tma) this.hasTma = true;
      if (type === PacketType.Pip) this.isNonRoot = packet.isNonRoot;
      if (type === PacketType.Vmcs) this.hasVmcs = true;
      // Otherwise a second CYC would follow, which is never valid here. So this holds on any processor (SKD007).
      if (type === PacketType.Cyc && endsInOverflow(trace.bytes, this.end + packet.size, end)) {
        this.end += packet.size - 1;
        return PsbStatus.Whole;
      }
    }
    return end === trace.end && trace.refillAt === trace.end ? PsbStatus.Cut : PsbStatus.Broken;
  }

  private noteTsc(): void {
    this.hasTsc = true;
    this.tscLow = this.packet.low;
    this.tscHigh = this.packet.high;
  }
}

/** A place where decoding can start. */
export interface SyncPoint {
  readonly position: number;
  /** The payload of its TSC packet, if it has one that is the host's. */
  readonly tsc: { readonly low: number; readonly high: number } | undefined;
  /** As `PsbPreview.isVague`. */
  readonly isVague: boolean;
  /** Whether it shows that the processor runs guests, now or at other times. */
  readonly hasGuests: boolean;
}

/** Finds whole PSBs without decoding what lies between them. */
export class SyncPointFinder {
  private readonly preview = new PsbPreview();
  private buffer: TraceBuffer | undefined;

  /** The first one in `[from, limit)`. */
  next(source: TraceSource, from: number, limit: number): SyncPoint | undefined {
    // Half the usual distance between PSBs: a probe should read little more than it needs.
    this.buffer ??= new TraceBuffer(source, new Uint8Array(8192 + LOOKAHEAD));
    const { buffer, preview } = this;
    buffer.seek(from, source);
    while (buffer.position < limit) {
      if (!buffer.skipToPsb(limit)) {
        if (buffer.position >= limit || !buffer.nextSegment()) break;
      } else if (preview.read(buffer) !== PsbStatus.Whole) {
        buffer.at += PSB_SIZE;
      } else if (buffer.position < limit) {
        const tsc = preview.hasTsc && !preview.isNonRoot ? { low: preview.tscLow, high: preview.tscHigh } : undefined;
        const hasGuests = preview.hasVmcs || preview.isNonRoot === true;
        return { position: buffer.position, tsc, isVague: preview.isVague, hasGuests };
      }
    }
    return undefined;
  }
}
