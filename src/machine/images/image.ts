import type { OffsetRange } from "../../../decoder/code/address-space.js";
import type { Binary } from "./binary.js";
import type { ImageProblem } from "./problem.js";

export interface ImageSymbol {
  readonly name: string;
  readonly start: number;
  readonly end: number;
}

type FunctionRole = "plain" | "plt" | "thunk";

/** A contiguous range of one function. */
export interface ImageFunction {
  readonly start: number;
  readonly end: number;
  /** Where the function that it belongs to starts. For a part whose parent is unknown, its own start. */
  readonly entry: number;
  /** For a part, the name of its parent. */
  readonly name: string | undefined;
  /** The other names that it answers to: aliases, the mangled name, and the indirect functions that may choose it. */
  readonly aliases?: readonly string[];
  readonly role: FunctionRole;
  /** Code split off from a function, such as a `.cold` part: a jump to it is no tail call. */
  readonly isPart: boolean;
}

/**
 * The code and the names of one mapped file. Every position is a file offset: address - mapping start + page offset.
 * The methods throw an ItraceError only if the file changes or fails while it is in use.
 */
export interface Image {
  readonly problem: ImageProblem | undefined;
  readonly foundAt: string | undefined;
  /** The ELF file that describes its code, if one does. */
  readonly binary?: Binary;
  /** Fills `into` as far as the file goes, and returns the count: 0 where there is no code. */
  read(into: Uint8Array, offset: number): number;
  /** The symbol to print: the one that perf prints if it prints any, but `name@plt` for every PLT entry. */
  symbolAt(offset: number): ImageSymbol | undefined;
  /** Offsets around one for which `symbolAt` gives the same, where that is easily told. */
  sameSymbolAround?(offset: number): OffsetRange | undefined;
  /** The function that holds an offset, also in code without symbols. */
  functionAt(offset: number): ImageFunction | undefined;
  /** As `sameSymbolAround`, for `functionAt`. */
  sameFunctionAround?(offset: number): OffsetRange | undefined;
  /** The ranges of all functions that have a name, ascending. Only an image with a `binary` lists them. */
  namedFunctions?(): ImageFunction[];
  /** Where an exception lands that passes through the call that returns to this offset. */
  landingPadOf(returnOffset: number): number | undefined;
  /** The symbols with this name, mangled or not, aliases included. */
  symbolsNamed(name: string): ImageSymbol[];
  /** The names of all symbols, as they are shown. */
  symbolNames(): Iterable<string>;
}

/** An image with neither code nor names: anonymous memory or, with a problem, a file that cannot be used. */
export function emptyImage(problem?: ImageProblem): Image {
  return {
    problem,
    foundAt: undefined,
    read: () => 0,
    symbolAt: () => undefined,
    functionAt: () => undefined,
    landingPadOf: () => undefined,
    symbolsNamed: () => [],
    symbolNames: () => [],
  };
}
