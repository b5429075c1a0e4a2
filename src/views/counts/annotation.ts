import type { OffsetRange } from "../../../decoder/code/address-space.js";
import type { Instruction } from "../../../decoder/code/x86/instruction.js";
import { InstructionKind } from "../../../decoder/code/x86/instruction-kind.js";
import { cached } from "../../../decoder/memory/cached.js";
import { compareText } from "../../base/compare-text.js";
import { hexText } from "../../base/escape.js";
import type { SourceFrame } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import { SourceFiles, srclineOf } from "../../machine/dwarf/source-files.js";
import { assemblyOf } from "../../output/text/instructions.js";
import type { ChosenCode } from "./chosen-code.js";
import { type CountedBinary, totalOf } from "./counted-binary.js";
import { entriesOf } from "./entries.js";
import { LineCounts } from "./line-counts.js";

/** A function's code, with how often each piece of it ran. */
export interface AnnotatedFunction {
  readonly name: string;
  readonly file: string;
  /** For a function that exists only inlined, the calls that lead to this copy of it, innermost first. */
  readonly inlinedIn?: readonly { readonly sym: string; readonly srcline: string }[];
  readonly calls: number;
  /** Those that have code here, in the order of that code. */
  readonly lines: readonly AnnotatedLine[];
  readonly instructions: readonly AnnotatedInstruction[];
}

export interface AnnotatedLine {
  /** `file:line`. */
  readonly srcline: string;
  /** The function that it was written in. */
  readonly sym: string;
  /** Absent if the source file was not found. */
  readonly source?: string;
  /** How often it ran here. */
  readonly count: number;
  readonly instructions: number;
}

export interface AnnotatedInstruction {
  /** In the first process that ran the binary. */
  readonly ip: bigint;
  /** Within the file, as `objdump` shows it. */
  readonly address: bigint;
  readonly count: number;
  /** In AT&T syntax. */
  readonly text: string;
  /** An index into the function's `lines`. */
  readonly line?: number;
  /** For a conditional branch, how often it was taken. */
  readonly taken?: number;
  /** For a call or jump, where it leads, the most frequent first. A direct one has its target even if it never ran. */
  readonly targets?: readonly { readonly sym: string; readonly count: number }[];
}

const UNKNOWN = "[unknown]";

export class Annotator {
  private readonly sources = new SourceFiles();

  constructor(private readonly isFullPath: boolean) {}

  annotate(code: ChosenCode): AnnotatedFunction {
    const { binary, name, ranges, callers } = code;
    const debugInfo = debugInfoOf(binary.image);
    const counts = new LineCounts(binary, ranges);
    const lines: AnnotatedLine[] = [];
    const indexes = new Map<string, number>();
    const lineAt = (offset: number): number | undefined => {
      const frame = debugInfo?.placeAt(offset).frames[0];
      if (!frame?.line) return undefined;
      return cached(indexes, srclineOf(frame, true), () => lines.push(this.lineOf(code, frame, counts)) - 1);
    };
    const instructions = ranges.flatMap((range) => [...instructionsIn(binary, range, lineAt)]);
    const inlinedIn = callers.map((frame) => ({
      sym: frame.function?.name ?? UNKNOWN,
      srcline: srclineOf(frame, this.isFullPath),
    }));
    const calls = entriesOf(binary, code);
    return { name, file: binary.name, ...(callers.length > 0 && { inlinedIn }), calls, lines, instructions };
  }

  private lineOf({ binary: { image }, name }: ChosenCode, frame: SourceFrame, counts: LineCounts): AnnotatedLine {
    const { runs, instructions = 0 } = counts.at(frame.file, frame.line) ?? {};
    const source = image.binary && this.sources.linesOf(image.binary, frame.file)?.[frame.line - 1];
    return {
      srcline: srclineOf(frame, this.isFullPath),
      sym: frame.function?.name ?? name,
      source,
      count: runs?.count ?? 0,
      instructions,
    };
  }
}

function* instructionsIn(
  binary: CountedBinary,
  { from, to }: OffsetRange,
  lineAt: (offset: number) => number | undefined,
): Generator<AnnotatedInstruction> {
  const { code, instructions } = binary;
  for (let offset = from; offset < to; ) {
    // What ran is known to start an instruction, also behind data or inside the prefixes of another instruction.
    const nextThatRan = instructions.offsets[instructions.indexFrom(offset + 1)] ?? to;
    const instruction = code.at(offset);
    if (!instruction) {
      offset = nextThatRan;
      continue;
    }
    const address = binary.addressOf(offset);
    const text = assemblyOf(code.bytesAt(offset), address, code.bits);
    const count = instructions.at(offset);
    yield {
      ip: binary.ipOf(offset),
      address,
      count,
      text,
      line: lineAt(offset),
      ...outcomesOf(binary, offset, instruction),
    };
    offset = Math.min(offset + instruction.length, nextThatRan);
  }
}

function outcomesOf(
  binary: CountedBinary,
  offset: number,
  { kind, length, displacement }: Instruction,
): Pick<AnnotatedInstruction, "taken" | "targets"> {
  if (kind === InstructionKind.Plain || kind > InstructionKind.IndirectCall) return {};
  const edges = binary.edgesFrom(offset);
  if (kind < InstructionKind.IndirectJump) {
    const count = totalOf(edges);
    const targets = [{ sym: placeNameOf(binary, offset + length + displacement), count }];
    return kind === InstructionKind.Conditional ? { taken: count, targets } : { targets };
  }
  const counts = new Map<string, number>();
  for (const { target, to, count } of edges) {
    const sym = target ? placeNameOf(target, to) : UNKNOWN;
    counts.set(sym, (counts.get(sym) ?? 0) + count);
  }
  const targets = Array.from(counts, ([sym, count]) => ({ sym, count }));
  return { targets: targets.sort((a, b) => b.count - a.count || compareText(a.sym, b.sym)) };
}

function placeNameOf({ image }: CountedBinary, offset: number): string {
  const symbol = offset >= 0 ? image.symbolAt(offset) : undefined;
  if (!symbol) return UNKNOWN;
  return offset === symbol.start ? symbol.name : `${symbol.name}+${hexText(offset - symbol.start)}`;
}
