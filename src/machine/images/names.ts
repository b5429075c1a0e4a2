import type { OffsetRange } from "../../../decoder/code/address-space.js";
import type { SymbolTable } from "../symbols/symbol-table.js";
import { emptyImage, type Image, type ImageSymbol } from "./image.js";
import { namedFunction } from "./named-function.js";

/** The half of an image that names code, for code whose bytes and names come from different files. */
export type Names = Pick<
  Image,
  "symbolAt" | "functionAt" | "symbolsNamed" | "symbolNames" | "sameSymbolAround" | "sameFunctionAround"
>;

const EMPTY = emptyImage();

export function namesOfTable(table: SymbolTable): Names {
  return {
    symbolAt: (offset) => table.at(offset),
    functionAt(offset) {
      const symbol = table.at(offset);
      return symbol && namedFunction(symbol, table);
    },
    sameSymbolAround: (offset) => table.sameAround(offset),
    sameFunctionAround: (offset) => table.sameAround(offset),
    symbolsNamed: (name) => table.named(name),
    symbolNames: () => table.shownNames(),
  };
}

/** One function that starts at offset 0. */
export function namesOfFunction(name: string, size: number): Names {
  const symbol = { name, start: 0, end: size };
  return {
    symbolAt: () => symbol,
    functionAt: () => ({ ...symbol, entry: 0, role: "plain", isPart: false }),
    symbolsNamed: (wanted) => (wanted === name ? [symbol] : []),
    symbolNames: () => [name],
    sameSymbolAround: () => ({ from: 0, to: size }),
    sameFunctionAround: () => ({ from: 0, to: size }),
  };
}

/** The same names, counted from their offset `origin`. */
export function namesFrom(names: Names, origin: number): Names {
  const moved = ({ name, start, end }: ImageSymbol) => ({ name, start: start - origin, end: end - origin });
  const movedRange = (range: OffsetRange | undefined) => range && { from: range.from - origin, to: range.to - origin };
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
    symbolNames: () => names.symbolNames(),
    sameSymbolAround: (offset) => movedRange(names.sameSymbolAround?.(origin + offset)),
    sameFunctionAround: (offset) => movedRange(names.sameFunctionAround?.(origin + offset)),
  };
}

export function imageOf(foundAt: string | undefined, names: Names | undefined, read = EMPTY.read): Image {
  return { ...EMPTY, ...names, foundAt, read };
}
