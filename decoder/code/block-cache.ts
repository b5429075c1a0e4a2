import type { Arena } from "../memory/arena.js";
import { grown } from "../memory/columns.js";
import { DecoderI32 } from "../wasm/registers.js";
import { bitsOf } from "./address-space.js";
import { BlockBuilder, type RowRule } from "./block-builder.js";
import { Block, Exit, Head, Shape } from "./block-layout.js";
import { BranchFlag } from "./branch-flags.js";
import { NO_SITE, type Site, type SiteTable } from "./sites.js";
import { Instruction, InstructionKind, MAX_INSTRUCTION_SIZE } from "./x86/instruction.js";

export interface BlockSettings {
  readonly returnCompression: boolean;
  readonly rows: RowRule;
}

/** What a jump skips to announce an emulated PTWRITE, as the manual page perf-intel-pt defines it. */
const PTWRITE_MARK = "\x0f\x0bperf,ptwrite  ";

const SITES_PER_STEP = 16384;

const JUMP = BranchFlag.Branch;
const CALL = BranchFlag.Branch | BranchFlag.Call;
const RETURN = BranchFlag.Branch | BranchFlag.Return;

const BRANCHES: readonly (readonly [InstructionKind, Exit, flags: number])[] = [
  [InstructionKind.Conditional, Exit.Conditional, JUMP | BranchFlag.Conditional],
  [InstructionKind.Jump, Exit.Jump, JUMP],
  [InstructionKind.Call, Exit.Call, CALL],
  [InstructionKind.Return, Exit.Return, RETURN],
  [InstructionKind.IndirectJump, Exit.Indirect, JUMP],
  [InstructionKind.IndirectCall, Exit.IndirectCall, CALL],
  // The APX specification has JMPABS traced like an indirect jump.
  [InstructionKind.AbsoluteJump, Exit.Indirect, JUMP],
  [InstructionKind.FarJump, Exit.Indirect, JUMP],
  [InstructionKind.FarCall, Exit.Indirect, CALL],
  [InstructionKind.FarReturn, Exit.Indirect, RETURN],
  [InstructionKind.Interrupt, Exit.Indirect, CALL | BranchFlag.Interrupt],
  [InstructionKind.InterruptReturn, Exit.Indirect, RETURN | BranchFlag.Interrupt],
  [InstructionKind.Syscall, Exit.Indirect, CALL | BranchFlag.System],
  [InstructionKind.Sysret, Exit.Indirect, RETURN | BranchFlag.System],
  [InstructionKind.VmEntry, Exit.Indirect, CALL | BranchFlag.VmEntry],
];

/** The flags and the exit of a block's head, by the kind of its last instruction. 0 is no branch. */
function headsOfKinds(returnCompression: boolean): number[] {
  const heads = new Array<number>(InstructionKind.Count).fill(0);
  for (const [kind, exit, flags] of BRANCHES)
    heads[kind] = (flags << Head.FlagsShift) | (exit === Exit.Return && !returnCompression ? Exit.Indirect : exit);
  return heads;
}

export function exitOf(head: number): Exit {
  return head & Head.ExitMask;
}

export function flagsOf(head: number): number {
  return (head >> Head.FlagsShift) & Head.FlagsMask;
}

export function lengthOf(head: number): number {
  return head >>> Head.LengthShift;
}

/** The straight runs of code that start at each site, decoded once and linked to each other by index. */
export class BlockCache {
  /** Holds all that the fast path reads and writes. */
  readonly arena: Arena;
  readonly builder: BlockBuilder | undefined;
  /** Covers every site that `cover` has been called for. */
  words: Int32Array = new Int32Array(0);
  /** The size of the instruction at a site, or 0 until it is decoded. */
  private sizes: Uint8Array = new Uint8Array(0);
  /** How many sites have a head. The rest of the table is left untouched, and so takes no memory. */
  private covered = 0;
  private successors = new Int32Array(0);
  private readonly watched = new Map<Site, number>();
  private readonly emulations = new Set<Site>();
  private readonly instruction = new Instruction();
  private readonly code = new Uint8Array(128);
  private readonly heads: readonly number[];
  private readonly rows: RowRule;

  constructor(
    readonly sites: SiteTable,
    { returnCompression, rows }: BlockSettings,
  ) {
    this.arena = sites.registers.arena;
    this.heads = headsOfKinds(returnCompression);
    this.rows = rows;
    this.builder = BlockBuilder.create(sites, this.heads, rows);
    this.cover(NO_SITE);
  }

  /** Makes room for a site that someone else has added to the site table. */
  cover(site: Site): Site {
    if (site >= this.covered) this.grow(site);
    return site;
  }

  /** The head of the block at `site`, which is built if need be. */
  head(site: Site): number {
    if (this.words[site * Block.Words] === Head.Unbuilt && !this.builder?.build(site)) this.buildChain(site);
    const head = this.words[site * Block.Words];
    return head === Head.Watched ? (this.watched.get(site) ?? head) : head;
  }

  /** From now on only the walker runs the block. */
  watch(site: Site): void {
    this.watched.set(site, this.head(site));
    this.words[site * Block.Words] = Head.Watched;
  }

  /** Whether the block starts the code by which a processor without PTWRITE spells a value in TNT bits. */
  emulatesPtwrite(site: Site): boolean {
    return this.emulations.has(site);
  }

  /** From now on the block's branch gets rows. */
  report(site: Site): void {
    if (this.watched.has(site)) this.watched.set(site, this.head(site) | Head.Reported);
    else this.words[site * Block.Words] |= Head.Reported;
  }

  /** The size of the instruction at `site`, or 0 if it cannot be read. */
  sizeAt(site: Site): number {
    this.cover(site);
    this.sizes[site] ||= this.builder?.sizeAt(site) || this.measure(site);
    return this.sizes[site];
  }

  /** The instruction after the one at `site`, which is not the last of its block. */
  successor(site: Site): Site {
    if (this.successors[site] === NO_SITE) {
      const next = this.cover(this.sites.near(site, this.sizeAt(site)));
      this.successors[site] = next;
    }
    return this.successors[site];
  }

  private measure(site: Site): number {
    const { instruction } = this;
    return instruction.decode(this.code, 0, this.read(site, 0), bitsOf(this.sites.mode(site))) ? instruction.length : 0;
  }

  /** Builds all the blocks that direct branches lead through, to learn at once whether they go round in a circle. */
  private buildChain(first: Site): void {
    const chain: Site[] = [];
    let site = first;
    while (site >= 0 && this.words[site * Block.Words] === Head.Unbuilt) {
      this.build(site);
      const exit = exitOf(this.words[site * Block.Words]);
      if (exit !== Exit.Jump && exit !== Exit.Call) return;
      chain.push(site);
      site = this.words[site * Block.Words + Block.Taken];
    }
    const { words } = this;
    if (site < 0 || !(exitOf(words[site * Block.Words]) === Exit.Endless || chain.includes(site))) return;
    for (const link of chain) words[link * Block.Words] = (words[link * Block.Words] & ~Head.ExitMask) | Exit.Endless;
  }

  private build(site: Site): void {
    const { instruction, code, sites } = this;
    const bits = bitsOf(this.sites.mode(site));
    const room = (sites.region(site)?.size ?? 0) - sites.offset(site);
    let length = 0;
    let size = 0;
    let lastSize = 0;
    let branch = 0;
    for (let at = 0, available = 0; !branch && size < room && length < Shape.MaxLength; length++) {
      if (at + MAX_INSTRUCTION_SIZE > available) {
        available = this.read(site, size);
        at = 0;
      }
      if (!instruction.decode(code, at, available, bits)) break;
      lastSize = instruction.length;
      at += lastSize;
      size += lastSize;
      branch = this.heads[instruction.kind];
    }
    if (length === 0) this.words[site * Block.Words] = Head.Unreadable;
    else this.link(site, length, size, lastSize, branch);
  }

  private link(site: Site, length: number, size: number, lastSize: number, branch: number): void {
    const { sites } = this;
    const flags = flagsOf(branch);
    const last = sites.near(site, size - lastSize);
    const next = sites.near(site, size);
    // The processor keeps a call to the next instruction off its return stack: that is how code finds its own address.
    const exit = exitOf(branch) === Exit.Call && this.instruction.displacement === 0 ? Exit.Jump : exitOf(branch);
    const isDirect = exit === Exit.Conditional || exit === Exit.Jump || exit === Exit.Call;
    const taken = !branch ? next : isDirect ? this.target(site, size) : NO_SITE;
    const reported = branch && this.reports(flags, last, Math.max(taken, NO_SITE)) ? Head.Reported : 0;
    this.cover(sites.count - 1);
    const row = site * Block.Words;
    this.words[row + Block.Head] = (length << Head.LengthShift) | (flags << Head.FlagsShift) | reported | exit;
    this.words[row + Block.Next] = exit === Exit.Jump ? taken : next;
    this.words[row + Block.Taken] = taken;
    this.words[row + Block.Last] = last;
    this.sizes[last] = lastSize;
    if (flags === JUMP && this.instruction.displacement === Shape.PtwriteMarkSize && taken > 0)
      this.checkForPtwrite(site, size, taken);
  }

  private checkForPtwrite(site: Site, size: number, target: Site): void {
    const available = this.read(site, size);
    if (available < PTWRITE_MARK.length || [...PTWRITE_MARK].some((mark, at) => this.code[at] !== mark.charCodeAt(0)))
      return;
    this.emulations.add(target);
    this.watch(target);
  }

  private reports(flags: number, from: Site, to: Site): boolean {
    return (flags & this.rows.flags) !== 0 || this.rows.also?.(flags, from, to) === true;
  }

  private target(site: Site, size: number): Site {
    const { instruction, sites } = this;
    const distance = size + instruction.displacement;
    return instruction.wraps16 ? ~sites.unmapped((sites.low[site] + distance) & 0xffff, 0) : sites.near(site, distance);
  }

  private read(site: Site, distance: number): number {
    return this.sites.region(site)?.read(this.code, this.sites.offset(site) + distance) ?? 0;
  }

  private grow(site: Site): void {
    const capacity = this.sites.low.length;
    const { registers } = this.sites;
    if (capacity > this.sizes.length) {
      this.sizes = registers.grown(this.sizes, capacity, DecoderI32.SizesAddress);
      this.successors = grown(this.successors, capacity);
      this.words = registers.grown(this.words, capacity * Block.Words, DecoderI32.BlocksAddress);
    }
    const covered = Math.min(site + SITES_PER_STEP, capacity);
    this.words.fill(Head.Unbuilt, this.covered * Block.Words, covered * Block.Words);
    this.covered = covered;
    registers.words[DecoderI32.SiteCapacity] = covered;
  }
}
