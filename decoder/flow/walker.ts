import { type AddressSpace, CodeMode, EMPTY_SPACE, highHalf, lowHalf } from "../code/address-space.js";
import { type BlockCache, exitOf, flagsOf, lengthOf } from "../code/block-cache.js";
import { Block, Exit, Head } from "../code/block-layout.js";
import { BranchFlag } from "../code/branch-flags.js";
import { NO_SITE, type Site, spaceKey } from "../code/sites.js";
import type { Clock } from "../packets/clock.js";
import type { LastIp } from "../packets/last-ip.js";
import { DecoderI32 } from "../wasm/registers.js";
import type { CycleRows } from "./cycle-rows.js";
import type { Errata } from "./errata.js";
import type { InstructionCounter } from "./instruction-counter.js";
import { findMoveToCr3 } from "./paging.js";
import type { ReturnStack } from "./return-stack.js";
import { RowKind } from "./row-layout.js";
import type { RowWriter } from "./row-writer.js";
import { TraceErrorCode } from "./rows.js";

/** What a walk ends with. A positive value is a `TraceErrorCode`. */
export const enum Walk {
  Done = 0,
  /** An indirect branch came before the last TNT bit, so its TIP was deferred. */
  NeedsTip = -1,
}

export interface WalkerHooks {
  readonly errata: Errata;
  readonly cycles: CycleRows | undefined;
  /** Whether address filters turn tracing off at a site. Undefined if there are none. */
  readonly isUntraced: ((site: Site) => boolean) | undefined;
  /** Whether tracing may be on for one address space only, so that a MOV to CR3 can end it. */
  readonly mayFilterByCr3: boolean;
  /** The lowest `count` of `bits` are the start of the value. */
  onEmulatedPtwrite(bits: number, count: number): void;
  /** Called before the rows of a branch that a TIP of any kind is for. */
  beforeBranch(flags: number, from: Site, ip: LastIp | undefined): void;
}

/** How many direct branches a look ahead follows. */
const MAX_LOOKAHEAD = 10_000;

/**
 * Follows the code from packet to packet.
 *
 * A branch that uses up a packet has that packet's time. Direct branches on the way to it keep the earlier time.
 */
export class Walker {
  /** The next instruction. After a failed walk, the one at which it failed. */
  site: Site = NO_SITE;
  /** Applies to the next address that a packet gives. */
  mode = CodeMode.Bits64;
  /** After `Walk.NeedsTip`: how many bits are still to be followed. */
  bitsLeft = 0;
  private space: AddressSpace = EMPTY_SPACE;
  private switchAddress: bigint | undefined;
  private switchSite: Site | undefined;

  constructor(
    private readonly blocks: BlockCache,
    readonly returns: ReturnStack,
    protected readonly clock: Clock,
    protected readonly counter: InstructionCounter,
    protected readonly writer: RowWriter,
    protected readonly hooks: WalkerHooks,
  ) {}

  /** Follows the lowest `count` of up to 47 TNT bits, the highest first, and stops right after the last. */
  followBits(bits: number, count: number): number {
    const { returns } = this;
    for (this.bitsLeft = count; this.bitsLeft > 0; this.bitsLeft--) {
      const outcome = this.runToDecision(undefined);
      if (outcome !== Walk.Done) return outcome;
      const exit = exitOf(this.blocks.head(this.site));
      if (exit !== Exit.Conditional && exit !== Exit.Return) return Walk.NeedsTip;
      if (this.blocks.emulatesPtwrite(this.site)) this.hooks.onEmulatedPtwrite(bits, this.bitsLeft);
      const bit = (this.bitsLeft > 31 ? Math.floor(bits / 2 ** (this.bitsLeft - 1)) : bits >>> (this.bitsLeft - 1)) & 1;
      if (exit === Exit.Return && (bit === 0 || returns.depth === 0)) return this.mismatch();
      this.runUpToExit();
      this.writer.advance(this.clock.now);
      this.runExit(true, bit === 1);
      this.leaveBlock(exit === Exit.Return ? returns.pop() : this.word(Block.Next + bit), bit === 1);
    }
    return Walk.Done;
  }

  /** Follows direct branches up to the one that a TIP is for, and takes it. `ip` is absent if the packet has none. */
  followTip(ip: LastIp | undefined, flags: number, isDeferred: boolean): number {
    if (!ip && flags & BranchFlag.TraceEnd && this.passPagingChange(flags)) return Walk.Done;
    const endsAt = flags & BranchFlag.TraceEnd ? this.filterExitTest(ip) : undefined;
    const outcome = this.runToDecision(endsAt);
    if (outcome !== Walk.Done) return outcome;
    const exit = exitOf(this.blocks.head(this.site));
    const directExit = exit <= Exit.Conditional || exit === Exit.Call ? this.directExit(endsAt) : undefined;
    if (exit === Exit.Conditional && directExit === undefined) return this.mismatch();
    if (exit === Exit.Call || exit === Exit.IndirectCall) this.returns.push(this.word(Block.Next));
    else if (exit === Exit.Return && this.returns.depth > 0) this.returns.pop();
    this.runUpToExit();
    if (!isDeferred) {
      this.writer.advance(this.clock.now);
      this.hooks.beforeBranch(flags | flagsOf(this.blocks.head(this.site)), this.word(Block.Last), ip);
    }
    this.runExit(!isDeferred);
    const head = this.blocks.head(this.site);
    this.site = this.word(Block.Last);
    if (!isDeferred) this.advanceTime(this.site, ip);
    const to = directExit ?? this.siteOf(ip);
    this.transfer(head & Head.Reported || flags ? flags | flagsOf(head) : 0, this.site, to, ip);
    this.checkSwitch();
    return Walk.Done;
  }

  /** Follows direct branches up to a VM entry, which ends the trace. */
  followIntoGuest(): number {
    const outcome = this.runToDecision(undefined);
    if (outcome !== Walk.Done) return outcome;
    if (!(flagsOf(this.blocks.head(this.site)) & BranchFlag.VmEntry)) return this.mismatch();
    return this.followTip(undefined, BranchFlag.TraceEnd, false);
  }

  /**
   * Runs up to and through a MOV to CR3, if one comes before the next branch that needs a packet, and returns whether
   * it did. Each gives a PIP or ends the trace, which `endFlags` then say.
   */
  passPagingChange(endFlags = 0): boolean {
    const move = this.hooks.mayFilterByCr3 ? findMoveToCr3(this.blocks, this.site, MAX_LOOKAHEAD) : undefined;
    if (!move) return false;
    for (let step = 0; step < move.branches; step++) this.takeDirectBranch();
    this.execute(this.site, move.instructions, 0);
    if (endFlags) this.writer.advance(this.clock.now);
    this.execute(move.site, 1, 0);
    if (endFlags) this.writer.add(RowKind.Branch, BranchFlag.Branch | endFlags, move.site, NO_SITE);
    this.site = this.resolve(this.blocks.sites.near(move.site, this.blocks.sizeAt(move.site)));
    return true;
  }

  /** Follows direct branches until the next instruction is the one at `ip`. */
  followTo(ip: LastIp): number {
    const { blocks } = this;
    for (let steps = 0, lap: Site | undefined; !this.isAt(this.site, ip); steps++) {
      const head = blocks.head(this.site);
      if (head === Head.Unreadable) return TraceErrorCode.NoInstruction;
      if (this.runIntoBlock(lengthOf(head), ip)) break;
      const exit = exitOf(head);
      if (exit !== Exit.Jump && exit !== Exit.Call && exit !== Exit.Endless) return this.stopBeforeExit(head, ip);
      // A spin loop is fine if it holds `ip`. `lap` is noted at each power of two, so a loop soon comes back to it.
      if (this.site === lap) return TraceErrorCode.EndlessLoop;
      if ((steps & (steps - 1)) === 0) lap = this.site;
      this.takeDirectBranch();
    }
    return Walk.Done;
  }

  /** A transfer that no instruction explains: an interrupt, an abort, or the start of tracing. */
  jump(flags: number, from: Site, ip: LastIp | undefined): void {
    this.advanceTime(from, ip);
    this.hooks.beforeBranch(flags, from, ip);
    this.hooks.cycles?.read(0);
    this.transfer(flags, from, this.siteOf(ip), ip);
  }

  /** Called where a PSB gives the address. */
  land(): void {}

  /** Whether `ip` lies in the blocks that follow without a packet. */
  reaches(ip: LastIp): boolean {
    for (let site = this.site, steps = 0; site >= 0 && steps < MAX_LOOKAHEAD; steps++) {
      const exit = exitOf(this.blocks.head(site));
      const row = site * Block.Words;
      if (exit === Exit.None) break;
      if (this.holds(site, this.blocks.words[row + Block.Last], ip)) return true;
      site = exit === Exit.Jump || exit === Exit.Call ? this.blocks.words[row + Block.Taken] : -1;
    }
    return false;
  }

  siteAt(low: number, high: number): Site {
    if (this.space !== this.writer.space) {
      this.space = this.writer.space;
      this.switchAddress = undefined;
      this.returns.unlink();
    }
    return this.blocks.cover(this.blocks.sites.find(this.space, low, high, this.mode));
  }

  isReadable(site: Site): boolean {
    return this.blocks.head(site) !== Head.Unreadable;
  }

  /** Runs the next instruction now if it is to be sampled and is no branch, so that its sample has these flags. */
  sampleIfDue(flags: number): void {
    if (this.counter.due !== this.counter.count + 1 || !this.isReadable(this.site)) return;
    if (lengthOf(this.blocks.head(this.site)) === 1) return;
    this.execute(this.site, 1, flags);
    this.site = this.blocks.successor(this.site);
  }

  isAtVmEntry(): boolean {
    const head = this.blocks.head(this.site);
    return head !== Head.Unreadable && lengthOf(head) === 1 && (flagsOf(head) & BranchFlag.VmEntry) !== 0;
  }

  /** False from a change of thread or mappings until the next branch, which finds its target in the new ones. */
  get isInCurrentSpace(): boolean {
    return this.space === this.writer.space;
  }

  /** Puts its state in the registers of the fast path. */
  storeState(words: Int32Array): void {
    const { blocks, returns } = this;
    this.watchSwitch();
    blocks.cover(blocks.sites.count - 1);
    words[DecoderI32.SpaceKey] = spaceKey(this.space, this.mode);
    const isPlain = this.switchSite === undefined && !this.hooks.isUntraced && !this.hooks.mayFilterByCr3;
    words[DecoderI32.TakesPauses] = isPlain && (this.writer.stateFlags & BranchFlag.InTransaction) === 0 ? 1 : 0;
    words[DecoderI32.Site] = this.site;
    words[DecoderI32.ReturnsAddress] = returns.links.byteOffset;
    words[DecoderI32.ReturnsTop] = returns.top;
    words[DecoderI32.ReturnsDepth] = returns.depth;
  }

  loadState(words: Int32Array): void {
    this.site = words[DecoderI32.Site];
    this.returns.top = words[DecoderI32.ReturnsTop];
    this.returns.depth = words[DecoderI32.ReturnsDepth];
  }

  /** Call after any branch that an instruction took. */
  checkSwitch(): void {
    this.watchSwitch();
    if (this.site === this.switchSite) this.writer.passSwitch(this.clock);
  }

  private watchSwitch(): void {
    const address = this.writer.switchAddress;
    if (address === undefined) this.switchSite = undefined;
    else if (address !== this.switchAddress) {
      this.switchSite = this.siteAt(lowHalf(address), highHalf(address));
      this.blocks.watch(this.switchSite);
    }
    this.switchAddress = address;
  }

  /** With address filters, a direct branch can end the trace. Its packet may lack the target (SKL014). */
  private filterExitTest(ip: LastIp | undefined): ((link: Site) => boolean) | undefined {
    const { isUntraced } = this.hooks;
    if (ip) return (link) => this.isAt(link, ip);
    return isUntraced && ((link) => isUntraced(this.resolve(link)));
  }

  private directExit(endsAt: ((link: Site) => boolean) | undefined): Site | undefined {
    const link = endsAt && [this.word(Block.Taken), this.word(Block.Next)].find(endsAt);
    return link === undefined ? undefined : this.resolve(link);
  }

  private stopBeforeExit(head: number, ip: LastIp): number {
    const isLate =
      this.hooks.errata.fupAfterBranch && exitOf(head) !== Exit.Conditional && this.isAt(this.word(Block.Next), ip);
    if (!isLate) return this.mismatch();
    this.runUpToExit();
    this.site = this.word(Block.Last);
    return Walk.Done;
  }

  /** Stops at the start of the block whose exit needs a packet, or ends the trace. */
  private runToDecision(endsAt: ((link: Site) => boolean) | undefined): number {
    for (let steps = 0, lap: Site | undefined; ; steps++) {
      const exit = exitOf(this.blocks.head(this.site));
      if (exit === Exit.None) return TraceErrorCode.NoInstruction;
      // `Exit.Endless` marks a loop of direct branches within one region. `lap` finds the others, as in `followTo`.
      if (exit === Exit.Endless || this.site === lap) return TraceErrorCode.EndlessLoop;
      if ((steps & (steps - 1)) === 0) lap = this.site;
      if (exit !== Exit.Jump && exit !== Exit.Call) return Walk.Done;
      if (endsAt?.(this.word(Block.Taken))) return Walk.Done;
      this.takeDirectBranch();
    }
  }

  private takeDirectBranch(): void {
    if (exitOf(this.blocks.head(this.site)) === Exit.Call) this.returns.push(this.word(Block.Next));
    this.runUpToExit();
    this.runExit(false);
    this.leaveBlock(this.word(Block.Taken), true);
  }

  /** Counts and samples the current block, all but its last instruction. */
  private runUpToExit(): void {
    this.execute(this.site, lengthOf(this.blocks.head(this.site)) - 1, 0);
  }

  private runExit(usesPacket: boolean, isTaken = true): void {
    const { counter } = this;
    const head = this.blocks.head(this.site);
    const isDue = counter.due === counter.count + 1;
    if (usesPacket && (isTaken || isDue)) this.hooks.cycles?.read(1);
    else if (usesPacket) this.hooks.cycles?.miss();
    // The sample of a branch shows its target, and only a row for the branch can tell that.
    if (isDue && flagsOf(head) !== 0) this.blocks.report(this.site);
    this.execute(this.word(Block.Last), 1, flagsOf(head));
  }

  private leaveBlock(link: Site, isTaken: boolean): void {
    const head = this.blocks.head(this.site);
    const from = this.word(Block.Last);
    // A new time may have brought other code, into which the old blocks are not linked.
    this.site = link < 0 || this.space !== this.writer.space ? this.resolve(link) : link;
    if (isTaken && head & Head.Reported) this.writer.add(RowKind.Branch, flagsOf(head), from, this.site);
    if (isTaken) this.checkSwitch();
  }

  /** Counts `length` instructions from `first`, and samples those that are due. */
  private execute(first: Site, length: number, flags: number): void {
    const { counter } = this;
    const end = counter.count + length;
    for (let site = first, count = counter.count + 1; counter.due <= end; counter.sampled()) {
      for (; count < counter.due; count++) site = this.blocks.successor(site);
      counter.count = count;
      this.writer.add(RowKind.Instruction, flags, site, NO_SITE);
    }
    counter.count = end;
  }

  /** Runs up to `ip` if that is an instruction of the current block. */
  private runIntoBlock(length: number, ip: LastIp): boolean {
    if (!this.holds(this.site, this.word(Block.Last), ip)) return false;
    for (let count = 1, site = this.site; count < length; count++) {
      site = this.blocks.successor(site);
      if (!this.isAt(site, ip)) continue;
      this.execute(this.site, count, 0);
      this.site = site;
      return true;
    }
    return false;
  }

  /**
   * No packet times the return to user code, so there perf adds an estimate for the instructions since the last one.
   */
  private advanceTime(from: Site, ip: LastIp | undefined): void {
    const entersUser = ip && ip.high >= 0 && (from === NO_SITE || this.blocks.sites.isKernel(from));
    this.writer.advance(this.clock.now + (entersUser ? this.clock.estimate(this.counter.sinceClock) : 0));
  }

  private transfer(reportedFlags: number, from: Site, to: Site, ip: LastIp | undefined): void {
    // The address 0 has no site either.
    if (to !== NO_SITE || ip) this.site = to;
    if (reportedFlags !== 0) this.writer.add(RowKind.Branch, reportedFlags, from, to);
  }

  private siteOf(ip: LastIp | undefined): Site {
    return ip ? this.siteAt(ip.low, ip.high) : NO_SITE;
  }

  private holds(first: Site, last: Site, ip: LastIp): boolean {
    const { low } = this.blocks.sites;
    return (ip.low - low[first]) >>> 0 <= (low[last] - low[first]) >>> 0;
  }

  /** A word of the current block. */
  private word(index: Block): number {
    return this.blocks.words[this.site * Block.Words + index];
  }

  private resolve(link: Site): Site {
    const { low, high } = this.blocks.sites;
    const site = link < 0 ? ~link : link;
    return this.siteAt(low[site], high[site]);
  }

  private isAt(link: Site, ip: LastIp): boolean {
    const { low, high } = this.blocks.sites;
    const site = link < 0 ? ~link : link;
    return low[site] === ip.low && high[site] === ip.high;
  }

  private mismatch(): TraceErrorCode {
    this.site = this.word(Block.Last);
    return TraceErrorCode.Mismatch;
  }
}
