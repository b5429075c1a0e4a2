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
  /** For each line that has code, how often it ran. */
  readonly counts = new Map<number, number>();

  /** Ascending, each with its count. */
  lines(): [line: number, count: number][] {
    const lines = Float64Array.from(new Set([...this.counts.keys(), ...this.calls.keys()])).sort();
    return Array.from(lines, (line) => [line, this.counts.get(line) || (this.calls.get(line) ?? 0)]);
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
    if (call?.line && call.file) addTo(this.fileAt(call.file).calls, call.line, count);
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
  const functions = [...file.functions].sort(([a, one], [b, other]) => one.line - other.line || compareText(a, b));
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
