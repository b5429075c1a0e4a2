import type { BlockTable } from "./blocks.js";
import { Clock, type ClockSettings } from "./clock.js";
import { joinAddress } from "./code.js";
import type { DecoderMemory } from "./decoder-memory.js";
import type { Errata } from "./errata.js";
import type { DecoderParts, FastPath } from "./fast-path/fast-path.js";
import { Seen } from "./fast-path/registers.js";
import { BranchFlag, type FlowBatch, RowKind, TraceErrorCode } from "./flow.js";
import { Hopper } from "./hopper.js";
import { InstructionCounter, type SamplingPeriod } from "./instruction-counter.js";
import { LastIp } from "./last-ip.js";
import { nextFlowPacket, tntPayload } from "./lookahead.js";
import { Packet, PacketType, PSB_SIZE } from "./packet.js";
import { PsbPreview, PsbStatus } from "./psb.js";
import { type DecodeRange, Reporter } from "./reporter.js";
import { ReturnStack } from "./return-stack.js";
import { SideEvents } from "./side-events.js";
import { NO_SITE } from "./sites.js";
import type { TraceBuffer } from "./trace-buffer.js";
import { Walk, Walker, type WalkerHooks } from "./walker.js";

export interface DecoderSettings {
  readonly clock: ClockSettings;
  /** False if the trace was recorded without branch packets. */
  readonly hasBranches: boolean;
  readonly period: SamplingPeriod | undefined;
  /** 1 reads no code, and samples each address in the trace. 2 samples only those of PSBs. */
  readonly quick: number;
  readonly hasEventTrace: boolean;
  readonly errata: Errata;
  readonly isUntraced: WalkerHooks["isUntraced"];
}

const enum State {
  /** The walker is at a known instruction. */
  Following,
  /** Following, and TNT bits wait for the TIP of an indirect branch among them. */
  AwaitingDeferredTip,
  /** A FUP has given the source of an asynchronous branch, whose target comes next. */
  Interrupted,
  /** Nothing is being traced. */
  Disabled,
  /** Code runs at an unknown address. The next packet with an address ends this. */
  Lost,
  /** Not even the start of the next packet is known. Only a PSB ends this. */
  Unsynchronized,
}

/** The payload of a MODE.TSX. */
const ABORT = 2;
const BEGIN = BranchFlag.Branch | BranchFlag.TraceBegin;
const INTERRUPT = BranchFlag.Branch | BranchFlag.Call | BranchFlag.Async | BranchFlag.Interrupt;

/** Decodes a range of one queue into rows, from where `trace` stands: at a PSB, or at the start of the trace. */
export class FlowDecoder {
  private state = State.Unsynchronized;
  private readonly packet = new Packet();
  private readonly psb = new PsbPreview();
  private readonly ip = new LastIp();
  private readonly clock: Clock;
  private readonly counter: InstructionCounter;
  private readonly out: Reporter;
  private readonly walker: Walker;
  private readonly events: SideEvents;
  private readonly trace: TraceBuffer;
  private readonly rows: FlowBatch;
  private readonly fastPath: FastPath | undefined;
  private readonly parts: DecoderParts;

  /** The TNT bits that wait for a deferred TIP. The walker knows how many they are. */
  private pendingBits = 0;
  /** Whether this processor has been seen to defer TIPs since the last PSB. */
  private defersTips = false;
  /** The last packet besides padding, and the last that was neither padding nor a TIP. */
  private previous = PacketType.Pad;
  private beforeTips = PacketType.Pad;
  /** The payload of a MODE.TSX that waits for its FUP, or -1. */
  private transactionChange = -1;
  private isAborting = false;
  /** The FUP after an overflow says where tracing resumes, and starts no branch. */
  private followsOverflow = false;
  /** Until the first whole PSB of a stretch, an error would have no time or thread, and so waits for it. */
  private opening: "intact" | "damaged" | undefined;

  constructor(
    { trace, rows, returns }: DecoderMemory,
    blocks: BlockTable,
    private readonly settings: DecoderSettings,
    range: DecodeRange,
  ) {
    this.clock = new Clock(settings.clock);
    this.counter = new InstructionCounter(this.clock, settings.quick > 0 ? undefined : settings.period);
    this.out = new Reporter(rows, this.counter, range);
    this.events = new SideEvents(this.out, this.clock, settings.hasEventTrace);
    const { errata, isUntraced } = settings;
    const hooks = { errata, isUntraced, onEmulatedPtwrite: this.onEmulatedPtwrite.bind(this) };
    this.walker = new (settings.quick > 0 ? Hopper : Walker)(
      blocks,
      new ReturnStack(returns),
      this.clock,
      this.counter,
      this.out,
      hooks,
    );
    this.opening = trace.position === 0 ? "intact" : undefined;
    this.trace = trace;
    this.rows = rows;
    this.fastPath = settings.quick > 0 ? undefined : blocks.fastPath;
    this.parts = {
      trace,
      rows,
      ip: this.ip,
      clock: this.clock,
      counter: this.counter,
      out: this.out,
      walker: this.walker,
    };
  }

  /** Once the range is done: the queue has no further row before this time. */
  get quietUntil(): number {
    return this.out.quietUntil;
  }

  /** Replaces the batch by the next `rowCount` rows or so. Returns false when none are left. */
  fill(rowCount: number): boolean {
    const { rows, out } = this;
    rows.clear();
    // A sampled branch and its deferred target stay in one batch.
    while (!out.hasEnded && (rows.length < rowCount || this.state === State.AwaitingDeferredTip)) {
      if (this.fastPath) this.runFastPath(this.fastPath, rowCount);
      if (!out.hasEnded) this.decodeAnyPacket();
      out.trim();
    }
    return rows.length > 0;
  }

  private runFastPath(fastPath: FastPath, rowCount: number): void {
    const expectsFup = this.events.isWaiting || this.transactionChange >= 0;
    if (this.state !== State.Following || expectsFup || this.packet.itemSize !== 0) return;
    if (this.clock.now >= Math.min(this.out.horizon, this.counter.sampleTime - 1)) return;
    const { at } = this.trace;
    const seen = fastPath.run(this.parts, rowCount, this.previous === PacketType.Cyc ? Seen.Cyc : Seen.Other);
    if (this.trace.at === at) return;
    this.previous = seen === Seen.Tnt ? PacketType.Tnt : seen === Seen.Cyc ? PacketType.Cyc : PacketType.Mtc;
    this.beforeTips = this.previous;
    if (fastPath.bitsLeft > 0) this.followBits(fastPath.bits, fastPath.bitsLeft);
  }

  private decodeAnyPacket(): void {
    const { trace, packet } = this;
    const hasData = this.state === State.Unsynchronized || this.settings.quick > 1 ? trace.skipToPsb() : trace.refill();
    const type = hasData ? packet.parse(trace.bytes, trace.at, trace.end) : PacketType.Incomplete;
    if (type === PacketType.Incomplete) this.onEndOfStretch();
    else if (type === PacketType.Psb) this.onPsb();
    else if (type === PacketType.Cyc && this.hidesOverflow()) trace.at += packet.size - 1;
    else {
      trace.at += packet.size;
      if (type === PacketType.Pad) return;
      if (!this.applyStatus(type)) this.onFlowPacket(type);
      if (type !== PacketType.Tip) this.beforeTips = type;
    }
    this.previous = type;
  }

  private hidesOverflow(): boolean {
    const { bytes, at, end } = this.trace;
    const last = at + this.packet.size - 1;
    return this.settings.errata.overflowInsideCyc && last + 1 < end && bytes[last] === 0x02 && bytes[last + 1] === 0xf3;
  }

  /** Handles the packets that mean the same inside and outside a PSB+. */
  private applyStatus(type: PacketType): boolean {
    const { packet, clock } = this;
    if (type === PacketType.Tma) clock.alignCrystal(packet.low, packet.high);
    else if (type === PacketType.Tsc) clock.setTsc(packet.low, packet.high);
    else if (type === PacketType.Cyc) clock.addCycles((packet.high >>> 0) * 2 ** 32 + (packet.low >>> 0));
    else if (type === PacketType.Mtc) {
      clock.advanceToMtc(packet.low);
      if (this.previous === PacketType.Cyc) clock.calibrateCycles(this.trace);
    } else return false;
    if (type !== PacketType.Tma) this.counter.noteClock(this.state < State.Disabled);
    return true;
  }

  private onFlowPacket(type: PacketType): void {
    const { packet } = this;
    switch (type) {
      case PacketType.Tnt:
        return this.onTnt();
      case PacketType.Tip:
        return this.onTip(this.readIp());
      case PacketType.TipEnable:
        return this.onEnable(this.readIp());
      case PacketType.TipDisable:
        return this.onDisable(this.readIp());
      case PacketType.Fup:
        return this.onFup(this.readIp());
      case PacketType.ModeExec:
        this.walker.mode = packet.low & 3;
        return this.events.onMode(packet.low);
      case PacketType.ModeTsx:
        if (this.state === State.Following) this.transactionChange = packet.low & 3;
        else this.events.setInTransaction(packet.low);
        return;
      case PacketType.Cbr:
        return this.events.onRatio(packet, this.walker.site);
      case PacketType.Overflow:
        return this.onOverflow();
      case PacketType.TraceStop:
        this.clock.loseCrystal();
        return this.stop(State.Disabled);
      case PacketType.Invalid:
        return this.desynchronize(TraceErrorCode.BadPacket);
      case PacketType.Ptwrite:
      case PacketType.ExecutionStop:
      case PacketType.Mwait:
      case PacketType.PowerEntry:
      case PacketType.PowerExit:
      case PacketType.BlockEnd:
      case PacketType.ControlFlowEvent:
      case PacketType.EventData:
        return this.events.onPacket(packet, this.walker.site, this.state === State.Following);
    }
  }

  private readIp(): LastIp | undefined {
    const { packet, ip } = this;
    return ip.update(packet.variant, packet.low, packet.high) ? ip : undefined;
  }

  private onTnt(): void {
    const { packet } = this;
    if (this.state === State.Lost || packet.variant === 0) return;
    if (this.state !== State.Following) return this.check(TraceErrorCode.Mismatch);
    this.followBits(packet.high * 2 ** 32 + (packet.low >>> 0), packet.variant);
  }

  private followBits(bits: number, count: number): void {
    const outcome = this.walker.followBits(bits, count);
    this.pendingBits = bits;
    this.state = outcome === Walk.NeedsTip ? State.AwaitingDeferredTip : State.Following;
    if (outcome !== Walk.NeedsTip) this.check(outcome);
  }

  private onTip(ip: LastIp | undefined): void {
    const { state, walker } = this;
    if (!ip) {
      if (state < State.Disabled) this.check(TraceErrorCode.Mismatch);
    } else if (state === State.Following) {
      const outcome = walker.followTip(ip, this.events.toggle, false);
      this.check(outcome);
      if (outcome === Walk.Done) this.afterBranch(ip);
      else this.resumeAtTip(ip);
    } else if (state === State.AwaitingDeferredTip) {
      this.defersTips = true;
      walker.followTip(ip, 0, true);
      this.followBits(this.pendingBits, walker.bitsLeft);
    } else if (state === State.Interrupted) {
      this.state = State.Following;
      this.finishInterrupt(INTERRUPT, ip);
    } else this.resumeAtTip(ip);
  }

  private resumeAtTip(ip: LastIp): void {
    // A deferred TIP comes after bits that belong behind it, and those are gone.
    if (!this.defersTips || this.beforeTips !== PacketType.Tnt) this.resume(ip);
  }

  /** Picks up the flow after it was lost. Within unreadable code it stays lost, so that one entry gives one error. */
  private resume(ip: LastIp): void {
    const { walker } = this;
    this.out.advance(this.clock.now);
    if (walker.isReadable(walker.siteAt(ip.low, ip.high))) this.onEnable(ip);
  }

  private onEnable(ip: LastIp | undefined): void {
    if (!ip) return this.stop(State.Lost);
    this.follow();
    this.walker.jump(BEGIN | this.events.toggle, NO_SITE, ip);
    this.afterBranch(ip);
  }

  private afterBranch(ip: LastIp | undefined): void {
    if (!this.events.isWaiting) return;
    this.events.report(this.walker.source);
    this.events.changeMode(this.walker.source, ip ? joinAddress(ip.low, ip.high) : 0n);
  }

  private onEmulatedPtwrite(bits: number, count: number): void {
    const payload = tntPayload(this.trace, bits, count);
    const { site } = this.walker;
    if (payload === undefined) this.out.add(RowKind.Error, 0, site, TraceErrorCode.BrokenPtwrite);
    else this.out.addEvent(site, { type: PacketType.Ptwrite, payload, isExact: false });
  }

  private onDisable(ip: LastIp | undefined): void {
    const { state } = this;
    if (state === State.Following) this.check(this.walker.followTip(ip, BranchFlag.TraceEnd, false));
    else if (state === State.AwaitingDeferredTip) this.check(TraceErrorCode.Mismatch);
    else if (state === State.Interrupted) {
      this.finishInterrupt(BranchFlag.TraceEnd | (ip ? INTERRUPT : BranchFlag.Branch | BranchFlag.Async), ip);
    }
    this.state = State.Disabled;
    this.counter.pause();
  }

  private finishInterrupt(flags: number, ip: LastIp | undefined): void {
    const { walker, out } = this;
    const abort = BranchFlag.Branch | BranchFlag.Abort | (flags & BranchFlag.TraceEnd);
    const { stateFlags } = out;
    out.stateFlags &= ~BranchFlag.InTransaction;
    if (this.isAborting) {
      out.advance(this.clock.now);
      out.add(RowKind.Transaction, abort, walker.site, ip ? walker.siteAt(ip.low, ip.high) : NO_SITE);
    }
    walker.jump(this.isAborting ? abort : flags | this.events.toggle, walker.site, ip);
    if (!this.isAborting) out.stateFlags = stateFlags;
    this.isAborting = false;
    this.afterBranch(ip);
  }

  private onFup(ip: LastIp | undefined): void {
    const { walker, events, transactionChange } = this;
    const startsBranch = this.fupStartsBranch();
    this.transactionChange = -1;
    if (!ip) return events.report(walker.site);
    if (this.state === State.Following) this.followToFup(ip, transactionChange === ABORT);
    else if (this.state < State.Disabled) this.check(TraceErrorCode.Mismatch);
    // A FUP that a TIP.PGE follows was sent while tracing was off (APL12).
    if (this.state === State.Lost && nextFlowPacket(this.trace) !== PacketType.TipEnable) this.resume(ip);
    if (this.state !== State.Following) {
      this.out.advance(this.clock.now);
      walker.site = walker.siteAt(ip.low, ip.high);
    } else if (startsBranch) {
      this.state = State.Interrupted;
      this.isAborting = transactionChange === ABORT;
    } else if (transactionChange >= 0) {
      this.out.advance(this.clock.now);
      events.setInTransaction(transactionChange);
      this.out.add(RowKind.Transaction, 0, walker.site, NO_SITE);
    }
    if (!startsBranch || this.state !== State.Interrupted) events.changeMode(walker.site);
    events.report(walker.site);
  }

  private followToFup(ip: LastIp, isAbort: boolean): void {
    const { walker } = this;
    const isAstray = isAbort && this.settings.errata.wrongBranchBeforeAbort && !walker.reaches(ip);
    if (isAstray) walker.site = walker.siteAt(ip.low, ip.high);
    else this.check(walker.followTo(ip));
  }

  /** A FUP that belongs to no packet before it is the source of an asynchronous branch, as is that of an abort. */
  private fupStartsBranch(): boolean {
    if (this.transactionChange >= 0) return this.transactionChange === ABORT;
    return !this.events.claimsFup && this.previous !== PacketType.ModeExec && !this.followsOverflow;
  }

  private onPsb(): void {
    const { trace, psb, walker, out } = this;
    const { position } = trace;
    const status = psb.read(trace);
    if (status === PsbStatus.Cut) return this.onEndOfStretch();
    trace.at += PSB_SIZE;
    if (status === PsbStatus.Broken) {
      if (this.state !== State.Unsynchronized) this.desynchronize(TraceErrorCode.Mismatch);
      else if (this.opening) this.opening = "damaged";
      return;
    }
    if (this.state === State.Following && psb.hasIp) this.followToPsb();
    else if (this.state === State.AwaitingDeferredTip) this.check(TraceErrorCode.Mismatch);
    out.reachPsb(position);
    const ratio = this.restateProcessor();
    out.advance(this.clock.now);
    this.resumeAtPsb();
    out.addEvent(walker.site, { type: PacketType.Psb, payload: BigInt(position), isExact: psb.hasIp });
    if (psb.hasIp) walker.land();
    if (ratio !== undefined) out.addEvent(walker.site, { type: PacketType.Cbr, payload: ratio, isExact: false });
  }

  private followToPsb(): void {
    const { walker } = this;
    const outcome = walker.followTo(this.psb.ip);
    this.check(outcome === Walk.Done && !walker.isReadable(walker.site) ? TraceErrorCode.NoInstruction : outcome);
  }

  /** What follows a PSB must not depend on what came before it. The entry into unreadable code has had its error. */
  private resumeAtPsb(): void {
    const { psb, walker, opening } = this;
    this.opening = undefined;
    if (opening === "damaged") this.check(TraceErrorCode.Mismatch);
    walker.site = psb.hasIp ? walker.siteAt(psb.ip.low, psb.ip.high) : NO_SITE;
    if (!psb.hasIp || !this.settings.hasBranches) this.stop(State.Disabled);
    else if (walker.isReadable(walker.site)) this.follow();
    else if (opening) this.check(TraceErrorCode.NoInstruction);
    else this.stop(State.Lost);
  }

  /** Forgets all that came before a PSB and applies its packets. Returns the payload of its CBR. */
  private restateProcessor(): bigint | undefined {
    const { trace, packet, psb } = this;
    let ratio: bigint | undefined;
    this.ip.clear();
    this.forgetFlow();
    this.defersTips = false;
    this.events.setInTransaction(0);
    while (trace.at < psb.end) {
      const type = packet.parse(trace.bytes, trace.at, trace.end);
      trace.at += packet.size;
      if (type === PacketType.Fup) this.readIp();
      else if (type === PacketType.ModeTsx) this.events.setInTransaction(packet.low);
      else if (type === PacketType.ModeExec) {
        this.walker.mode = packet.low & 3;
        this.events.restateMode(packet.low);
      } else if (type === PacketType.Cbr) {
        this.clock.setRatio(packet.low & 0xff);
        ratio = packet.payload;
      } else this.applyStatus(type);
      if (type !== PacketType.Pad) this.previous = type;
    }
    return ratio;
  }

  private onOverflow(): void {
    this.counter.noteClock(false);
    this.check(TraceErrorCode.Overflow);
    this.events.setInTransaction(0);
    this.followsOverflow = true;
  }

  private onEndOfStretch(): void {
    if (!this.trace.nextStretch()) return this.out.reachEndOfTrace();
    this.out.add(RowKind.Gap, 0, NO_SITE, NO_SITE);
    this.opening = "intact";
    this.ip.forget();
    this.clock.loseCrystal();
    this.forgetFlow();
    // Tracing restarts with a whole packet, so unlike a damaged packet a gap need not wait for a PSB.
    if (this.state !== State.Unsynchronized) this.stop(State.Lost);
  }

  private follow(): void {
    this.state = State.Following;
    this.followsOverflow = false;
    this.counter.reschedule();
  }

  private stop(state: State): void {
    this.state = state;
    this.counter.pause();
  }

  /** Reports the outcome of a walk if it is an error. */
  private check(outcome: number): void {
    if (outcome === Walk.Done) return;
    this.out.advance(this.clock.now + this.clock.estimate(this.counter.sinceClock));
    this.out.add(RowKind.Error, 0, this.walker.site, outcome);
    this.forgetFlow();
    this.stop(this.settings.hasBranches ? State.Lost : State.Disabled);
  }

  private desynchronize(code: TraceErrorCode): void {
    this.check(code);
    this.state = State.Unsynchronized;
  }

  /** Calls may go unseen from here on, so a compressed return could otherwise be sent to the wrong caller. */
  private forgetFlow(): void {
    this.walker.returns.depth = 0;
    this.events.forget();
    this.transactionChange = -1;
    this.isAborting = false;
    this.followsOverflow = false;
  }
}
