import type { BlockCache } from "../code/block-cache.js";
import { NO_SITE } from "../code/sites.js";
import { nextFlowPacket } from "../packets/lookahead.js";
import { endsInOverflow, PSB_SIZE } from "../packets/packet.js";
import { PacketType } from "../packets/packet-type.js";
import { PsbPreview, PsbStatus } from "../packets/psb.js";
import { State } from "../wasm/registers.js";
import { FastRun } from "./fast-run.js";
import { RowKind } from "./row-layout.js";
import type { DecodeRange } from "./row-writer.js";
import { TraceErrorCode } from "./rows.js";
import type { DecoderMemory, DecoderObserver, DecoderSettings } from "./settings.js";
import { FlowStateMachine } from "./state-machine.js";
import { Timekeeper } from "./timekeeper.js";
import { Walk } from "./walker.js";

/**
 * Decodes a range of one queue into rows, from where `trace` stands: at a PSB, or at the start of the trace. It stays
 * in step with the packets, across PSBs, damage and gaps. The rest is the `Timekeeper`'s and the `FlowStateMachine`'s.
 */
export class FlowDecoder {
  private readonly flow: FlowStateMachine;
  private readonly timekeeper: Timekeeper;
  private readonly psb = new PsbPreview();
  private readonly fastRun: FastRun | undefined;
  /** Until the first whole PSB of a segment, an error would have no time or thread, and so waits for it. */
  private segmentStart: "intact" | "damaged" | undefined;

  constructor(
    memory: DecoderMemory,
    blocks: BlockCache,
    private readonly settings: DecoderSettings,
    range: DecodeRange,
  ) {
    this.flow = new FlowStateMachine(memory, blocks, settings, range);
    this.timekeeper = new Timekeeper(this.flow, settings);
    this.segmentStart = memory.trace.position === 0 ? "intact" : undefined;
    const needsEveryPacket = settings.quick > 0 || settings.cycles || settings.observer;
    this.fastRun = needsEveryPacket ? undefined : blocks.builder && new FastRun(blocks.builder.instance, this.flow);
  }

  /** Once the range is done: the queue has no further row before this time. */
  get quietUntil(): number {
    return this.flow.writer.quietUntil;
  }

  /** Whether a virtual machine ran in the range. */
  get metGuest(): boolean {
    return this.flow.metGuest;
  }

  /** Replaces the batch by the next `rowCount` rows or so. Returns false when none are left. */
  fill(rowCount: number): boolean {
    const { flow } = this;
    const { rows, writer } = flow;
    const { observer } = this.settings;
    rows.clear();
    // A sampled branch and its deferred target stay in one batch.
    while (!writer.hasEnded && (rows.length < rowCount || flow.state === State.AwaitingDeferredTip)) {
      this.fastRun?.run(rowCount);
      const first = rows.length;
      const size = writer.hasEnded ? 0 : this.decodeAnyPacket();
      writer.trim();
      if (observer) this.notify(observer, size, first);
    }
    return rows.length > 0;
  }

  private notify(observer: DecoderObserver, size: number, firstRow: number): void {
    const { trace, rows, writer } = this.flow;
    if (size > 0 && writer.isInside)
      observer.onPackets(trace.bytes.subarray(trace.at - size, trace.at), trace.position - size);
    observer.onRows(rows, firstRow);
  }

  /** Returns how many bytes it has decoded. */
  private decodeAnyPacket(): number {
    const { flow } = this;
    const { trace, packet } = flow;
    const hasData = flow.state === State.Unsynchronized || this.settings.quick > 1 ? trace.skipToPsb() : trace.refill();
    const { at } = trace;
    const type = hasData ? packet.parse(trace.bytes, at, trace.end) : PacketType.Incomplete;
    const status = type === PacketType.Psb ? this.psb.read(trace) : undefined;
    const isCut = type === PacketType.Incomplete || status === PsbStatus.Cut;
    if (isCut) this.onEndOfSegment();
    else if (status === PsbStatus.Whole) this.onPsb();
    else if (status === PsbStatus.Broken) this.onBrokenPsb();
    else if (type === PacketType.Cyc && this.hidesOverflow()) trace.at += packet.size - 1;
    else {
      trace.at += packet.size;
      if (type === PacketType.Pad) return 0;
      this.onPacket(type);
    }
    flow.previous = type;
    return isCut ? 0 : trace.at - at;
  }

  private onPacket(type: PacketType): void {
    const { flow } = this;
    const { cycles, state } = flow;
    if (cycles && flow.previous !== PacketType.Cyc && state !== State.Interrupted) cycles.onUntimedPacket();
    if (!this.timekeeper.onPacket(type)) flow.onPacket(type);
    else if (type === PacketType.Tma) cycles?.restart();
    if (type !== PacketType.Tip) flow.beforeTips = type;
  }

  private hidesOverflow(): boolean {
    const { bytes, at, end } = this.flow.trace;
    return this.settings.errata.overflowInsideCyc && endsInOverflow(bytes, at + this.flow.packet.size, end);
  }

  private onBrokenPsb(): void {
    const { flow } = this;
    flow.trace.at += PSB_SIZE;
    if (flow.state !== State.Unsynchronized) flow.desynchronize(TraceErrorCode.Mismatch);
    else if (this.segmentStart) this.segmentStart = "damaged";
  }

  private onPsb(): void {
    const { flow, psb } = this;
    const { trace, walker, writer } = flow;
    const { position } = trace;
    trace.at += PSB_SIZE;
    const isInGuest = psb.isVague ? flow.isInGuest && this.settings.mayHideGuest(position) : psb.isNonRoot === true;
    const isTraced = psb.hasIp && !isInGuest;
    this.runUpToPsb(this.timekeeper.beginPsb(psb, position, isInGuest));
    const wasFollowing = flow.state === State.Following && writer.isInside;
    const rowCount = flow.rows.length;
    const ratio = this.restateProcessor();
    if (isTraced && flow.isUntraced && this.settings.quick === 0) this.checkForLostStart();
    writer.reachPsb(position);
    writer.advance(flow.clock.now);
    flow.cycles?.restateRatio();
    flow.restateGuest(isInGuest);
    this.resumeAtPsb();
    // Where the flow starts, or goes on in another context, the PSB's row tells a call stack where its thread is.
    const omitsRows = this.settings.omitsPsbRows && wasFollowing && flow.rows.length === rowCount;
    if (!omitsRows)
      writer.addEvent(walker.site, { type: PacketType.Psb, payload: BigInt(position), isExact: isTraced });
    if (isTraced) walker.land();
    if (ratio !== undefined && !this.settings.omitsPsbRows)
      writer.addEvent(walker.site, { type: PacketType.Cbr, payload: ratio, isExact: false });
  }

  /** A PSB+ has an address only if tracing is on, or is about to be turned on (BDM70). */
  private checkForLostStart(): void {
    const { flow } = this;
    if (nextFlowPacket(flow.trace) === PacketType.TipEnable) return;
    flow.check(TraceErrorCode.Mismatch);
    flow.resume(this.psb.ip);
  }

  /** Reports all that lies between the last packet and the PSB. */
  private runUpToPsb(time: number | undefined): void {
    const { flow, psb } = this;
    const { state, walker } = flow;
    if (state === State.Following && psb.hasIp) {
      const outcome = walker.followTo(psb.ip);
      flow.check(outcome === Walk.Done && !walker.isReadable(walker.site) ? TraceErrorCode.NoInstruction : outcome);
    } else if (state === State.AwaitingDeferredTip) flow.check(TraceErrorCode.Mismatch);
    if (!flow.cycles || time === undefined || !psb.hasTma) return;
    flow.cycles.countUntil(time, state !== State.Disabled && state !== State.Unsynchronized);
  }

  /**
   * What follows a PSB must not depend on what came before it. Unreadable code gives an error here only at the start of
   * a segment: elsewhere the branch into it has given one.
   */
  private resumeAtPsb(): void {
    const { flow, psb, segmentStart } = this;
    const { walker } = flow;
    this.segmentStart = undefined;
    if (segmentStart === "damaged") flow.check(TraceErrorCode.Mismatch);
    walker.site = psb.hasIp && !flow.isInGuest ? walker.siteAt(psb.ip.low, psb.ip.high) : NO_SITE;
    if (flow.isInGuest) flow.stop(State.Lost);
    else if (!psb.hasIp || !this.settings.hasBranches) flow.stop(State.Disabled);
    else if (walker.isReadable(walker.site)) flow.follow();
    else if (segmentStart) flow.check(TraceErrorCode.NoInstruction);
    else flow.stop(State.Lost);
  }

  /** Forgets all that came before a PSB and applies its packets. Returns the payload of its CBR. */
  private restateProcessor(): bigint | undefined {
    const { flow, psb } = this;
    const { trace, packet, events } = flow;
    let ratio: bigint | undefined;
    flow.ip.clear();
    flow.forgetFlow();
    flow.defersTips = false;
    events.setInTransaction(0);
    while (trace.at < psb.end) {
      const type = packet.parse(trace.bytes, trace.at, psb.end);
      // Only a CYC that an overflow has cut short is incomplete.
      trace.at = type === PacketType.Incomplete ? psb.end : trace.at + packet.size;
      if (type === PacketType.Fup) flow.readIp();
      else if (type === PacketType.ModeTsx) events.setInTransaction(packet.low);
      else if (type === PacketType.ModeExec) {
        flow.walker.mode = packet.low & 3;
        events.restateMode(packet.low);
      } else if (type === PacketType.Cbr) {
        flow.clock.setRatio(packet.low & 0xff);
        ratio = packet.payload;
      } else this.timekeeper.onPsbPacket(type, psb.hasIp && type === PacketType.Cyc);
      if (type !== PacketType.Pad) flow.previous = type;
    }
    this.timekeeper.endPsb();
    return ratio;
  }

  private onEndOfSegment(): void {
    const { flow } = this;
    if (!flow.trace.nextSegment()) return flow.writer.reachEndOfTrace();
    flow.writer.add(RowKind.Gap, 0, NO_SITE, NO_SITE);
    this.segmentStart = "intact";
    flow.ip.forget();
    // It is the host that turns tracing on again.
    flow.restateGuest(false);
    flow.clock.loseCrystal();
    flow.cycles?.loseTime();
    flow.forgetFlow();
    // Tracing restarts with a whole packet, so unlike a damaged packet a gap need not wait for a PSB.
    if (flow.state !== State.Unsynchronized) flow.stop(State.Lost);
  }
}
