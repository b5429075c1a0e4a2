import { Binding, SymbolKind, SymbolRows } from "../symbols/symbol-rows.js";
import type { ElfFile, Section } from "./elf-file.js";
import { Relocations } from "./relocations.js";

/** The words that follow the first eight bytes of the header. */
const enum HeaderWord {
  FunctionCount = 0,
  TextStart = 2,
  Names = 3,
  Units = 4,
  Functions = 7,
  Count = 8,
}

/** Go 1.18 and 1.19 have the first, and later releases the second. The parts that are read here are alike. */
const MAGICS = [0xfffffff0, 0xfffffff1];
/** Where the runtime's `moduledata` says where its code starts, in words. */
const MODULE_TEXT_WORD = 22;
const ROW_SIZE = 8;

/**
 * The functions of a Go program, from the table that its runtime needs for tracebacks, and that stripping leaves in
 * place. Undefined for any other file, and for Go before 1.18.
 */
export function readGoFunctions(elf: ElfFile): SymbolRows | undefined {
  const section = sectionWithTable(elf);
  if (!section) return undefined;
  const contents = elf.contentsOf(section);
  for (const at of headersIn(contents, elf.wordSize)) {
    const rows = readTable(elf, contents.subarray(at), section.address + BigInt(at));
    if (rows) return rows;
  }
  return undefined;
}

/** An external linker merges the table of a position-independent program into the other constants. */
function sectionWithTable(elf: ElfFile): Section | undefined {
  const own = elf.sectionNamed(".gopclntab") ?? elf.sectionNamed(".data.rel.ro.gopclntab");
  return own ?? (elf.sectionNamed(".noptrdata") && elf.sectionNamed(".data.rel.ro"));
}

/** A header starts with the magic number, two zeros, the least size of an instruction, and the size of a word. */
function* headersIn(contents: Buffer, wordSize: number): Generator<number> {
  const pattern = Buffer.of(0xff, 0xff, 0xff, 0, 0, 1, wordSize);
  for (let at = contents.indexOf(pattern, 1); at > 0; at = contents.indexOf(pattern, at + 1)) {
    const isWhole = at + 7 + HeaderWord.Count * wordSize <= contents.length;
    if (isWhole && MAGICS.includes(contents.readUInt32LE(at - 1))) yield at - 1;
  }
}

function readTable(elf: ElfFile, table: Buffer, address: bigint): SymbolRows | undefined {
  const word = (index: HeaderWord): number => Number(elf.wordIn(table, 8 + index * elf.wordSize));
  const count = word(HeaderWord.FunctionCount);
  const names = table.subarray(word(HeaderWord.Names), word(HeaderWord.Units));
  const functions = table.subarray(word(HeaderWord.Functions));
  // A last row says where the last function ends.
  if (count === 0 || (count + 1) * ROW_SIZE > functions.length) return undefined;
  const text = elf.offsetOf(textStartOf(elf, address));
  if (text === undefined || !elf.holdsCodeAt(text)) return undefined;
  const rows = new SymbolRows(count, names);
  for (let at = 0; at < count * ROW_SIZE; at += ROW_SIZE) {
    const start = functions.readUInt32LE(at);
    const size = functions.readUInt32LE(at + ROW_SIZE) - start;
    // A function's record repeats its start, and then has its name.
    const record = functions.readUInt32LE(at + 4);
    if (size > 0 && record + 8 <= functions.length && functions.readUInt32LE(record) === start)
      rows.add(text + start, size, Binding.Global, SymbolKind.Plain, functions.readUInt32LE(record + 4));
  }
  return rows;
}

/** From Go 1.26 on the header leaves it 0, and `moduledata` has a section of its own. */
function textStartOf(elf: ElfFile, header: bigint): bigint {
  const module = elf.sectionNamed(".go.module");
  const slot = module
    ? module.address + BigInt(MODULE_TEXT_WORD * elf.wordSize)
    : header + BigInt(8 + HeaderWord.TextStart * elf.wordSize);
  return new Relocations(elf).pointerIn(slot);
}
