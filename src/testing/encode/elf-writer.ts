import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Code } from "./assembler.js";
import { ByteWriter, type Integer } from "./byte-writer.js";

export interface ElfOptions {
  /** Hexadecimal; by default a hash of the code. An empty one leaves the note out. */
  buildId?: string;
  /** Makes a shared object that is linked at a low address, so that a reader must apply the load bias. */
  shared?: boolean;
}

/** A file, and how a process maps its code. */
export interface Image {
  path: string;
  file: Uint8Array;
  buildId: string;
  start: bigint;
  size: number;
  offset: number;
}

interface Section {
  name: string;
  type: number;
  data: Uint8Array;
  offset: number;
  flags?: number;
  address?: bigint;
  link?: number;
  info?: number;
  entrySize?: number;
}

const PAGE = 0x1000;
const NOTE_OFFSET = 0x200;
const [PROGBITS, SYMTAB, STRTAB, NOTE] = [1, 2, 3, 7];
const [TEXT_INDEX, STRTAB_INDEX] = [1, 3];
const SIZES = {
  32: { word: 4, header: 52, segment: 32, section: 40, symbol: 16 },
  64: { word: 8, header: 64, segment: 56, section: 64, symbol: 24 },
};

function symbolTable(code: Code, bias: bigint) {
  const GLOBAL_FUNCTION = 0x12;
  const names = new ByteWriter().u8(0);
  const symbols = new ByteWriter().fill(SIZES[code.bits].symbol);
  for (const { name, address, size } of code.functions) {
    symbols.u32(names.length);
    if (code.bits === 32) symbols.u32(address - bias, size);
    symbols.u8(GLOBAL_FUNCTION, 0).u16(TEXT_INDEX);
    if (code.bits === 64) symbols.u64(address - bias, size);
    names.text(name);
  }
  return { symbols: symbols.bytes, names: names.bytes };
}

function buildIdNote(buildId: string) {
  const id = Buffer.from(buildId, "hex");
  return new ByteWriter().u32(4, id.length, 3).text("GNU").raw(id).align(4).bytes;
}

function layOut(code: Code, bias: bigint, buildId: string) {
  const { symbols, names } = symbolTable(code, bias);
  const sectionNames = [".text", ".symtab", ".strtab", ".shstrtab", ".note.gnu.build-id"];
  const nameTable = Buffer.from(`\0${sectionNames.join("\0")}\0`);
  let end = PAGE + Number(code.base % BigInt(PAGE));
  const place = (data: Uint8Array) => {
    const offset = end;
    end = Math.ceil((end + data.length) / 8) * 8;
    return { data, offset };
  };
  const sections: Section[] = [
    { type: PROGBITS, ...place(code.bytes), flags: 6, address: code.base - bias },
    { type: SYMTAB, ...place(symbols), link: STRTAB_INDEX, info: 1, entrySize: SIZES[code.bits].symbol },
    { type: STRTAB, ...place(names) },
    { type: STRTAB, ...place(nameTable) },
    ...(buildId ? [{ type: NOTE, data: buildIdNote(buildId), offset: NOTE_OFFSET }] : []),
  ].map((section, i) => ({ ...section, name: sectionNames[i] }));
  return { sections, nameTable, end };
}

function elfFile(code: Code, bias: bigint, buildId: string, shared: boolean) {
  const { sections, nameTable, end } = layOut(code, bias, buildId);
  const sizes = SIZES[code.bits];
  const is64 = code.bits === 64;
  const out = new ByteWriter();
  const words = (...values: Integer[]) => (is64 ? out.u64(...values) : out.u32(...values));
  const segments = sections.filter(({ type }) => type === PROGBITS || type === NOTE);

  out.raw(Buffer.from("\x7fELF")).raw([is64 ? 2 : 1, 1, 1]);
  out.align(16).u16(shared ? 3 : 2, is64 ? 62 : 3);
  out.u32(1);
  words(code.base - bias, sizes.header, end).u32(0);
  out.u16(sizes.header, sizes.segment, segments.length, sizes.section, sections.length + 1, STRTAB_INDEX + 1);
  for (const { type, offset, address = 0, data } of segments) {
    const [segmentType, access, alignment] = type === NOTE ? [4, 4, 4] : [1, 5, PAGE];
    out.u32(segmentType);
    if (is64) out.u32(access);
    words(offset, address, address, data.length, data.length);
    if (!is64) out.u32(access);
    words(alignment);
  }
  for (const { offset, data } of sections.toSorted((a, b) => a.offset - b.offset)) {
    out.fill(offset - out.length).raw(data);
  }
  out.fill(end - out.length + sizes.section);
  for (const { name, type, flags = 0, address = 0, offset, data, link = 0, info = 0, entrySize = 0 } of sections) {
    out.u32(nameTable.indexOf(`${name}\0`), type);
    words(flags, address, offset, data.length).u32(link, info);
    words(type === NOTE ? 4 : 1, entrySize);
  }
  return out.bytes;
}

/** Wraps code in an ELF file with program headers, a build id and a `.symtab` of its functions. */
export function elfImage(path: string, code: Code, options: ElfOptions = {}): Image {
  const { buildId = createHash("sha1").update(code.bytes).digest("hex"), shared = false } = options;
  const start = code.base - (code.base % BigInt(PAGE));
  const file = elfFile(code, shared ? start - BigInt(PAGE) : 0n, buildId, shared);
  return { path, file, buildId, start, size: Math.ceil(Number(code.end - start) / PAGE) * PAGE, offset: PAGE };
}

/** Puts an image at its recorded path under `symfs`, and returns where that is. */
export function installImage(symfs: string, image: Image) {
  const path = join(symfs, image.path);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, image.file);
  return path;
}
