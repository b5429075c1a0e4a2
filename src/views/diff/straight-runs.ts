// The straight runs of code between two taken branches, and the inlined functions that they pass through.

import { bitsOf } from "../../../decoder/code/address-space.js";
import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import { Instruction, InstructionKind, MAX_INSTRUCTION_SIZE } from "../../../decoder/code/x86/instruction.js";
import { PairIndex } from "../../../synth/calls/pair-index.js";
import type { DebugInfo, FunctionCopy, SourceFrame, SourceUnit } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import type { Mapping } from "../../machine/mapping.js";
import type { FunctionNumbers } from "./names.js";

/** Functions that are inlined into each other, outermost first, by their numbers in `FunctionNumbers`. */
export type InlinedPath = readonly number[];

export interface Share {
  readonly path: InlinedPath;
  instructions: number;
  /** How often the run enters the innermost function of the path. */
  entries: number;
}

export interface StraightRun {
  /** The site of its last instruction. */
  readonly end: Site;
  readonly instructions: number;
  readonly shares: readonly Share[];
}

/** No compiler writes this much without a jump. */
const MAX_RUN_BYTES = 1 << 20;
const NOT_INLINED: InlinedPath = [];

export class StraightRuns {
  readonly list: StraightRun[] = [];
  /** Whether any code so far had debug information. */
  hasMetLines = false;
  private readonly index = new PairIndex();
  private readonly instruction = new Instruction();
  private readonly callPaths = new Map<Site, InlinedPath>();
  private readonly entries = new Map<SourceUnit, Map<number, FunctionCopy[]>>();

  constructor(
    private readonly sites: SiteTable<Mapping>,
    private readonly names: FunctionNumbers,
  ) {}

  /** The run that begins `distance` bytes before `end`. An interrupt comes before the instruction there. */
  numberOf(end: Site, distance: number, isInterrupted: boolean): number {
    const number = this.index.numberOf(isInterrupted ? ~end : end, distance);
    if (number === this.list.length) {
      const shares = this.sharesOf(end, distance, isInterrupted);
      this.list.push({ end, shares, instructions: shares.reduce((sum, share) => sum + share.instructions, 0) });
    }
    return number;
  }

  /** The inlined functions from within which the call was made that returns to this site. */
  pathOfCall(returnSite: Site): InlinedPath {
    let path = this.callPaths.get(returnSite);
    if (!path) {
      const mapping = this.sites.region(returnSite);
      const offset = (mapping?.imageOffset ?? 0) + this.sites.offset(returnSite) - 1;
      path = this.pathOf(mapping && debugInfoOf(mapping.file.image)?.placeAt(offset).frames);
      this.callPaths.set(returnSite, path);
    }
    return path;
  }

  private sharesOf(end: Site, distance: number, isInterrupted: boolean): Share[] {
    const mapping = this.sites.region(end);
    const offsets = mapping ? this.offsetsOf(mapping, end, distance) : [];
    const jumpTarget = isInterrupted ? undefined : this.lastJumpTarget(offsets);
    if (isInterrupted) offsets.pop();
    const info = mapping && debugInfoOf(mapping.file.image);
    if (!info) return [{ path: NOT_INLINED, instructions: offsets.length, entries: 0 }];

    const shares = new Map<string, Share>();
    const shareOf = (frames: readonly Pick<SourceFrame, "function">[]): Share => {
      const path = this.pathOf(frames);
      const share = shares.get(path.join()) ?? { path, instructions: 0, entries: 0 };
      shares.set(path.join(), share);
      return share;
    };
    for (const offset of offsets) {
      const { frames } = info.placeAt(offset);
      this.hasMetLines ||= frames.length > 0;
      shareOf(frames).instructions++;
      for (const copy of this.copiesEnteredAt(info, offset)) shareOf([copy, ...copy.callers]).entries++;
    }
    // A function that starts with a loop comes back to its entry without being called again.
    const last = offsets[offsets.length - 1];
    for (const copy of jumpTarget === undefined ? [] : this.copiesEnteredAt(info, jumpTarget))
      if (copy.ranges.some(({ from, to }) => last >= from && last < to)) shareOf([copy, ...copy.callers]).entries--;
    return [...shares.values()];
  }

  /** In the image, of each instruction up to and including `end`. Empty if the code does not lead there. */
  private offsetsOf(mapping: Mapping, end: Site, distance: number): number[] {
    const start = this.sites.offset(end) - distance;
    if (distance < 0 || distance > MAX_RUN_BYTES || start < 0) return [];
    const code = new Uint8Array(distance + MAX_INSTRUCTION_SIZE);
    const available = mapping.read(code, start);
    const bits = bitsOf(this.sites.mode(end));
    const offsets: number[] = [];
    for (let at = 0; at <= distance; at += this.instruction.length) {
      offsets.push(mapping.imageOffset + start + at);
      const isValid = this.instruction.decode(code, at, available, bits);
      if (at === distance) return offsets;
      if (!isValid) break;
    }
    return [];
  }

  /** Where the instruction that `offsetsOf` decoded last leads, if it is a direct jump. */
  private lastJumpTarget(offsets: readonly number[]): number | undefined {
    const { kind, length, displacement } = this.instruction;
    const isJump = offsets.length > 0 && (kind === InstructionKind.Jump || kind === InstructionKind.Conditional);
    return isJump ? offsets[offsets.length - 1] + length + displacement : undefined;
  }

  private copiesEnteredAt(info: DebugInfo, offset: number): readonly FunctionCopy[] {
    const unit = info.unitAt(offset);
    if (!unit) return [];
    let byEntry = this.entries.get(unit);
    if (!byEntry) {
      byEntry = new Map();
      for (const copy of unit.functions())
        if (copy.callers.length > 0) byEntry.set(copy.entry, [...(byEntry.get(copy.entry) ?? []), copy]);
      this.entries.set(unit, byEntry);
    }
    return byEntry.get(offset) ?? [];
  }

  /** `frames` are innermost first, and end with the real function. */
  private pathOf(frames: readonly Pick<SourceFrame, "function">[] = []): InlinedPath {
    if (frames.length < 2) return NOT_INLINED;
    return frames
      .slice(0, -1)
      .map((frame) => this.names.numberOf(frame.function ?? { name: undefined }))
      .reverse();
  }
}
