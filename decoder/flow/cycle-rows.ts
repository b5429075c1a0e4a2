import { NO_SITE } from "../code/sites.js";
import type { Clock } from "../packets/clock.js";
import type { Packet } from "../packets/packet.js";
import { PacketType } from "../packets/packet-type.js";
import { RowKind } from "./row-layout.js";
import type { RowWriter } from "./row-writer.js";

/** What a `RowKind.Cycles` row says, in the lowest byte of its flags. */
export const enum CycleRowKind {
  /** A CYC packet: `to` more cycles were traced. */
  Cycles,
  /** An MTC or a TSC packet: `to` more ticks were traced. */
  Ticks,
  /** The two lowest bytes of `to` are the core's ratio and the nominal one. */
  Ratios,
  /** Tracing starts, or the core wakes. */
  Restart,
  /** The count so far is that of the next `to` instructions' end: 1 for a branch instruction, 0 for an interrupt. */
  Reading,
  /** The count so far is that of a branch that is neither taken nor sampled. */
  Missed,
  /** More cycles may have passed than were counted. */
  Stale,
}

export interface CycleSettings {
  /** With a threshold, a packet without a CYC of its own may have come some cycles after the last. */
  readonly hasThreshold: boolean;
}

const MAX_AMOUNT = 2 ** 31 - 1;

/** Tells what the trace says of cycles. It adds nothing up, since a sum would depend on what came before a PSB. */
export class CycleRows {
  private countedUntil = Number.POSITIVE_INFINITY;

  constructor(
    private readonly writer: RowWriter,
    private readonly clock: Clock,
    private readonly settings: CycleSettings,
    private readonly nominalRatio: number,
  ) {}

  /** Call once the clock has had the packet. */
  onTiming(packet: Packet, isTracing: boolean): void {
    if (packet.type === PacketType.Cyc) this.add(CycleRowKind.Cycles, isTracing ? Number(packet.payload) : 0);
    else if (packet.type === PacketType.Mtc) this.countUntil(this.clock.now, isTracing);
  }

  /** Call before a packet that has no CYC right before it. */
  onUntimedPacket(): void {
    if (this.settings.hasThreshold) this.add(CycleRowKind.Stale, 0);
  }

  countUntil(time: number, isTracing: boolean): void {
    this.add(CycleRowKind.Ticks, isTracing && time > this.countedUntil ? time - this.countedUntil : 0);
    this.skipTo(time);
  }

  /** Call after a CBR packet, and at the end of a PSB+. */
  restateRatio(): void {
    this.skipTo(this.clock.now);
    this.add(CycleRowKind.Ratios, this.clock.ratio | (this.nominalRatio << 8));
  }

  restart(): void {
    this.skipTo(this.clock.now);
    this.add(CycleRowKind.Restart, 0);
  }

  /** The time until the next PSB was not all traced. */
  loseTime(): void {
    this.countedUntil = Number.POSITIVE_INFINITY;
  }

  read(instructionsAhead: 0 | 1): void {
    this.add(CycleRowKind.Reading, instructionsAhead);
  }

  miss(): void {
    this.add(CycleRowKind.Missed, 0);
  }

  private skipTo(time: number): void {
    this.countedUntil = Number.isFinite(time) ? time : Number.POSITIVE_INFINITY;
  }

  private add(kind: CycleRowKind, amount: number): void {
    this.writer.add(RowKind.Cycles, kind, NO_SITE, Math.min(amount, MAX_AMOUNT));
  }
}
