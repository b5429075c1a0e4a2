// Coverage as an lcov tracefile: the format of `geninfo`, which `genhtml` reads.

import { posix } from "node:path";
import { InstructionKind } from "../../../decoder/code/x86/instruction-kind.js";
import { escapeText } from "../../base/escape.js";
import type { FunctionCopy, LineRow, SourceUnit } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import { type CountedBinary, totalOf } from "./counted-binary.js";
import { entriesOf, LineCounts, WHOLE_IMAGE } from "./line-counts.js";

class FileCoverage {
  readonly lines = new Map<number, number>();
  readonly functions = new Map<string, { line: number; count: number }>();
  /** For each conditional branch of a line: how often it was taken, and how often not. */
  readonly branches = new Map<number, number[]>();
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
  private readonly bySpelling = new Map<string, FileCoverage>();

  add(binary: CountedBinary): void {
    const ran = new LineCounts();
    const calls = new Map<FileCoverage, Map<number, number>>();
    ran.add(binary, [WHOLE_IMAGE]);
    for (const { frame, count } of ran) if (frame.file) addTo(this.fileAt(frame.file).lines, frame.line, count);
    for (const unit of debugInfoOf(binary.image)?.units() ?? []) this.addUnit(binary, unit, calls);
    // A line that calls an inlined function may have no instruction of its own.
    for (const [file, lines] of calls)
      for (const [line, count] of lines) file.lines.set(line, file.lines.get(line) || count);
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

  private addUnit(binary: CountedBinary, unit: SourceUnit, calls: Map<FileCoverage, Map<number, number>>): void {
    for (const row of unit.rows()) if (row.line > 0 && row.file && row.to > row.from) this.addRow(binary, row);
    for (const copy of unit.functions()) {
      const count = entriesOf(binary, copy);
      this.addFunction(binary, copy, count);
      const [call] = copy.callers;
      if (!call?.line || !call.file) continue;
      const file = this.fileAt(call.file);
      const lines = calls.get(file) ?? new Map<number, number>();
      calls.set(file, addTo(lines, call.line, count));
    }
  }

  private addRow(binary: CountedBinary, { file, line, from, to }: LineRow): void {
    const { lines, branches } = this.fileAt(file);
    addTo(lines, line, 0);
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
  const lines = [...file.lines].sort(([a], [b]) => a - b);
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
