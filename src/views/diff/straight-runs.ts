// The straight runs of code between two taken branches, and the inlined functions that they pass through.

import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import { InstructionKind } from "../../../decoder/code/x86/instruction.js";
import { cached } from "../../../decoder/memory/cached.js";
import { PairIndex } from "../../../synth/calls/pair-index.js";
import type { DebugInfo, FunctionCopy, SourceFrame, SourceUnit } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import { framesIn } from "../../machine/dwarf/srclines.js";
import { type CodeReader, StraightCodeReader } from "../../machine/images/code-reader.js";
import type { Mapping } from "../../machine/mapping.js";
import type { FunctionNumbers } from "./names.js";

/** Functions that are inlined into each other, outermost first, by their numbers in `FunctionNumbers`. */
type InlinedPath = readonly number[];

interface Share {
  readonly path: InlinedPath;
  instructions: number;
  /** How often the run enters the innermost function of the path. */
  entries: number;
}

interface StraightRun {
  /** The site of its last instruction. */
  readonly end: Site;
  readonly instructions: number;
  readonly shares: readonly Share[];
}

const NOT_INLINED: InlinedPath = [];

export class StraightRuns {
  readonly list: StraightRun[] = [];
  /** Whether any code so far had debug information. */
  hasMetLines = false;
  private readonly index = new PairIndex();
  private readonly code: StraightCodeReader;
  private readonly callPaths = new Map<Site, InlinedPath>();
  private readonly entries = new Map<SourceUnit, Map<number, FunctionCopy[]>>();

  constructor(
    private readonly sites: SiteTable<Mapping>,
    private readonly names: FunctionNumbers,
  ) {
    this.code = new StraightCodeReader(sites);
  }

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
      path = this.pathOf(framesIn(this.sites.region(returnSite), this.sites.offset(returnSite) - 1));
      this.callPaths.set(returnSite, path);
    }
    return path;
  }

  private sharesOf(end: Site, distance: number, isInterrupted: boolean): Share[] {
    const mapping = this.sites.region(end);
    const offsets = this.code.offsetsUpTo(end, distance);
    if (isInterrupted) offsets.pop();
    const info = mapping && debugInfoOf(mapping.file.image);
    if (!info) return [{ path: NOT_INLINED, instructions: offsets.length, entries: 0 }];

    const shares = new Map<string, Share>();
    const shareOf = (frames: readonly Pick<SourceFrame, "function">[]): Share => {
      const path = this.pathOf(frames);
      return cached(shares, path.join(), () => ({ path, instructions: 0, entries: 0 }));
    };
    for (const offset of offsets) {
      const { frames } = info.placeAt(offset);
      this.hasMetLines ||= frames.length > 0;
      shareOf(frames).instructions++;
      for (const copy of this.copiesEnteredAt(info, offset)) shareOf([copy, ...copy.callers]).entries++;
    }
    // A function that starts with a loop comes back to its entry without being called again.
    const last = offsets[offsets.length - 1];
    const jumpTarget =
      isInterrupted || last === undefined ? undefined : jumpTargetOf(this.code.readerOf(mapping, end), last);
    for (const copy of jumpTarget === undefined ? [] : this.copiesEnteredAt(info, jumpTarget))
      if (copy.ranges.some(({ from, to }) => last >= from && last < to)) shareOf([copy, ...copy.callers]).entries--;
    return [...shares.values()];
  }

  private copiesEnteredAt(info: DebugInfo, offset: number): readonly FunctionCopy[] {
    const unit = info.unitAt(offset);
    return (unit && cached(this.entries, unit, () => inlinedCopiesByEntry(unit)).get(offset)) ?? [];
  }

  /** `frames` are innermost first, and end with the real function. */
  private pathOf(frames: readonly Pick<SourceFrame, "function">[]): InlinedPath {
    if (frames.length < 2) return NOT_INLINED;
    return frames
      .slice(0, -1)
      .map((frame) => this.names.numberOf(frame.function ?? { name: undefined }))
      .reverse();
  }
}

/** Where the instruction at an offset leads, if it is a direct jump. */
function jumpTargetOf(code: CodeReader, offset: number): number | undefined {
  const jump = code.at(offset);
  const isJump = jump?.kind === InstructionKind.Jump || jump?.kind === InstructionKind.Conditional;
  return isJump ? offset + jump.length + jump.displacement : undefined;
}

function inlinedCopiesByEntry(unit: SourceUnit): Map<number, FunctionCopy[]> {
  const byEntry = new Map<number, FunctionCopy[]>();
  for (const copy of unit.inlinedCopies(() => true)) cached(byEntry, copy.entry, () => []).push(copy);
  return byEntry;
}
