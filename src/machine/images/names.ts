import type { SymbolTable, TableSymbol } from "../symbols/symbol-table.js";
import { emptyImage, type Image, type ImageFunction, type ImageSymbol } from "./image.js";

/** The half of an image that names code, for code whose bytes and names come from different files. */
export type Names = Pick<Image, "symbolAt" | "functionAt" | "symbolsNamed">;

const EMPTY = emptyImage();

export function namesOfTable(table: SymbolTable): Names {
  return {
    symbolAt: (offset) => table.at(offset),
    functionAt(offset) {
      const symbol = table.at(offset);
      return symbol && namedFunction(symbol, table);
    },
    symbolsNamed: (name) => table.named(name),
  };
}

/** One function that starts at offset 0. */
export function namesOfFunction(name: string, size: number): Names {
  const symbol = { name, start: 0, end: size };
  return {
    symbolAt: () => symbol,
    functionAt: () => ({ ...symbol, entry: 0, role: "plain", isPart: false }),
    symbolsNamed: (wanted) => (wanted === name ? [symbol] : []),
  };
}

/** The same names, counted from their offset `origin`. */
export function namesFrom(names: Names, origin: number): Names {
  const moved = ({ name, start, end }: ImageSymbol) => ({ name, start: start - origin, end: end - origin });
  return {
    symbolAt(offset) {
      const symbol = names.symbolAt(origin + offset);
      return symbol && moved(symbol);
    },
    functionAt(offset) {
      const found = names.functionAt(origin + offset);
      return found && { ...found, start: found.start - origin, end: found.end - origin, entry: found.entry - origin };
    },
    symbolsNamed: (name) => names.symbolsNamed(name).map(moved),
  };
}

export function imageOf(foundAt: string | undefined, names: Names | undefined, read = EMPTY.read): Image {
  const { symbolAt, functionAt, symbolsNamed } = names ?? EMPTY;
  const { problem, landingPadOf } = EMPTY;
  return { problem, foundAt, read, symbolAt, functionAt, landingPadOf, symbolsNamed };
}

const THUNK =
  /^(__x86_indirect_\w*thunk|__x86_return_|__llvm_(retpoline|external_retpoline|lvi_thunk)_|(srso|srso_alias|retbleed|zen|its|call_depth)_return_thunk$|srso_(alias_)?safe_ret$)/;
const COLD_SUFFIX = /\.cold(\.\d+)?$/;

/** What a symbol's name tells about its code. */
export function namedFunction(symbol: TableSymbol, table: SymbolTable): ImageFunction {
  const { start, end, rawName } = symbol;
  const isPart = COLD_SUFFIX.test(rawName);
  const parent = isPart ? table.resolve(rawName.replace(COLD_SUFFIX, ""), symbol) : symbol;
  const name = parent?.name ?? symbol.name.replace(COLD_SUFFIX, "");
  return { start, end, entry: parent?.start ?? start, name, role: THUNK.test(rawName) ? "thunk" : "plain", isPart };
}
