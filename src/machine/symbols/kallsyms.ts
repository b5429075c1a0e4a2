import { ItraceError } from "../../base/errors.js";
import { decodeText } from "../../base/text-lines.js";
import { asBuffer } from "../../perf-data/layout.js";
import { SharedTables } from "../shared-tables.js";
import { NameIndex } from "./name-index.js";
import { columnsOf } from "./symbol-columns.js";
import { Binding, SymbolKind, SymbolRows } from "./symbol-rows.js";
import { endOfLastSymbol, PAGE_SIZE, SymbolTable } from "./symbol-table.js";

/** The symbols of the kernel or of one module. Their positions count from `base`, which keeps them exact. */
export interface KernelSymbols {
  readonly base: bigint;
  readonly table: SymbolTable;
}

/** A run of addresses that belongs to one module or, if `module` is empty, to the kernel proper. */
export interface KallsymsRange {
  readonly module: string;
  readonly start: bigint;
  readonly end: bigint;
}

export interface Kallsyms {
  /** Ascending. The parts of a module need not lie together. */
  readonly ranges: readonly KallsymsRange[];
  /** By the name between the brackets, which is also how `bpf` appears, or by "" for the kernel proper. */
  symbolsOf(module: string): KernelSymbols | undefined;
  /** The address of any symbol of the kernel proper, such as `_text`. */
  addressOf(name: string): bigint | undefined;
}

/** A row for each line. An address is signed here, which makes those at either end of the address space exact. */
interface Lines {
  readonly addresses: Float64Array;
  /** The letter that follows the address. */
  readonly types: Uint8Array;
  readonly nameKeys: Uint32Array;
  readonly names: Uint8Array;
  /** An index into `modules`, which starts with the kernel proper. */
  readonly owners: Uint32Array;
  readonly modules: readonly string[];
}

interface Layout {
  /** For each of `modules`, the page of its first code, or null if it has none. */
  readonly bases: readonly (number | null)[];
  readonly ranges: readonly { readonly owner: number; readonly start: number; end: number }[];
}

const LINE = /^([ \t]*([0-9a-f]{1,16}) (\S) )(\S+)(?:[ \t]+\[(\S+)\])?[ \t]*$/gim;
const MAX_HOLE = 2 ** 30;
const CODE_TYPES = new Set(Buffer.from("tTwW"));
const LISTED_TYPES = new Set(Buffer.from("tTwWdDbB"));

/** Parses /proc/kallsyms or System.map. Lines of another form are skipped. */
export function parseKallsyms(text: Uint8Array, fileName: string, shared = new SharedTables()): Kallsyms {
  const list = shared.table(`kallsyms ${fileName}`, () => {
    const lines = readLines(text, fileName);
    return { ...lines, ...layoutOf(lines) };
  });
  const known = new Map<string, KernelSymbols>();
  let index: NameIndex | undefined;
  return {
    ranges: list.ranges
      .map(({ owner, start, end }) => ({
        module: list.modules[owner],
        start: unsigned(start),
        end: unsigned(end - 1) + 1n,
      }))
      .sort((a, b) => Number(a.start - b.start)),
    symbolsOf(module) {
      const owner = list.modules.indexOf(module);
      const base = list.bases[owner] ?? undefined;
      if (base !== undefined && !known.has(module)) {
        const columns = shared.table(`kallsyms ${fileName} [${module}]`, () => columnsOf([rowsOf(list, owner, base)]));
        known.set(module, { base: unsigned(base), table: new SymbolTable(columns) });
      }
      return known.get(module);
    },
    addressOf(name) {
      index ??= new NameIndex(asBuffer(list.names), list.nameKeys);
      const row = index.rowsNamed(name).find((it) => list.owners[it] === 0);
      return row === undefined ? undefined : unsigned(list.addresses[row]);
    },
  };
}

function readLines(text: Uint8Array, fileName: string): Lines {
  // The text itself serves as the table of names, with a NUL written after each.
  const names = Buffer.from(`${decodeText(text)}\n`);
  const [addresses, types, nameKeys, owners]: number[][] = [[], [], [], []];
  const modules = new Map([["", 0]]);
  for (const match of names.toString("latin1").matchAll(LINE)) {
    const [, head, digits, type, name, module = ""] = match;
    const high = digits.length > 8 ? Number.parseInt(digits.slice(0, -8), 16) | 0 : 0;
    const address = high * 2 ** 32 + Number.parseInt(digits.slice(-8), 16);
    if (!Number.isSafeInteger(address)) continue;
    const key = match.index + head.length;
    names[key + name.length] = 0;
    if (!modules.has(module)) modules.set(module, modules.size);
    addresses.push(address);
    types.push(type.charCodeAt(0));
    nameKeys.push(key);
    owners.push(modules.get(module) ?? 0);
  }
  if (addresses.length === 0) throw new ItraceError("CORRUPT", `${fileName} has no lines in the format of kallsyms`);
  if (addresses.every((address) => address === 0))
    throw new ItraceError("CORRUPT", `all addresses in ${fileName} are 0: copy it as root, or set kptr_restrict to 0`);
  return {
    addresses: new Float64Array(addresses),
    types: new Uint8Array(types),
    nameKeys: new Uint32Array(nameKeys),
    names,
    owners: new Uint32Array(owners),
    modules: [...modules.keys()],
  };
}

/** A range ends with its last symbol, or where the next range starts. */
function layoutOf(lines: Lines): Layout {
  const { addresses, types, owners, modules } = lines;
  const bases = modules.map((): number | null => null);
  addresses.forEach((address, row) => {
    const page = Math.floor(address / PAGE_SIZE) * PAGE_SIZE;
    if (CODE_TYPES.has(types[row]) && address !== 0) bases[owners[row]] = Math.min(bases[owners[row]] ?? page, page);
  });
  const ranges: Layout["ranges"][number][] = [];
  const rows = Array.from(addresses.keys()).filter((row) => isFrom(bases[owners[row]], addresses[row]));
  for (const row of rows.sort((a, b) => addresses[a] - addresses[b])) {
    const start = addresses[row];
    const end = endOfLastSymbol(start);
    const last = ranges.at(-1);
    if (last?.owner === owners[row] && start - last.end < MAX_HOLE) last.end = end;
    else {
      if (last && last.end > start) last.end = start;
      ranges.push({ owner: owners[row], start, end });
    }
  }
  return { bases, ranges };
}

/** Starting at the first code leaves out per-CPU variables: their "addresses" are small offsets. */
function isFrom(base: number | null, address: number): boolean {
  // From a base in the upper half, which is negative, the addresses end at 0.
  return base !== null && address >= base && (base >= 0 || address < 0);
}

function rowsOf({ addresses, types, nameKeys, names, owners }: Lines, owner: number, base: number): SymbolRows {
  const [first, last] = [owners.indexOf(owner), owners.lastIndexOf(owner)];
  const rows = new SymbolRows(last + 1 - first, names);
  for (let row = first; row <= last; row++) {
    if (owners[row] === owner && LISTED_TYPES.has(types[row]) && isFrom(base, addresses[row]))
      rows.add(addresses[row] - base, 0, bindingOf(String.fromCharCode(types[row])), SymbolKind.Plain, nameKeys[row]);
  }
  return rows;
}

function bindingOf(type: string): Binding {
  if (type === "W") return Binding.Weak;
  return type < "a" ? Binding.Global : Binding.Local;
}

function unsigned(address: number): bigint {
  return BigInt.asUintN(64, BigInt(address));
}
