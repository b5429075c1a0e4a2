import type { OffsetRange } from "../../../decoder/code/address-space.js";

/** A place in a source file. Line 0 stands for code that belongs to no line, and column 0 for the whole line. */
export interface SourceLine {
  /** The whole path, as the compiler saw it. It is empty where the debug information names no file. */
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** Tells apart the blocks of one line. */
  readonly discriminator: number;
}

/** A function as it was written. Within one unit, all its copies, inlined or not, give the same object. */
export interface SourceFunction {
  /** As a symbol is shown: demangled, and without parameters. */
  readonly name: string;
  /** The mangled name or, where there is none, the plain one. */
  readonly linkageName: string;
  /** The other names that it answers to in `-T` and `-G`. */
  readonly aliases: readonly string[];
  /** Where it is declared. For a lambda gcc does not say, and these are empty and 0. */
  readonly file: string;
  readonly line: number;
}

/** The line of a function that runs or, for all frames but the innermost, the line of its inlined call. */
export interface SourceFrame extends SourceLine {
  /** Undefined for code that has lines but no function, as assembly does. */
  readonly function: SourceFunction | undefined;
}

/** Offsets that all have the same frames. */
export interface SourcePlace extends OffsetRange {
  /** Innermost first, ending with the real function. Empty for code without debug information. */
  readonly frames: readonly SourceFrame[];
}

/** A row of a line table: some code, and its line in the innermost function. */
export interface LineRow extends SourceLine, OffsetRange {
  /** Whether a debugger would stop at its start. */
  readonly isStatement: boolean;
}

/** One copy of a function's code. */
export interface FunctionCopy {
  readonly function: SourceFunction;
  readonly entry: number;
  readonly ranges: readonly OffsetRange[];
  /** Empty for a real function. For an inlined copy, the calls that lead to it, innermost first. */
  readonly callers: readonly SourceFrame[];
}

/** What one run of the compiler described. Code that the linker discarded is left out. */
export interface SourceUnit {
  /** Ascending. A row is empty where the next one has the same address: a statement that left no code of its own. */
  rows(): LineRow[];
  functions(): FunctionCopy[];
  /** The inlined copies of the functions that pass a test. */
  inlinedCopies(isWanted: (candidate: SourceFunction) => boolean): FunctionCopy[];
}

/**
 * The source lines and inlined functions of an image. Every position is an offset in the image. A unit is read when it
 * is first asked about. Damage is reported as a problem of the image, and gives empty answers.
 */
export interface DebugInfo {
  /** The line of the innermost frame. It reads only a line table, and so costs far less than `placeAt`. */
  lineAt(offset: number): LineRow | undefined;
  placeAt(offset: number): SourcePlace;
  /** The same unit gives the same object. */
  unitAt(offset: number): SourceUnit | undefined;
  units(): SourceUnit[];
}
