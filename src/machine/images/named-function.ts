import { withoutColdSuffix } from "../../../synth/filter/name-parts.js";
import { isMarker } from "../symbols/markers.js";
import type { SymbolTable, TableSymbol } from "../symbols/symbol-table.js";
import type { ImageFunction } from "./image.js";

const THUNK =
  /^(__x86_indirect_\w*thunk|__x86_return_|__llvm_(retpoline|external_retpoline|lvi_thunk)_|(srso|srso_alias|retbleed|zen|its|call_depth)_return_thunk$|srso_(alias_)?safe_ret$)/;
/** The kernel puts code into the padding before a function, which calls then enter and fall through. */
const PADDING_PREFIX = /^__(pfx|cfi)_/;
/** The parts of a C++ coroutine, as gcc and clang name them. Demangled, they all have the name of its ramp. */
const COROUTINE_PART = /^_Z.*\.(actor|resume|destroy|cleanup)$/;
/** As in `free@@GLIBC_2.2.5`. */
export const VERSION = /@.*/;

type Naming = Pick<ImageFunction, "name" | "aliases">;

/** What the names at a symbol's start tell about its code. */
export function namedFunction(symbol: TableSymbol, table: SymbolTable): ImageFunction {
  const { start, end } = symbol;
  const head = headOf(symbol, table);
  const parent = withoutColdSuffix(head.rawName);
  const isPart = parent !== head.rawName;
  const owner = isPart ? table.resolve(parent, head) : paddedBy(head, table);
  const whole = owner ? headOf(owner, table) : head;
  const { name, aliases } = isPart && !owner ? { name: withoutColdSuffix(head.name) } : namingOf(whole, table);
  const role = THUNK.test(whole.rawName) ? "thunk" : "plain";
  return { start, end, entry: whole.start, name, aliases, role, isPart };
}

/** Each name of some symbols: as it is shown, as the file has it, and without a version. */
export function spellingsOf(symbols: readonly TableSymbol[]): string[] {
  const names = symbols.flatMap(({ name, rawName }) => [name, rawName]);
  return [...new Set([...names, ...names.map((name) => name.replace(VERSION, ""))])];
}

/** The symbol that speaks for the function at a symbol's start. */
function headOf(symbol: TableSymbol, table: SymbolTable): TableSymbol {
  if (!symbol.hasAliases || (symbol.isSized && !symbol.isIndirect)) return symbol;
  const isOwn = (alias: TableSymbol): boolean => !alias.isIndirect && !isMarker(alias.rawName);
  return table.bestAt(symbol.start, (it) => it.isSized && isOwn(it)) ?? table.bestAt(symbol.start, isOwn) ?? symbol;
}

function paddedBy({ rawName, end }: TableSymbol, table: SymbolTable): TableSymbol | undefined {
  if (!PADDING_PREFIX.test(rawName)) return undefined;
  const padded = rawName.replace(PADDING_PREFIX, "");
  return table.aliasesAt(end).some((alias) => alias.rawName === padded) ? table.at(end) : undefined;
}

function namingOf(head: TableSymbol, table: SymbolTable): Naming {
  // The name of an indirect function belongs to the variants that its resolver chooses among.
  if (head.isIndirect) return { name: `${head.name.replace(VERSION, "")}.resolver` };
  const part = COROUTINE_PART.exec(head.rawName)?.[1];
  if (part) return { name: `${head.name} [${part === "actor" ? "resume" : part}]`, aliases: [head.rawName] };
  if (!head.hasAliases && !head.rawName.includes("@"))
    return { name: head.name, aliases: head.rawName === head.name ? undefined : [head.rawName] };
  const own = table.aliasesAt(head.start).filter((alias) => !alias.isIndirect && !isMarker(alias.rawName));
  const aliases = spellingsOf(own).filter((alias) => alias !== head.name);
  return { name: head.name, aliases: aliases.length > 0 ? aliases : undefined };
}
