import { textLines } from "../../base/text-lines.js";
import { Binding, SymbolKind, SymbolRows } from "./symbol-rows.js";
import { SymbolTable } from "./symbol-table.js";

const LINE = /^\s*(?:0x)?([0-9a-f]+)\s+(?:0x)?([0-9a-f]+)\s+(\S.*)$/is;

/**
 * Parses the `perf-PID.map` of a JIT runtime, whose lines are `START SIZE name`, into symbols by address. Other lines
 * are skipped, since a runtime may die in mid-line. Of two lines with one start the later wins: the memory was reused.
 */
export function parsePerfMap(text: Uint8Array): SymbolTable {
  const byStart = new Map<number, { size: number; name: string }>();
  for (const line of textLines(text)) {
    const match = LINE.exec(line);
    if (!match) continue;
    const start = Number.parseInt(match[1], 16);
    const size = Math.max(1, Number.parseInt(match[2], 16));
    if (Number.isSafeInteger(start + size)) byStart.set(start, { size, name: match[3].trimEnd() });
  }
  const symbols = [...byStart];
  const rows = new SymbolRows(symbols.length, (index) => symbols[index][1].name);
  for (const [start, { size }] of symbols) rows.add(start, size, Binding.Global, SymbolKind.Plain, rows.count);
  return new SymbolTable([rows]);
}
