import { ADDRESS_SPACE_ADVICE } from "../../base/wasm.js";
import { isVdso } from "./image-name.js";

/** What is wrong with an image. It is plain data, so that it can pass between threads. */
export interface ImageProblem {
  /** "no-code" is for a file that gives only some of the code that ran, and "cut" for a file of which the start is used. */
  readonly kind: "missing" | "mismatch" | "unreadable" | "no-code" | "cut" | "mangled";
  /** Set if it is only about debug information. */
  readonly costsLines?: boolean;
  readonly isKernel?: boolean;
  readonly path: string;
  readonly buildId?: string;
  /** For a mismatch: the id of the file that was found, if it has one. */
  readonly foundBuildId?: string;
  readonly foundPath?: string;
  /** Why the file is unreadable or lacks code or, for a cut, where. */
  readonly reason?: string;
}

/** One line that says what is wrong and how to supply the file. It holds the recorded path as it is, unescaped. */
export function describeProblem(problem: ImageProblem): string {
  const { path, buildId } = problem;
  if (problem.kind === "mangled" && problem.reason) return `the names in ${path} stay mangled: ${problem.reason}`;
  if (problem.kind === "mangled")
    return `the names in ${path} stay mangled, for lack of address space; ${ADDRESS_SPACE_ADVICE}`;
  if (problem.costsLines) return `some source lines of ${path} are missing: ${problem.reason}`;
  if (problem.kind === "no-code" && !problem.isKernel) return `${path} ${problem.reason}`;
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
  if (isVdso(path)) return `put a copy at DIR/${path} and pass --symfs DIR${buildId ? `, or ${viaCache}` : ""}`;
  return buildId ? viaCache : "record with build ids, so that it can be identified";
}
