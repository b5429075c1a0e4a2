import type { SymbolTable } from "../symbols/symbol-table.js";
import { emptyImage, type Image, type ImageSymbol } from "./image.js";
import { namedFunction } from "./named-function.js";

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
