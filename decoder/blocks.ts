import { CodeMode } from "./code.js";
import { grown } from "./columns.js";
import { BranchFlag } from "./flow.js";
import { NO_SITE, type Site, type SiteTable } from "./sites.js";
import { Instruction, InstructionKind } from "./x86/instruction.js";

/** How a block ends, by what the trace must say for the walk to go on. */
export const enum Exit {
  /** One TNT bit. */
  Conditional,
  /** One TNT bit if it is compressed, else a TIP. */
  Return,
  /** Nothing. This is also the exit of a block that just runs into the next. */
  Jump,
  Call,
  /** A TIP. */
  Indirect,
  IndirectCall,
}

/** A block is four words, so that following a TNT bit touches one cache line. */
export const enum Block {
  /** See `Head`. */
  Head = 0,
  /** A link to the instruction after the block. A negative link is `~site`, and must be looked up again. */
  Next = 1,
  /** A link to the target of a direct branch. It follows `Next`, so that a TNT bit selects between the two. */
  Taken = 2,
  /** The site of the last instruction. */
  Last = 3,
}

/** The first word of a site's block is at `site << Stride.Block`. */
export const enum Stride {
  Block = 2,
}

export const enum Head {
  ExitMask = 7,
  ReportedShift = 3,
  Reported = 1 << ReportedShift,
  FlagsShift = 4,
  FlagsMask = 0xfff,
  /** The length in instructions. */
  LengthShift = 16,
  /** A length beyond any budget, so that the one test in the hot loop also catches blocks that it cannot run. */
  NeedsCare = 0x7fff << LengthShift,
  Unbuilt = NeedsCare,
  Unreadable = NeedsCare | ExitMask,
}

export interface BlockSettings {
  readonly returnCompression: boolean;
  /**
   * Whether a taken branch needs a row. Others may get one too.
   * `to` is `NO_SITE` unless the branch is direct and stays in its region.
   */
  reports(flags: number, from: Site, to: Site): boolean;
}

const MAX_BLOCK_LENGTH = 1024;
const MAX_INSTRUCTION_SIZE = 15;

const JUMP = BranchFlag.Branch;
const CALL = BranchFlag.Branch | BranchFlag.Call;
const RETURN = BranchFlag.Branch | BranchFlag.Return;

const BRANCHES = new Map<InstructionKind, readonly [Exit, flags: number]>([
  [InstructionKind.Conditional, [Exit.Conditional, JUMP | BranchFlag.Conditional]],
  [InstructionKind.Jump, [Exit.Jump, JUMP]],
  [InstructionKind.Call, [Exit.Call, CALL]],
  [InstructionKind.Return, [Exit.Return, RETURN]],
  [InstructionKind.IndirectJump, [Exit.Indirect, JUMP]],
  [InstructionKind.IndirectCall, [Exit.IndirectCall, CALL]],
  // The APX specification has JMPABS traced like an indirect jump.
  [InstructionKind.AbsoluteJump, [Exit.Indirect, JUMP]],
  [InstructionKind.FarJump, [Exit.Indirect, JUMP]],
  [InstructionKind.FarCall, [Exit.Indirect, CALL]],
  [InstructionKind.FarReturn, [Exit.Indirect, RETURN]],
  [InstructionKind.Interrupt, [Exit.Indirect, CALL | BranchFlag.Interrupt]],
  [InstructionKind.InterruptReturn, [Exit.Indirect, RETURN | BranchFlag.Interrupt]],
  [InstructionKind.Syscall, [Exit.Indirect, CALL | BranchFlag.System]],
  [InstructionKind.Sysret, [Exit.Indirect, RETURN | BranchFlag.System]],
  [InstructionKind.VmEntry, [Exit.Indirect, CALL | BranchFlag.VmEntry]],
]);

/** The straight runs of code that start at each site, decoded once and linked to each other by index. */
export class BlockTable {
  /** Covers every site that `cover` has been called for. */
  words = new Int32Array(0);
  /** The size of the instruction at a site, or 0 until it is decoded. */
  private sizes = new Uint8Array(0);
  private successors = new Int32Array(0);
  private readonly instruction = new Instruction();
  private readonly code = new Uint8Array(128);

  constructor(
    readonly sites: SiteTable,
    private readonly settings: BlockSettings,
  ) {
    this.cover(NO_SITE);
  }

  /** Makes room for a site that someone else has added to the site table. */
  cover(site: Site): Site {
    if (site >= this.sizes.length) this.grow();
    return site;
  }

  /** The head of the block at `site`, which is built if need be. */
  head(site: Site): number {
    if (this.words[site << Stride.Block] === Head.Unbuilt) this.build(site);
    return this.words[site << Stride.Block];
  }

  /** The size of the instruction at `site`, or 0 if it cannot be read. */
  sizeAt(site: Site): number {
    if (this.sizes[this.cover(site)] === 0) {
      const available = this.read(site, 0);
      if (this.instruction.decode(this.code, 0, available, this.bitsAt(site)))
        this.sizes[site] = this.instruction.length;
    }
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

  /** Whether direct branches lead from `site` round in a circle, so that no packet could ever be used up. */
  isEndless(site: Site): boolean {
    // Brent's cycle detection: the mark is moved up at each power of two.
    let mark = -1;
    for (let steps = 1, at = site; at >= 0; steps++) {
      const exit = this.head(at) & Head.ExitMask;
      if (exit !== Exit.Jump && exit !== Exit.Call) break;
      if (at === mark) return true;
      if ((steps & (steps - 1)) === 0) mark = at;
      at = this.words[(at << Stride.Block) + Block.Taken];
    }
    return false;
  }

  private build(site: Site): void {
    const { instruction, code, sites } = this;
    const bits = this.bitsAt(site);
    const room = (sites.region(site)?.size ?? 0) - sites.offset(site);
    let length = 0;
    let size = 0;
    let lastSize = 0;
    let branch: readonly [Exit, number] | undefined;
    for (let at = 0, available = 0; !branch && size < room && length < MAX_BLOCK_LENGTH; length++) {
      if (at + MAX_INSTRUCTION_SIZE > available) {
        available = this.read(site, size);
        at = 0;
      }
      if (!instruction.decode(code, at, available, bits)) break;
      lastSize = instruction.length;
      at += lastSize;
      size += lastSize;
      if (instruction.kind !== InstructionKind.Plain) branch = BRANCHES.get(instruction.kind);
    }
    if (length === 0) this.words[site << Stride.Block] = Head.Unreadable;
    else this.link(site, length, size, lastSize, branch);
  }

  private link(site: Site, length: number, size: number, lastSize: number, branch?: readonly [Exit, number]): void {
    const { sites } = this;
    const flags = branch?.[1] ?? 0;
    const last = sites.near(site, size - lastSize);
    const next = sites.near(site, size);
    const exit = branch ? this.refine(branch[0]) : Exit.Jump;
    const isDirect = exit === Exit.Conditional || exit === Exit.Jump || exit === Exit.Call;
    const taken = !branch ? next : isDirect ? this.target(site, size) : NO_SITE;
    const reported = branch && this.settings.reports(flags, last, Math.max(taken, NO_SITE)) ? Head.Reported : 0;
    this.cover(sites.count - 1);
    const row = site << Stride.Block;
    this.words[row + Block.Head] = (length << Head.LengthShift) | (flags << Head.FlagsShift) | reported | exit;
    this.words[row + Block.Next] = next;
    this.words[row + Block.Taken] = taken;
    this.words[row + Block.Last] = last;
    this.sizes[last] = lastSize;
  }

  private refine(exit: Exit): Exit {
    // The processor keeps a call to the next instruction off its return stack: that is how code finds its own address.
    if (exit === Exit.Call && this.instruction.displacement === 0) return Exit.Jump;
    return exit === Exit.Return && !this.settings.returnCompression ? Exit.Indirect : exit;
  }

  private target(site: Site, size: number): Site {
    const { instruction, sites } = this;
    const distance = size + instruction.displacement;
    return instruction.wraps16 ? ~sites.unmapped((sites.low[site] + distance) & 0xffff, 0) : sites.near(site, distance);
  }

  private read(site: Site, distance: number): number {
    return this.sites.region(site)?.read(this.code, this.sites.offset(site) + distance) ?? 0;
  }

  private bitsAt(site: Site): number {
    const mode = this.sites.mode(site);
    return mode === CodeMode.Bits64 ? 64 : mode === CodeMode.Bits32 ? 32 : 16;
  }

  private grow(): void {
    const covered = this.sizes.length;
    const capacity = this.sites.low.length;
    this.sizes = grown(this.sizes, capacity);
    this.successors = grown(this.successors, capacity);
    this.words = grown(this.words, capacity << Stride.Block);
    this.words.fill(Head.Unbuilt, covered << Stride.Block);
  }
}
