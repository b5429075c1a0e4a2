import { joinAddress } from "../code/address-space.js";
import type { BlockCache } from "../code/block-cache.js";
import { BranchFlag } from "../code/branch-flags.js";
import { NO_SITE, type Site } from "../code/sites.js";
import { Clock } from "../packets/clock.js";
import { LastIp } from "../packets/last-ip.js";
import { nextFlowPacket, tntPayload } from "../packets/lookahead.js";
import { Packet } from "../packets/packet.js";
import { PacketType } from "../packets/packet-type.js";
import type { TraceBuffer } from "../packets/trace-buffer.js";
import { DecoderI32, State } from "../wasm/registers.js";
import { CycleRows } from "./cycle-rows.js";
import { InstructionCounter } from "./instruction-counter.js";
import { QuickWalker } from "./quick-walker.js";
import { ReturnStack } from "./return-stack.js";
import { RowKind } from "./row-layout.js";
import { type DecodeRange, RowWriter } from "./row-writer.js";
import { type RowBatch, TraceErrorCode } from "./rows.js";
import type { DecoderMemory, DecoderSettings } from "./settings.js";
import { SideEvents } from "./side-events.js";
import { Walk, Walker } from "./walker.js";

/** The payload of a MODE.TSX. */
const ABORT = 2;
const BEGIN = BranchFlag.Branch | BranchFlag.TraceBegin;
const INTERRUPT = BranchFlag.Branch | BranchFlag.Call | BranchFlag.Async | BranchFlag.Interrupt;
const WITH_ADDRESS = new Set([PacketType.Tip, PacketType.TipEnable, PacketType.TipDisable, PacketType.Fup]);
/** The packets that count while a guest runs. */
const ABOUT_THE_PROCESSOR = new Set([
  PacketType.Pip,
  PacketType.ModeExec,
  PacketType.Cbr,
  PacketType.Overflow,
  PacketType.Invalid,
]);

/** Knows what each packet means in each `State`, and moves the walker by it. */
export class FlowStateMachine {
  state = State.Unsynchronized;
  readonly packet = new Packet();
  readonly ip = new LastIp();
  readonly clock: Clock;
  readonly counter: InstructionCounter;
  readonly writer: RowWriter;
  readonly walker: Walker;
  readonly events: SideEvents;
  readonly cycles: CycleRows | undefined;
  readonly trace: TraceBuffer;
  readonly rows: RowBatch;

  /** Whether this processor has been seen to defer TIPs since the last PSB. */
  defersTips = false;
  /** The last packet besides padding, and the last that was neither padding nor a TIP. */
  previous = PacketType.Pad;
  beforeTips = PacketType.Pad;
  /** The TNT bits that wait for a deferred TIP. The walker knows how many they are. */
  private pendingBits = 0;
  /** The payload of a MODE.TSX that waits for its FUP, or -1. */
  private transactionChange = -1;
  private isAborting = false;
  /** The FUP after an overflow says where tracing resumes, and starts no branch. */
  followsOverflow = false;
  /** A guest's code is not at hand, so it counts as untraced. The state is `Lost` meanwhile, which skips TNT bits. */
  isInGuest = false;
  metGuest = false;
  private ranGuestSincePsb = false;

  constructor(
    { trace, rows, returns }: DecoderMemory,
    blocks: BlockCache,
    private readonly settings: DecoderSettings,
    range: DecodeRange,
  ) {
    const { errata, isUntraced, mayFilterByCr3, quick, cycles } = settings;
    const clock = new Clock(settings.clock);
    this.trace = trace;
    this.rows = rows;
    this.clock = clock;
    this.counter = new InstructionCounter(clock, quick > 0 ? undefined : settings.period);
    this.writer = new RowWriter(rows, this.counter, range);
    this.events = new SideEvents(this.writer, clock, settings.hasEventTrace);
    this.cycles = cycles && new CycleRows(this.writer, clock, cycles, settings.clock.nominalRatio);
    const hooks = {
      errata,
      isUntraced,
      mayFilterByCr3,
      cycles: this.cycles,
      onEmulatedPtwrite: this.onEmulatedPtwrite.bind(this),
      beforeBranch: this.beforeBranch.bind(this),
    };
    const Kind = quick > 0 ? QuickWalker : Walker;
    this.walker = new Kind(blocks, new ReturnStack(returns), clock, this.counter, this.writer, hooks);
  }

  /** Whether TNT and TIP packets would do nothing but move the walker on. */
  get isOrdinary(): boolean {
    const expectsFup = this.events.isWaiting || this.events.claimsFup || this.transactionChange >= 0;
    return this.state === State.Following && !expectsFup && this.packet.itemSize === 0;
  }

  /** Whether the last packets have said that no code of the host is traced. */
  get isUntraced(): boolean {
    return this.settings.hasBranches && (this.state === State.Disabled || this.isInGuest);
  }

  /** The fast path may take the PSBs before this position. */
  get plainPsbsEnd(): number {
    const { omitsPsbRows, hasEventTrace } = this.settings;
    return omitsPsbRows && !hasEventTrace && !this.ranGuestSincePsb ? this.writer.plainPsbsEnd : 0;
  }

  /** Puts its state in the registers of the fast path. */
  storeState(words: Int32Array): void {
    words[DecoderI32.State] = this.state;
    words[DecoderI32.Previous] = this.previous;
    words[DecoderI32.BeforeTips] = this.beforeTips;
    words[DecoderI32.DefersTips] = this.defersTips ? 1 : 0;
  }

  loadState(words: Int32Array): void {
    this.state = words[DecoderI32.State];
    this.previous = words[DecoderI32.Previous];
    this.beforeTips = words[DecoderI32.BeforeTips];
    this.defersTips = words[DecoderI32.DefersTips] !== 0;
  }

  /** Takes any packet that is not padding, timing or a PSB. */
  onPacket(type: PacketType): void {
    const { packet } = this;
    if (this.isInGuest && !ABOUT_THE_PROCESSOR.has(type)) {
      if (WITH_ADDRESS.has(type)) this.readIp();
      return;
    }
    switch (type) {
      case PacketType.Tnt:
        return this.onTnt();
      case PacketType.Tip:
        return this.onTip(this.readIp());
      case PacketType.TipEnable:
        this.cycles?.restart();
        this.writer.passStart(this.clock.now);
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
        this.events.onRatio(packet, this.walker.site);
        return this.cycles?.restateRatio();
      case PacketType.Pip:
        return this.onPaging(packet.isNonRoot);
      case PacketType.Trigger:
        this.events.claimsFup ||= packet.bindsFup;
        return;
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

  readIp(): LastIp | undefined {
    const { packet, ip } = this;
    return ip.update(packet.variant, packet.low, packet.high) ? ip : undefined;
  }

  private onTnt(): void {
    const { packet } = this;
    if (this.state === State.Lost || packet.variant === 0) return;
    if (this.state !== State.Following) return this.check(TraceErrorCode.Mismatch);
    this.followBits(packet.count, packet.variant);
  }

  followBits(bits: number, count: number): void {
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
      if (outcome === Walk.Done) this.events.settleMode();
      else this.resumeAtTip(ip);
    } else if (state === State.AwaitingDeferredTip) {
      this.defersTips = true;
      walker.followTip(ip, 0, true);
      this.followBits(this.pendingBits, walker.bitsLeft);
    } else if (state === State.Interrupted) {
      this.state = State.Following;
      this.finishInterrupt(INTERRUPT, ip);
    } else {
      // The packet that turned tracing on is missing.
      if (this.isUntraced) this.check(TraceErrorCode.Mismatch);
      this.resumeAtTip(ip);
    }
  }

  private resumeAtTip(ip: LastIp): void {
    // A deferred TIP comes after bits that belong behind it, and those are gone.
    if (!this.defersTips || this.beforeTips !== PacketType.Tnt) this.resume(ip);
  }

  /** Picks up the flow after it was lost. Within unreadable code it stays lost, so that one entry gives one error. */
  resume(ip: LastIp): void {
    const { walker } = this;
    this.writer.advance(this.clock.now);
    if (walker.isReadable(walker.siteAt(ip.low, ip.high))) this.onEnable(ip);
  }

  private onEnable(ip: LastIp | undefined): void {
    if (!ip) return this.stop(State.Lost);
    this.follow();
    this.walker.jump(BEGIN | this.events.toggle, NO_SITE, ip);
    this.events.settleMode();
  }

  private beforeBranch(flags: number, from: Site, ip: LastIp | undefined): void {
    if (!this.events.isWaiting) return;
    const to = ip ? this.walker.siteAt(ip.low, ip.high) : NO_SITE;
    this.events.reportWithBranch(flags, from, to, ip ? joinAddress(ip.low, ip.high) : 0n);
  }

  private onEmulatedPtwrite(bits: number, count: number): void {
    const payload = tntPayload(this.trace, bits, count);
    const { site } = this.walker;
    if (payload === undefined) this.writer.add(RowKind.Error, 0, site, TraceErrorCode.BrokenPtwrite);
    else this.writer.addEvent(site, { type: PacketType.Ptwrite, payload, isExact: false }, BranchFlag.Branch);
  }

  private onDisable(ip: LastIp | undefined): void {
    const { state, events } = this;
    if (state === State.Following) this.check(this.walker.followTip(ip, BranchFlag.TraceEnd | events.toggle, false));
    else if (state === State.AwaitingDeferredTip || this.isUntraced) this.check(TraceErrorCode.Mismatch);
    else if (state === State.Interrupted) {
      this.finishInterrupt(BranchFlag.TraceEnd | (ip ? INTERRUPT : BranchFlag.Branch | BranchFlag.Async), ip);
    }
    events.settleMode();
    this.stop(State.Disabled);
  }

  private finishInterrupt(flags: number, ip: LastIp | undefined): void {
    const { walker, writer } = this;
    const abort = BranchFlag.Branch | BranchFlag.Abort | (flags & BranchFlag.TraceEnd);
    const { stateFlags } = writer;
    writer.stateFlags &= ~BranchFlag.InTransaction;
    if (this.isAborting) {
      writer.advance(this.clock.now);
      writer.add(RowKind.Transaction, abort, walker.site, ip ? walker.siteAt(ip.low, ip.high) : NO_SITE);
    }
    walker.jump(this.isAborting ? abort : flags | this.events.toggle, walker.site, ip);
    if (!this.isAborting) writer.stateFlags = stateFlags;
    this.isAborting = false;
    this.events.settleMode();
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
      this.writer.advance(this.clock.now);
      walker.site = walker.siteAt(ip.low, ip.high);
    } else if (startsBranch && this.precedesVmEntry()) return;
    else if (startsBranch) {
      this.state = State.Interrupted;
      this.isAborting = transactionChange === ABORT;
    } else if (transactionChange >= 0) {
      this.writer.advance(this.clock.now);
      events.setInTransaction(transactionChange);
      this.writer.add(RowKind.Transaction, 0, walker.site, NO_SITE);
    }
    if (this.state === State.Interrupted) return;
    events.reportMode(walker.site);
    events.report(walker.site);
    if (events.toggle && this.state === State.Following) walker.sampleIfDue(events.toggle);
    events.settleMode();
  }

  private precedesVmEntry(): boolean {
    if (!this.settings.errata.fupBeforeVmEntry || !this.walker.isAtVmEntry()) return false;
    return nextFlowPacket(this.trace) === PacketType.TipDisable;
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

  private onOverflow(): void {
    this.counter.noteClock(false);
    this.check(TraceErrorCode.Overflow);
    this.events.setInTransaction(0);
    this.followsOverflow = true;
    // A VM entry may be among the lost packets. The next PIP or PSB tells.
    this.isInGuest ||= this.ranGuestSincePsb;
  }

  private onPaging(isNonRoot: boolean): void {
    const { state, walker } = this;
    if (isNonRoot === this.isInGuest) {
      if (state === State.Following) walker.passPagingChange();
    } else if (isNonRoot) {
      if (state === State.Following) this.check(walker.followIntoGuest());
      else if (state < State.Disabled) this.onDisable(undefined);
      this.restateGuest(true);
      this.stop(State.Lost);
    } else {
      // The TIP of the VM exit comes next.
      this.isInGuest = false;
      this.cycles?.restart();
    }
  }

  restateGuest(isInGuest: boolean): void {
    this.isInGuest = isInGuest;
    this.ranGuestSincePsb = isInGuest;
    this.metGuest ||= isInGuest && this.writer.isInside;
    if (isInGuest) this.walker.site = NO_SITE;
  }

  follow(): void {
    this.state = State.Following;
    this.followsOverflow = false;
    this.counter.reschedule();
  }

  stop(state: State): void {
    this.state = state;
    this.counter.pause();
  }

  /** Reports the outcome of a walk if it is an error. */
  check(outcome: number): void {
    if (outcome === Walk.Done) return;
    this.writer.advance(this.clock.now + this.clock.estimate(this.counter.sinceClock));
    this.writer.add(RowKind.Error, 0, this.walker.site, outcome);
    const { depth } = this.walker.returns;
    this.forgetFlow();
    if (outcome === TraceErrorCode.NoInstruction && this.isStepOfUprobe()) this.walker.returns.depth = depth;
    this.stop(this.settings.hasBranches ? State.Lost : State.Disabled);
  }

  /** The code there cannot be read, but makes no call or return without a TNT or a TIP. */
  private isStepOfUprobe(): boolean {
    const { type } = this.packet;
    return (type === PacketType.Fup || type === PacketType.TipDisable) && this.settings.isProbePage(this.walker.site);
  }

  desynchronize(code: TraceErrorCode): void {
    this.check(code);
    this.state = State.Unsynchronized;
  }

  /** Calls may go unseen from here on, so a compressed return could otherwise be sent to the wrong caller. */
  forgetFlow(): void {
    this.walker.returns.depth = 0;
    this.events.forget();
    this.transactionChange = -1;
    this.isAborting = false;
    this.followsOverflow = false;
  }
}
