import { Block, Exit, Head } from "./block-layout.js";
import { type BlockTable, exitOf, flagsOf, lengthOf } from "./blocks.js";
import type { Clock } from "./clock.js";
import { type AddressSpace, CodeMode, EMPTY_SPACE } from "./code.js";
import { Word } from "./fast-path/registers.js";
import { BranchFlag, RowKind, TraceErrorCode } from "./flow.js";
import type { InstructionCounter } from "./instruction-counter.js";
import type { LastIp } from "./last-ip.js";
import type { Reporter } from "./reporter.js";
import type { ReturnStack } from "./return-stack.js";
import { NO_SITE, type Site, spaceKey } from "./sites.js";

/** What a walk ends with. A positive value is a `TraceErrorCode`. */
export const enum Walk {
  Done = 0,
  /** An indirect branch came before the last TNT bit, so its TIP was deferred. */
  NeedsTip = -1,
}

/** Direct branches for one packet. The blocks tell of a circle at once, unless it runs through several regions. */
const MAX_STEPS = 10_000;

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

  constructor(
    private readonly blocks: BlockTable,
    readonly returns: ReturnStack,
    private readonly clock: Clock,
    private readonly counter: InstructionCounter,
    private readonly out: Reporter,
  ) {}

  /** Follows the lowest `count` of up to 47 TNT bits, the highest first, and stops right after the last. */
  followBits(bits: number, count: number): number {
    const { returns } = this;
    for (this.bitsLeft = count; this.bitsLeft > 0; this.bitsLeft--) {
      const outcome = this.runToDecision(undefined);
      if (outcome !== Walk.Done) return outcome;
      const exit = exitOf(this.word(Block.Head));
      if (exit !== Exit.Conditional && exit !== Exit.Return) return Walk.NeedsTip;
      const bit = (this.bitsLeft > 31 ? Math.floor(bits / 2 ** (this.bitsLeft - 1)) : bits >>> (this.bitsLeft - 1)) & 1;
      if (exit === Exit.Return && (bit === 0 || returns.depth === 0)) return this.mismatch();
      this.runBlock(true);
      this.leaveBlock(exit === Exit.Return ? returns.pop() : this.word(Block.Next + bit), bit === 1);
    }
    return Walk.Done;
  }

  /** Follows direct branches up to the one that a TIP is for, and takes it. `ip` is absent if the packet has none. */
  followTip(ip: LastIp | undefined, flags: number, isDeferred: boolean): number {
    // With address filters, tracing also ends at a direct branch to the packet's address.
    const filterExit = flags & BranchFlag.TraceEnd ? ip : undefined;
    const outcome = this.runToDecision(filterExit);
    if (outcome !== Walk.Done) return outcome;
    const exit = exitOf(this.word(Block.Head));
    if (exit === Exit.Conditional && !filterExit) return this.mismatch();
    if (exit === Exit.Call || exit === Exit.IndirectCall) this.returns.push(this.word(Block.Next));
    else if (exit === Exit.Return && this.returns.depth > 0) this.returns.pop();
    this.runBlock(!isDeferred);
    const head = this.word(Block.Head);
    this.site = this.word(Block.Last);
    if (!isDeferred) this.advanceTime(this.site, ip);
    this.transfer(head & Head.Reported || flags ? flags | flagsOf(head) : 0, this.site, ip);
    return Walk.Done;
  }

  /** Follows direct branches until the next instruction is the one at `ip`. */
  followTo(ip: LastIp): number {
    const { blocks } = this;
    for (let steps = 0, lap: Site | undefined; !this.isAt(this.site, ip); steps++) {
      const head = blocks.head(this.site);
      if (head === Head.Unreadable) return TraceErrorCode.NoInstruction;
      if (this.runIntoBlock(lengthOf(head), ip)) break;
      const exit = exitOf(head);
      if (exit !== Exit.Jump && exit !== Exit.Call && exit !== Exit.Endless) return this.mismatch();
      // A spin loop is fine if it holds `ip`. The mark moves up at each power of two, so a whole lap is soon noticed.
      if (this.site === lap || steps > MAX_STEPS) return TraceErrorCode.EndlessLoop;
      if ((steps & (steps - 1)) === 0) lap = this.site;
      this.takeDirectBranch();
    }
    return Walk.Done;
  }

  /** A transfer that no instruction explains: an interrupt, an abort, or the start of tracing. */
  jump(flags: number, from: Site, ip: LastIp | undefined): void {
    this.advanceTime(from, ip);
    this.transfer(flags, from, ip);
  }

  siteAt(low: number, high: number): Site {
    if (this.space !== this.out.space) {
      this.space = this.out.space;
      this.returns.unlink();
    }
    return this.blocks.cover(this.blocks.sites.find(this.space, low, high, this.mode));
  }

  isReadable(site: Site): boolean {
    return this.blocks.head(site) !== Head.Unreadable;
  }

  /** Puts its state in the registers of the fast path. */
  lend(words: Int32Array): void {
    const { blocks, returns } = this;
    if (this.space !== this.out.space) this.site = this.resolve(this.site);
    blocks.cover(blocks.sites.count - 1);
    words[Word.BlocksAddress] = blocks.words.byteOffset;
    words[Word.CacheAddress] = blocks.sites.cache.byteOffset;
    words[Word.SpaceKey] = spaceKey(this.space, this.mode);
    words[Word.Site] = this.site;
    words[Word.ReturnsAddress] = returns.links.byteOffset;
    words[Word.ReturnsTop] = returns.top;
    words[Word.ReturnsDepth] = returns.depth;
  }

  takeBack(words: Int32Array): void {
    this.site = words[Word.Site];
    this.returns.top = words[Word.ReturnsTop];
    this.returns.depth = words[Word.ReturnsDepth];
  }

  /** Stops at the start of the block whose exit needs a packet, or leads directly to `stop`. */
  private runToDecision(stop: LastIp | undefined): number {
    for (let steps = 0; ; steps++) {
      const exit = exitOf(this.blocks.head(this.site));
      if (exit === Exit.None) return TraceErrorCode.NoInstruction;
      if (exit === Exit.Endless || steps > MAX_STEPS) return TraceErrorCode.EndlessLoop;
      if (exit !== Exit.Jump && exit !== Exit.Call) return Walk.Done;
      if (stop && this.isAt(this.word(Block.Taken), stop)) return Walk.Done;
      this.takeDirectBranch();
    }
  }

  private takeDirectBranch(): void {
    if (exitOf(this.word(Block.Head)) === Exit.Call) this.returns.push(this.word(Block.Next));
    this.runBlock(false);
    this.leaveBlock(this.word(Block.Taken), true);
  }

  /** Counts and samples the current block. If it uses up a packet, the time moves on before its last instruction. */
  private runBlock(usesPacket: boolean): void {
    const { counter } = this;
    const head = this.word(Block.Head);
    this.execute(this.site, lengthOf(head) - 1, 0);
    if (usesPacket) this.out.advance(this.clock.now);
    // The sample of a branch shows its target, and only a row for the branch can tell that.
    if (counter.due === counter.count + 1 && flagsOf(head) !== 0) this.blocks.report(this.site);
    this.execute(this.word(Block.Last), 1, flagsOf(head));
  }

  private leaveBlock(link: Site, isTaken: boolean): void {
    const head = this.word(Block.Head);
    const from = this.word(Block.Last);
    // A new time may have brought other code, into which the old blocks are not linked.
    this.site = link < 0 || this.space !== this.out.space ? this.resolve(link) : link;
    if (isTaken && head & Head.Reported) this.out.add(RowKind.Branch, flagsOf(head), from, this.site);
  }

  /** Counts `length` instructions from `first`, and samples those that are due. */
  private execute(first: Site, length: number, flags: number): void {
    const { counter } = this;
    const end = counter.count + length;
    for (let site = first, count = counter.count + 1; counter.due <= end; counter.sampled()) {
      for (; count < counter.due; count++) site = this.blocks.successor(site);
      counter.count = count;
      this.out.add(RowKind.Instruction, flags, site, NO_SITE);
    }
    counter.count = end;
  }

  /** Runs up to `ip` if that is an instruction of the current block. */
  private runIntoBlock(length: number, ip: LastIp): boolean {
    const { low } = this.blocks.sites;
    if ((ip.low - low[this.site]) >>> 0 > (low[this.word(Block.Last)] - low[this.site]) >>> 0) return false;
    for (let count = 1, site = this.site; count < length; count++) {
      site = this.blocks.successor(site);
      if (!this.isAt(site, ip)) continue;
      this.execute(this.site, count, 0);
      this.site = site;
      return true;
    }
    return false;
  }

  /** No packet times the return to user code, so there perf adds an estimate for the instructions since the last one. */
  private advanceTime(from: Site, ip: LastIp | undefined): void {
    const entersUser = ip && ip.high >= 0 && (from === NO_SITE || this.blocks.sites.isKernel(from));
    this.out.advance(this.clock.now + (entersUser ? this.clock.estimate(this.counter.sinceClock) : 0));
  }

  private transfer(reportedFlags: number, from: Site, ip: LastIp | undefined): void {
    const to = ip ? this.siteAt(ip.low, ip.high) : NO_SITE;
    if (ip) this.site = to;
    if (reportedFlags !== 0) this.out.add(RowKind.Branch, reportedFlags, from, to);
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
