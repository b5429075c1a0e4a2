// Coverage as an lcov tracefile: the format of `geninfo`, which `genhtml` reads.

import { posix } from "node:path";
import { InstructionKind } from "../../../decoder/code/x86/instruction-kind.js";
import { escapeText } from "../../base/escape.js";
import type { FunctionCopy, LineRow } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import { type CountedBinary, totalOf } from "./counted-binary.js";
import { entriesOf } from "./line-counts.js";

class FileCoverage {
  readonly functions = new Map<string, { line: number; count: number }>();
  /** For each conditional branch of a line: how often it was taken, and how often not. */
  readonly branches = new Map<number, number[]>();
  /** How often the functions that a line inlines were entered. Such a line may have no instruction of its own. */
  readonly calls = new Map<number, number>();
  /** For each line that has code, its count in each copy of its function. */
  private readonly counts = new Map<number, Map<number, number> | undefined>();

  addLine(line: number): void {
    if (!this.counts.has(line)) this.counts.set(line, undefined);
  }

  addInstruction(line: number, copy: number, count: number): void {
    const copies = this.counts.get(line) ?? new Map<number, number>();
    if (count > (copies.get(copy) ?? 0)) this.counts.set(line, copies.set(copy, count));
  }

  /** Ascending, each with its count. */
  lines(): [line: number, count: number][] {
    const lines = Float64Array.from(new Set([...this.counts.keys(), ...this.calls.keys()])).sort();
    return Array.from(lines, (line) => {
      let sum = 0;
      for (const count of this.counts.get(line)?.values() ?? []) sum += count;
      return [line, sum || (this.calls.get(line) ?? 0)];
    });
  }
}

/** One record for each source file, in the order of their paths. */
export function lcovOf(binaries: readonly CountedBinary[]): { paths: string[]; text: Iterable<string> } {
  const coverage = new Coverage();
  for (const binary of binaries) coverage.add(binary);
  const files = [...coverage.files].sort(([a], [b]) => (a < b ? -1 : 1));
  function* records(): Generator<string> {
    for (const [path, file] of files) yield recordOf(path, file);
  }
  return { paths: files.map(([path]) => path), text: records() };
}

class Coverage {
  readonly files = new Map<string, FileCoverage>();
  private copyCount = 0;
  private readonly bySpelling = new Map<string, FileCoverage>();

  add(binary: CountedBinary): void {
    const copies = new Int32Array(binary.instructions.offsets.length);
    for (const unit of debugInfoOf(binary.image)?.units() ?? []) {
      // Outer copies first, so that each instruction ends up with its innermost.
      const functions = unit.functions();
      for (const copy of functions.sort((a, b) => a.callers.length - b.callers.length))
        this.addCopy(binary, copy, copies);
      for (const row of unit.rows())
        if (row.line > 0 && row.file && row.to > row.from) this.addRow(binary, row, copies);
    }
  }

  /** Units spell the path of one header in several ways, such as with `..`. */
  private fileAt(spelling: string): FileCoverage {
    const known = this.bySpelling.get(spelling);
    if (known) return known;
    const path = posix.normalize(spelling);
    const file = this.files.get(path) ?? new FileCoverage();
    this.files.set(path, file);
    this.bySpelling.set(spelling, file);
    return file;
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
    if (call?.line && call.file) addTo(this.fileAt(call.file).calls, call.line, count);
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
        const outcomes = branches.get(line) ?? [];
        outcomes.push(taken, count - taken);
        branches.set(line, outcomes);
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

function addTo(counts: Map<number, number>, line: number, count: number): Map<number, number> {
  return counts.set(line, (counts.get(line) ?? 0) + count);
}

function recordOf(path: string, file: FileCoverage): string {
  const functions = [...file.functions].sort(([a, one], [b, other]) => one.line - other.line || (a < b ? -1 : 1));
  const lines = file.lines();
  const outcomes = lines.flatMap(([line]) => outcomesOf(line, file.branches.get(line) ?? []));
  // A comma would end the name.
  const nameOf = (name: string): string => escapeText(name).replaceAll(",", ";");
  const fields = [
    "TN:",
    `SF:${escapeText(path)}`,
    ...functions.map(([name, { line }]) => `FN:${line},${nameOf(name)}`),
    ...functions.map(([name, { count }]) => `FNDA:${count},${nameOf(name)}`),
    `FNF:${functions.length}`,
    `FNH:${functions.filter(([, { count }]) => count > 0).length}`,
    ...outcomes.map(({ place, count }) => `BRDA:${place},${count ?? "-"}`),
    `BRF:${outcomes.length}`,
    `BRH:${outcomes.filter(({ count }) => count).length}`,
    ...lines.map(([line, count]) => `DA:${line},${count}`),
    `LF:${lines.length}`,
    `LH:${lines.filter(([, count]) => count > 0).length}`,
    "end_of_record\n",
  ];
  return fields.join("\n");
}

/** The outcomes of a branch that was never reached have no count. */
function outcomesOf(line: number, counts: readonly number[]): { place: string; count: number | undefined }[] {
  return counts.map((count, index) => ({
    place: `${line},${index >> 1},${index & 1}`,
    count: count + counts[index ^ 1] > 0 ? count : undefined,
  }));
}
