import { ItraceError } from "../../base/errors.js";
import { textLines } from "../../base/text-lines.js";
import { Binding, SymbolKind, SymbolRows } from "./symbol-rows.js";
import { SymbolTable } from "./symbol-table.js";

/** The symbols of the kernel or of one module. Their positions count from `base`, which keeps them exact. */
export interface KernelSymbols {
  readonly base: bigint;
  readonly table: SymbolTable;
}

/** A run of addresses that belongs to one module or, if `module` is empty, to the kernel proper. */
export interface KallsymsRange {
  readonly module: string;
  readonly start: bigint;
  end: bigint;
}

export interface Kallsyms {
  /** Ascending. The parts of a module need not lie together. */
  readonly ranges: readonly KallsymsRange[];
  readonly kernel: KernelSymbols | undefined;
  /** By the name between the brackets, which is also how `bpf` and `__builtin__ftrace` appear. */
  readonly modules: ReadonlyMap<string, KernelSymbols>;
  /** The address of any symbol of the kernel proper, such as `_text`. */
  addressOf(name: string): bigint | undefined;
}

interface Line {
  readonly address: bigint;
  readonly type: string;
  readonly name: string;
  readonly module: string;
}

const LINE = /^\s*([0-9a-f]{1,16}) (\S) (\S+)(?:\s+\[(\S+)\])?\s*$/i;
const PAGE_MASK = 0xfffn;
const MAX_HOLE = 1n << 30n;

/** Parses /proc/kallsyms or System.map. Lines of another form are skipped; `fileName` is for messages. */
export function parseKallsyms(text: Uint8Array, fileName: string): Kallsyms {
  const linesByModule = groupLines(text);
  if (linesByModule.size === 0) throw new ItraceError("CORRUPT", `${fileName} has no lines in the format of kallsyms`);
  if ([...linesByModule.values()].every((lines) => lines.every((line) => line.address === 0n))) {
    throw new ItraceError("CORRUPT", `all addresses in ${fileName} are 0: copy it as root, or set kptr_restrict to 0`);
  }
  const kernelLines = linesByModule.get("") ?? [];
  const modules = new Map<string, KernelSymbols>();
  for (const [module, lines] of linesByModule) {
    const symbols = module === "" ? undefined : tableOf(lines);
    if (symbols) modules.set(module, symbols);
  }
  const kernel = tableOf(kernelLines);
  const isListed = ({ address, module }: Line): boolean => {
    const symbols = module === "" ? kernel : modules.get(module);
    return symbols !== undefined && address >= symbols.base;
  };
  return {
    ranges: rangesOf([...linesByModule.values()].flat().filter(isListed)),
    kernel,
    modules,
    addressOf: (name) => kernelLines.find((line) => line.name === name)?.address,
  };
}

/** A range's last symbol is taken to end with the page after its own, or where the next range starts. */
function rangesOf(lines: Line[]): KallsymsRange[] {
  const ranges: KallsymsRange[] = [];
  for (const { address, module } of lines.sort((a, b) =>
    a.address < b.address ? -1 : Number(a.address > b.address),
  )) {
    const last = ranges.at(-1);
    const end = ((address + PAGE_MASK) | PAGE_MASK) + 1n;
    if (last?.module === module && address - last.end < MAX_HOLE) last.end = end;
    else {
      if (last && last.end > address) last.end = address;
      ranges.push({ module, start: address, end });
    }
  }
  return ranges;
}

function groupLines(text: Uint8Array): Map<string, Line[]> {
  const groups = new Map<string, Line[]>();
  for (const line of textLines(text)) {
    const match = LINE.exec(line);
    if (!match) continue;
    const [, address, type, name, module = ""] = match;
    const group = groups.get(module) ?? [];
    groups.set(module, group);
    group.push({ address: BigInt(`0x${address}`), type, name, module });
  }
  return groups;
}

/** The table starts at the first code, which leaves out per-CPU variables: their "addresses" are small offsets. */
function tableOf(lines: readonly Line[]): KernelSymbols | undefined {
  const code = lines.filter((line) => /[tw]/i.test(line.type) && line.address > 0n);
  if (code.length === 0) return undefined;
  const base = code.reduce((lowest, line) => (line.address < lowest.address ? line : lowest)).address & ~PAGE_MASK;
  const rows = new SymbolRows(lines.length, (index) => lines[index].name);
  lines.forEach(({ address, type }, index) => {
    const start = Number(address - base);
    if (/[twdb]/i.test(type) && start >= 0 && Number.isSafeInteger(start))
      rows.add(start, 0, bindingOf(type), SymbolKind.Plain, index);
  });
  return { base, table: new SymbolTable([rows]) };
}

function bindingOf(type: string): Binding {
  if (type === "W") return Binding.Weak;
  return type === type.toUpperCase() ? Binding.Global : Binding.Local;
}
