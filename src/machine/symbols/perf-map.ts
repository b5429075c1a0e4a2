import { textLines } from "../../base/text-lines.js";
import { columnsOf, type SymbolColumns } from "./symbol-columns.js";
import { Binding, SymbolKind, SymbolRows } from "./symbol-rows.js";

const LINE = /^\s*(?:0x)?([0-9a-f]+)\s+(?:0x)?([0-9a-f]+)\s+(\S.*)$/is;

/**
 * Parses the `perf-PID.map` of a JIT runtime, whose lines are `START SIZE name`, into symbols by address. Other lines
 * are skipped, since a runtime may die in mid-line. Of two lines with one start the later wins: the memory was reused.
 */
export function parsePerfMap(text: Uint8Array): SymbolColumns {
  const byStart = new Map<number, { size: number; name: string }>();
  for (const line of textLines(text)) {
    const match = LINE.exec(line);
    if (!match) continue;
    const start = Number.parseInt(match[1], 16);
    const size = Math.max(1, Number.parseInt(match[2], 16));
    if (Number.isSafeInteger(start + size)) byStart.set(start, { size, name: match[3].trimEnd() });
  }
  const names = Buffer.from(Array.from(byStart.values(), ({ name }) => `${name}\0`).join(""));
  const rows = new SymbolRows(byStart.size, names);
  let key = 0;
  for (const [start, { size, name }] of byStart) {
    rows.add(start, size, Binding.Global, SymbolKind.Plain, key);
    key += Buffer.byteLength(name) + 1;
  }
  return columnsOf([rows]);
}
