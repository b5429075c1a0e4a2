import { ticksOfTsc } from "../packets/clock.js";
import { PacketType } from "../packets/packet-type.js";
import type { PsbPreview } from "../packets/psb.js";
import { State } from "../wasm/registers.js";
import { TraceErrorCode } from "./rows.js";
import type { DecoderSettings } from "./settings.js";
import type { FlowStateMachine } from "./state-machine.js";

/**
 * Gives the timing packets to the clock, but for those that must not steer it: a guest's TSC, which has an offset of
 * its own, and a damaged time. Rows never go back in time, so one leap ahead would spoil the time of all after it.
 */
export class Timekeeper {
  private usesTscOfPsb = true;

  constructor(
    private readonly flow: FlowStateMachine,
    private readonly settings: DecoderSettings,
  ) {}

  /** For a packet outside a PSB+. Returns whether it was a timing packet. */
  onPacket(type: PacketType): boolean {
    const { flow } = this;
    if (flow.isInGuest && statesTsc(type)) return true;
    if (!this.isDamaged(type)) return this.apply(type, flow.state !== State.Disabled);
    // Bytes that only look like a timing packet have taken the place of others.
    flow.desynchronize(TraceErrorCode.BadPacket);
    return true;
  }

  /** Returns the time of the PSB at `position`, if it has one that is to be used. */
  beginPsb(psb: PsbPreview, position: number, isInGuest: boolean): number | undefined {
    const time = ticksOfTsc(psb.tscLow, psb.tscHigh, this.settings.clock.originHigh);
    this.usesTscOfPsb = psb.hasTsc && !isInGuest && !this.isContradicted(position, time);
    return this.usesTscOfPsb ? time : undefined;
  }

  /** A whole PSB+ shows that its bytes are packets, so a damaged time in it costs nothing. */
  onPsbPacket(type: PacketType, isTracing: boolean): void {
    if (statesTsc(type) ? this.usesTscOfPsb : !this.isDamaged(type)) this.apply(type, isTracing);
  }

  /** Rows without a time would be in no window. */
  endPsb(): void {
    const { clock } = this.flow;
    if (clock.now === Number.NEGATIVE_INFINITY && this.settings.times) clock.now = this.settings.times.firstTime();
  }

  private apply(type: PacketType, isTracing: boolean): boolean {
    const { flow } = this;
    const { packet, clock } = flow;
    if (type === PacketType.Tma) clock.alignCrystal(packet.low, packet.high);
    else if (type === PacketType.Tsc) clock.setTsc(packet.low, packet.high);
    else if (type === PacketType.Cyc) clock.addCycles(packet.count);
    else if (type === PacketType.Mtc) {
      clock.advanceToMtc(packet.low);
      if (flow.previous === PacketType.Cyc) clock.calibrateCycles(flow.trace);
    } else return false;
    if (type !== PacketType.Tma) flow.counter.noteClock(flow.state < State.Disabled);
    // Only the packet that ends an overflow tells whether tracing was on meanwhile.
    if (!flow.followsOverflow) flow.cycles?.onTiming(packet, isTracing);
    return true;
  }

  private isDamaged(type: PacketType): boolean {
    const { packet, clock, trace } = this.flow;
    if (type === PacketType.Cyc) {
      const time = clock.timeAfterCycles(packet.count);
      return time > clock.now && this.isContradicted(trace.position - 1, time);
    }
    if (type !== PacketType.Tsc) return false;
    return this.isContradicted(trace.position - 1, ticksOfTsc(packet.low, packet.high, this.settings.clock.originHigh));
  }

  private isContradicted(position: number, time: number): boolean {
    return this.flow.clock.leapsTo(time) && this.settings.times?.contradicts(position, time) === true;
  }
}

/** A TMA belongs to the TSC packet before it. */
function statesTsc(type: PacketType): boolean {
  return type === PacketType.Tsc || type === PacketType.Tma;
}
