// Coverage as an lcov tracefile: the format of `geninfo`, which `genhtml` reads.

import { posix } from "node:path";
import { InstructionKind } from "../../../decoder/code/x86/instruction-kind.js";
import { cached } from "../../../decoder/memory/cached.js";
import { compareText } from "../../base/compare-text.js";
import { escapeText } from "../../base/escape.js";
import type { FunctionCopy, LineRow } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import { type CountedBinary, totalOf } from "./counted-binary.js";
import { ALL_CODE, entriesOf, LineCounts } from "./line-counts.js";

class FileCoverage {
  readonly functions = new Map<string, { line: number; count: number }>();
  /** For each conditional branch of a line: how often it was taken, and how often not. */
  readonly branches = new Map<number, number[]>();
  /** How often the functions that a line inlines were entered. Such a line may have no instruction of its own. */
  readonly calls = new Map<number, number>();
  /** For each line that has code or inlines a call, how often its own instructions ran. */
  readonly counts = new Map<number, number>();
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

  add(binary: CountedBinary): void {
    for (const unit of debugInfoOf(binary.image)?.units() ?? []) {
      for (const copy of unit.functions()) this.addCopy(binary, copy);
      for (const row of unit.rows()) if (row.line > 0 && row.file && row.to > row.from) this.addRow(binary, row);
    }
    for (const { frame, count } of new LineCounts(binary, ALL_CODE))
      if (frame.file) addTo(this.fileAt(frame.file).counts, frame.line, count);
  }

  /** Units spell the path of one header in several ways, such as with `..`. */
  private fileAt(spelling: string): FileCoverage {
    return cached(this.bySpelling, spelling, () =>
      cached(this.files, posix.normalize(spelling), () => new FileCoverage()),
    );
  }

  private addCopy(binary: CountedBinary, copy: FunctionCopy): void {
    const count = entriesOf(binary, copy);
    this.addFunction(binary, copy, count);
    const [call] = copy.callers;
    if (!call?.line || !call.file) return;
    const { counts, calls } = this.fileAt(call.file);
    addTo(counts, call.line, 0);
    addTo(calls, call.line, count);
  }

  /** Lists the line, whether or not it ran, and its branches. */
  private addRow(binary: CountedBinary, { file, line, from, to }: LineRow): void {
    const { counts, branches } = this.fileAt(file);
    addTo(counts, line, 0);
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

function addTo(counts: Map<number, number>, line: number, count: number): void {
  counts.set(line, (counts.get(line) ?? 0) + count);
}

function recordOf(path: string, file: FileCoverage): string {
  const lines = [...file.counts.keys()].sort((a, b) => a - b);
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

function linesText({ counts, calls }: FileCoverage, lines: readonly number[]): string {
  let [text, hit] = ["", 0];
  for (const line of lines) {
    const count = counts.get(line) || (calls.get(line) ?? 0);
    text += `DA:${line},${count}\n`;
    if (count > 0) hit++;
  }
  return `${text}LF:${lines.length}\nLH:${hit}\n`;
}
