import { Block, type BlockTable, Exit, Head, Stride } from "./blocks.js";
import type { Clock } from "./clock.js";
import { type AddressSpace, CodeMode, EMPTY_SPACE } from "./code.js";
import { BranchFlag, type FlowBatch, RowKind, TraceErrorCode } from "./flow.js";
import type { InstructionCounter } from "./instruction-counter.js";
import type { LastIp } from "./last-ip.js";
import type { Reporter } from "./reporter.js";
import { ReturnStack } from "./return-stack.js";
import { NO_SITE, type Site } from "./sites.js";

/** What a walk ends with. A positive value is a `TraceErrorCode`. */
export const enum Walk {
  Done = 0,
  /** An indirect branch came before the last TNT bit, so its TIP was deferred. */
  NeedsTip = -1,
}

const enum Steps {
  /** After this many direct branches within one packet, the walk checks that it is not going round in circles. */
  CheckMask = 63,
  /** A circle through several regions is only found by this limit. */
  Limit = 100_000,
}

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
  readonly returns = new ReturnStack();
  private space: AddressSpace = EMPTY_SPACE;

  constructor(
    private readonly blocks: BlockTable,
    private readonly rows: FlowBatch,
    private readonly clock: Clock,
    private readonly counter: InstructionCounter,
    private readonly out: Reporter,
  ) {}

  /** Follows the lowest `count` bits of a TNT packet, the highest first, and stops right after the last. */
  followBits(bits: number, count: number): number {
    return this.clock.now < this.out.horizon ? this.runBits(bits, count) : this.runBitsAcrossHorizon(bits, count);
  }

  /** Follows direct branches up to the one that a TIP is for, and takes it. `ip` is absent if the packet has none. */
  followTip(ip: LastIp | undefined, flags: number, isDeferred: boolean): number {
    // With address filters, tracing also ends at a direct branch to the packet's address.
    const filterExit = flags & BranchFlag.TraceEnd ? ip : undefined;
    const outcome = this.runToDecision(isDeferred ? Exit.Return : Exit.IndirectCall, filterExit);
    if (outcome !== Walk.Done) return outcome;
    const { words } = this.blocks;
    const row = this.site << Stride.Block;
    const head = words[row];
    const exit = head & Head.ExitMask;
    if (exit === Exit.Conditional && !filterExit) return this.fail(TraceErrorCode.Mismatch);
    if (exit === Exit.Call || exit === Exit.IndirectCall) this.returns.push(words[row + Block.Next]);
    else if (exit === Exit.Return && this.returns.depth > 0) this.returns.pop();
    this.counter.budget -= head >>> Head.LengthShift;
    this.site = words[row + Block.Last];
    const isReported = (head & Head.Reported) !== 0 || flags !== 0;
    if (!isDeferred) this.advanceTime(this.site, ip);
    this.transfer(isReported ? flags | ((head >> Head.FlagsShift) & Head.FlagsMask) : 0, this.site, ip);
    return Walk.Done;
  }

  /** Follows direct branches until the next instruction is the one at `ip`. */
  followTo(ip: LastIp): number {
    const { blocks } = this;
    for (let steps = 1; !this.isAt(this.site, ip); steps++) {
      const head = blocks.head(this.site);
      if (head === Head.Unreadable) return TraceErrorCode.NoInstruction;
      if (this.runIntoBlock(head >>> Head.LengthShift, ip)) break;
      const exit = head & Head.ExitMask;
      if (exit !== Exit.Jump && exit !== Exit.Call) return this.fail(TraceErrorCode.Mismatch);
      // A spin loop is fine if it holds `ip`, and that shows within one round.
      if (steps % 1024 === 0 && this.isStuck(steps)) return TraceErrorCode.EndlessLoop;
      this.prepare(Exit.Return);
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
    if (this.space !== this.out.space) this.changeSpace();
    return this.blocks.cover(this.blocks.sites.find(this.space, low, high, this.mode));
  }

  isReadable(site: Site): boolean {
    return this.blocks.head(site) !== Head.Unreadable;
  }

  /**
   * The hot loop. All that is rare (a new block, unreadable code, a sample that is due) shows as an exhausted budget,
   * and the state lives in locals, which are saved around each call that needs it.
   */
  private runBits(bits: number, total: number): number {
    const { counter, returns, out } = this;
    let { words } = this.blocks;
    let { site } = this;
    let { budget } = counter;
    let count = total;
    let steps = 0;
    let outcome: number = Walk.Done;
    while (count > 0) {
      const row = site << Stride.Block;
      const head = words[row];
      const length = head >>> Head.LengthShift;
      if (budget <= length) {
        this.site = site;
        counter.budget = budget;
        if (count < total) out.advance(this.clock.now);
        if (!this.prepare(Exit.Return)) return TraceErrorCode.NoInstruction;
        ({ words } = this.blocks);
        ({ budget } = counter);
        continue;
      }
      const exit = head & Head.ExitMask;
      let taken = 1;
      if (exit === Exit.Conditional) {
        taken = (bits >> --count) & 1;
        site = words[row + Block.Next + taken];
      } else if (exit === Exit.Return) {
        if (((bits >> --count) & 1) === 0 || returns.depth === 0) {
          outcome = TraceErrorCode.Mismatch;
          break;
        }
        site = returns.pop();
      } else if (exit <= Exit.Call) {
        if ((++steps & Steps.CheckMask) === 0) {
          this.site = site;
          if (this.isStuck(steps)) return TraceErrorCode.EndlessLoop;
          ({ words } = this.blocks);
        }
        if (exit === Exit.Call) returns.push(words[row + Block.Next]);
        site = words[row + Block.Taken];
      } else {
        outcome = Walk.NeedsTip;
        this.bitsLeft = count;
        break;
      }
      budget -= length;
      if (site < 0) {
        site = this.resolve(~site);
        ({ words } = this.blocks);
      }
      if (((head >> Head.ReportedShift) & taken) !== 0) {
        if (count < total) out.advance(this.clock.now);
        const flags = ((head >> Head.FlagsShift) & Head.FlagsMask) | out.stateFlags;
        this.rows.add(RowKind.Branch, flags, words[row + Block.Last], site, out.time, counter.budgetEnd - budget);
      }
    }
    this.site = site;
    counter.budget = budget;
    if (count < total) out.advance(this.clock.now);
    return outcome > 0 ? this.fail(outcome) : outcome;
  }

  /** The first bit brings a new time, and with it perhaps other code, into which the old blocks are not linked. */
  private runBitsAcrossHorizon(bits: number, count: number): number {
    let outcome = this.runToDecision(Exit.Return, undefined);
    if (outcome === Walk.Done) outcome = this.runBits(bits >> (count - 1), 1);
    if (outcome === Walk.NeedsTip) this.bitsLeft = count;
    if (outcome !== Walk.Done) return outcome;
    this.site = this.resolve(this.site);
    return this.runBits(bits, count - 1);
  }

  /** Stops at the start of a prepared block whose exit needs a packet, or leads directly to `stop`. */
  private runToDecision(lastTimedExit: Exit, stop: LastIp | undefined): number {
    const { blocks } = this;
    for (let steps = 1; ; steps++) {
      const row = this.site << Stride.Block;
      const needsCare = this.counter.budget <= blocks.words[row] >>> Head.LengthShift;
      if ((needsCare || this.clock.now >= this.out.horizon) && !this.prepare(lastTimedExit)) {
        return TraceErrorCode.NoInstruction;
      }
      const exit = blocks.words[row] & Head.ExitMask;
      if (exit !== Exit.Jump && exit !== Exit.Call) return Walk.Done;
      if (stop && this.isAt(blocks.words[row + Block.Taken], stop)) return Walk.Done;
      if ((steps & Steps.CheckMask) === 0 && this.isStuck(steps)) return TraceErrorCode.EndlessLoop;
      this.takeDirectBranch();
    }
  }

  private takeDirectBranch(): void {
    const { words } = this.blocks;
    const row = this.site << Stride.Block;
    const head = words[row];
    const link = words[row + Block.Taken];
    if ((head & Head.ExitMask) === Exit.Call) this.returns.push(words[row + Block.Next]);
    this.counter.budget -= head >>> Head.LengthShift;
    this.site = link < 0 ? this.resolve(~link) : link;
    if (head & Head.Reported) {
      this.out.add(RowKind.Branch, (head >> Head.FlagsShift) & Head.FlagsMask, words[row + Block.Last], this.site);
    }
  }

  /**
   * Builds the current block and takes its samples, and leaves a budget that lets it run without further care. If its
   * exit uses up the packet (it is not direct, and at most `lastTimedExit`), the time moves on before its last instruction.
   */
  private prepare(lastTimedExit: Exit): boolean {
    const { blocks, counter } = this;
    const head = blocks.head(this.site);
    if (head === Head.Unreadable) return false;
    const length = head >>> Head.LengthShift;
    const exit = head & Head.ExitMask;
    this.execute(this.site, length - 1, 0);
    if (exit <= lastTimedExit && exit !== Exit.Jump && exit !== Exit.Call) this.out.advance(this.clock.now);
    const row = this.site << Stride.Block;
    const flags = (head >> Head.FlagsShift) & Head.FlagsMask;
    // The sample of a branch shows its target, and only a row for the branch can tell that.
    if (flags !== 0 && counter.due === counter.count + 1) blocks.words[row + Block.Head] |= Head.Reported;
    this.execute(blocks.words[row + Block.Last], 1, flags);
    counter.count -= length;
    return true;
  }

  /** Counts `length` instructions from `first`, and samples those that are due. */
  private execute(first: Site, length: number, flags: number): void {
    const { counter } = this;
    const end = counter.count + length;
    for (let site = first, count = counter.count + 1; counter.due <= end; counter.sampled()) {
      for (; count < counter.due; count++) site = this.blocks.successor(site);
      this.rows.add(RowKind.Instruction, flags | this.out.stateFlags, site, NO_SITE, this.out.time, count);
    }
    counter.count = end;
  }

  /** Runs up to `ip` if that is an instruction of the current block. */
  private runIntoBlock(length: number, ip: LastIp): boolean {
    const { blocks } = this;
    const { low } = blocks.sites;
    const last = blocks.words[(this.site << Stride.Block) + Block.Last];
    if ((ip.low - low[this.site]) >>> 0 > (low[last] - low[this.site]) >>> 0) return false;
    for (let count = 1, site = this.site; count < length; count++) {
      site = blocks.successor(site);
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

  private resolve(site: Site): Site {
    const { sites } = this.blocks;
    return this.siteAt(sites.low[site], sites.high[site]);
  }

  private changeSpace(): void {
    this.space = this.out.space;
    this.returns.unlink();
  }

  private isAt(link: Site, ip: LastIp): boolean {
    const { sites } = this.blocks;
    const site = link < 0 ? ~link : link;
    return sites.low[site] === ip.low && sites.high[site] === ip.high;
  }

  private isStuck(steps: number): boolean {
    // Checking at powers of two keeps a long chain of jumps linear.
    return steps > Steps.Limit || ((steps & (steps - 1)) === 0 && this.blocks.isEndless(this.site));
  }

  private fail(code: TraceErrorCode): TraceErrorCode {
    this.site = this.blocks.words[(this.site << Stride.Block) + Block.Last];
    return code;
  }
}
