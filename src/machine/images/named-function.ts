import type { SymbolTable, TableSymbol } from "../symbols/symbol-table.js";
import type { ImageFunction } from "./image.js";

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
