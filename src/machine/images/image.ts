import type { OffsetRange } from "../../../decoder/code/address-space.js";

import { ADDRESS_SPACE_ADVICE } from "../../base/wasm.js";
import type { Binary } from "./binary.js";

/** A mapped file as the recording names it. */
export interface ImageName {
  /** A path, or a name such as `[vdso]` or `//anon`. */
  readonly path: string;
  /** In hex. */
  readonly buildId?: string;
}

/** What is wrong with an image. It is plain data, so that it can pass between threads. */
export interface ImageProblem {
  /** "no-code" is for a part of the kernel that has names alone, and "cut" for a file of which the start is used. */
  readonly kind: "missing" | "mismatch" | "unreadable" | "no-code" | "cut" | "mangled";
  readonly isKernel?: boolean;
  readonly path: string;
  readonly buildId?: string;
  /** For a mismatch: the id of the file that was found, if it has one. */
  readonly foundBuildId?: string;
  readonly foundPath?: string;
  /** Why the file is unreadable or, for a cut, where. */
  readonly reason?: string;
}

export interface ImageSymbol {
  readonly name: string;
  readonly start: number;
  readonly end: number;
}

export type FunctionRole = "plain" | "plt" | "thunk";

/** A contiguous range of one function. */
export interface ImageFunction {
  readonly start: number;
  readonly end: number;
  /** Where the function that it belongs to starts. For a part whose parent is unknown, its own start. */
  readonly entry: number;
  /** For a part, the name of its parent. */
  readonly name: string | undefined;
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
  /** The symbol to print: the one that perf prints if it prints any, even `_init` for a PLT entry. */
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
  };
}

/** One line that says what is wrong and how to supply the file. It holds the recorded path as it is, unescaped. */
export function describeProblem(problem: ImageProblem): string {
  const { path, buildId } = problem;
  if (problem.kind === "mangled")
    return `the names in ${path} stay mangled, for lack of address space; ${ADDRESS_SPACE_ADVICE}`;
  if (problem.kind === "cut") return `${path} is damaged at ${problem.reason}; what precedes that is used`;
  return `${path}${buildId ? ` (build id ${buildId})` : ""} ${describeFault(problem)}; ${describeRemedy(problem)}`;
}

function describeFault({ kind, path, foundPath, foundBuildId, reason }: ImageProblem): string {
  const file = foundPath === undefined || foundPath === path ? "the file at that path" : foundPath;
  if (kind === "missing") return "was not found";
  if (kind === "no-code") return `has names in ${file}, but not all the code that ran`;
  if (kind === "unreadable") return `was not used: ${file} cannot be read (${reason})`;
  return `was not used: ${file} has ${foundBuildId ? `build id ${foundBuildId}` : "no build id"}`;
}

function describeRemedy({ kind, path, buildId, isKernel }: ImageProblem): string {
  if (kind === "no-code") return "record with perf record --kcore";
  if (isKernel) return "record with perf record --kcore, or pass the recorded kernel's --kallsyms or --vmlinux";
  const viaSymfs = `put the recorded file at DIR${path} and pass --symfs DIR`;
  const viaCache = "pass --buildid-dir with the recording machine's ~/.debug (perf archive packs it)";
  if (path.startsWith("/")) return buildId ? `${viaSymfs}, or ${viaCache}` : viaSymfs;
  return buildId ? viaCache : "record with build ids, so that it can be identified";
}
