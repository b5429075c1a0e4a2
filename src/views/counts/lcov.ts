// Coverage as an lcov tracefile: the format of `geninfo`, which `genhtml` reads.

import { posix } from "node:path";
import { InstructionKind } from "../../../decoder/code/x86/instruction-kind.js";
import { cached } from "../../../decoder/memory/cached.js";
import { compareText } from "../../base/compare-text.js";
import { escapeText } from "../../base/escape.js";
import type { FunctionCopy, LineRow } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import { type CountedBinary, totalOf } from "./counted-binary.js";
import { entriesOf } from "./entries.js";
import { LineRuns } from "./line-counts.js";

class FileCoverage {
  readonly functions = new Map<string, { line: number; count: number }>();
  /** For each conditional branch of a line: how often it was taken, and how often not. */
  readonly branches = new Map<number, number[]>();
  /** How often the functions that a line inlines were entered. Such a line may have no instruction of its own. */
  readonly calls = new Map<number, number>();
  /** For each line that has code or inlines a call, the runs of its own instructions, if there were any. */
  readonly runs = new Map<number, LineRuns | undefined>();

  addLine(line: number): void {
    if (!this.runs.has(line)) this.runs.set(line, undefined);
  }

  addInstruction(line: number, copy: number, count: number): void {
    const runs = this.runs.get(line) ?? new LineRuns();
    this.runs.set(line, runs);
    runs.add(copy, count);
  }
}

/** One record for each source file, in the order of their paths. */
export function lcovOf(binaries: readonly CountedBinary[]): { paths: string[]; text: Iterable<string> } {
  const coverage = new Coverage();
  for (const binary of binaries) coverage.add(binary);
  const files = [...coverage.files].sort(([a], [b]) => compareText(a, b));
  function* records(): Generator<string> {
    for (const [path, file] of files) yield recordOf(path, file);
  }
  return { paths: files.map(([path]) => path), text: records() };
}

class Coverage {
  readonly files = new Map<string, FileCoverage>();
  private readonly bySpelling = new Map<string, FileCoverage>();
  private copyCount = 0;

  /** It goes through all code, to list what did not run, and learns on the way which copy each instruction is in. */
  add(binary: CountedBinary): void {
    const copies = new Int32Array(binary.instructions.offsets.length);
    for (const unit of debugInfoOf(binary.image)?.units() ?? []) {
      // Outer copies first, so that each instruction ends up with its innermost.
      const functions = unit.functions().sort((a, b) => a.callers.length - b.callers.length);
      for (const copy of functions) this.addCopy(binary, copy, copies);
      for (const row of unit.rows())
        if (row.line > 0 && row.file && row.to > row.from) this.addRow(binary, row, copies);
    }
  }

  /** Units spell the path of one header in several ways, such as with `..`. */
  private fileAt(spelling: string): FileCoverage {
    return cached(this.bySpelling, spelling, () =>
      cached(this.files, posix.normalize(spelling), () => new FileCoverage()),
    );
  }

  /** `copies` gets the number of the copy for each of its instructions that ran. */
  private addCopy(binary: CountedBinary, copy: FunctionCopy, copies: Int32Array): void {
    const { instructions } = binary;
    const count = entriesOf(binary, copy);
    this.copyCount++;
    for (const { from, to } of copy.ranges)
      copies.fill(this.copyCount, instructions.indexFrom(from), instructions.indexFrom(to));
    this.addFunction(binary, copy, count);
    const [call] = copy.callers;
    if (!call?.line || !call.file) return;
    const file = this.fileAt(call.file);
    file.addLine(call.line);
    file.calls.set(call.line, count + (file.calls.get(call.line) ?? 0));
  }

  private addRow(binary: CountedBinary, row: LineRow, copies: Int32Array): void {
    const { offsets, counts } = binary.instructions;
    const file = this.fileAt(row.file);
    file.addLine(row.line);
    for (let index = binary.instructions.indexFrom(row.from); offsets[index] < row.to; index++)
      file.addInstruction(row.line, copies[index], counts[index]);
    this.addBranches(binary, row, file);
  }

  private addBranches(binary: CountedBinary, { line, from, to }: LineRow, { branches }: FileCoverage): void {
    for (let offset = from; offset < to; ) {
      const instruction = binary.code.at(offset);
      if (!instruction) return;
      const { kind, length } = instruction;
      if (kind === InstructionKind.Conditional) {
        const count = binary.instructions.at(offset);
        const taken = count > 0 ? totalOf(binary.edgesFrom(offset)) : 0;
        cached(branches, line, () => []).push(taken, count - taken);
      }
      offset += length;
    }
  }

  private addFunction({ image }: CountedBinary, copy: FunctionCopy, count: number): void {
    const { linkageName } = copy.function;
    // gcc does not say where a lambda is declared.
    const { file, line } = (copy.function.line === 0 && debugInfoOf(image)?.lineAt(copy.entry)) || copy.function;
    if (!file || line === 0 || !linkageName) return;
    const { functions } = this.fileAt(file);
    functions.set(linkageName, { line, count: count + (functions.get(linkageName)?.count ?? 0) });
  }
}

function recordOf(path: string, file: FileCoverage): string {
  const lines = [...file.runs.keys()].sort((a, b) => a - b);
  return `TN:\nSF:${escapeText(path)}\n${functionsText(file)}${branchesText(file, lines)}${linesText(file, lines)}end_of_record\n`;
}

function functionsText({ functions }: FileCoverage): string {
  const sorted = [...functions].sort(([a, one], [b, other]) => one.line - other.line || compareText(a, b));
  let [places, counts, hit] = ["", "", 0];
  for (const [name, { line, count }] of sorted) {
    // A comma would end the name.
    const text = escapeText(name).replaceAll(",", ";");
    places += `FN:${line},${text}\n`;
    counts += `FNDA:${count},${text}\n`;
    if (count > 0) hit++;
  }
  return `${places}${counts}FNF:${sorted.length}\nFNH:${hit}\n`;
}

/** The outcomes of a branch that was never reached have no count. */
function branchesText({ branches }: FileCoverage, lines: readonly number[]): string {
  let [text, found, hit] = ["", 0, 0];
  for (const line of lines) {
    branches.get(line)?.forEach((count, index, counts) => {
      const isReached = count + counts[index ^ 1] > 0;
      text += `BRDA:${line},${index >> 1},${index & 1},${isReached ? count : "-"}\n`;
      found++;
      if (isReached && count !== 0) hit++;
    });
  }
  return `${text}BRF:${found}\nBRH:${hit}\n`;
}

function linesText({ runs, calls }: FileCoverage, lines: readonly number[]): string {
  let [text, hit] = ["", 0];
  for (const line of lines) {
    const count = runs.get(line)?.count || (calls.get(line) ?? 0);
    text += `DA:${line},${count}\n`;
    if (count > 0) hit++;
  }
  return `${text}LF:${lines.length}\nLH:${hit}\n`;
}
