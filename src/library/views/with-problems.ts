import { describeProblem, type ImageProblem } from "../../machine/images/problem.js";
import type { Summary } from "../summary.js";

/** Adds what the calling thread has found wrong with binaries, as it read their lines after the run. */
export function withProblems(summary: Summary, problems: readonly ImageProblem[]): Summary {
  const found = problems
    .map((problem) => ({ path: problem.path, buildId: problem.buildId, message: describeProblem(problem) }))
    .filter(({ message }) => !summary.missing.some((known) => known.message === message));
  return { ...summary, missing: [...summary.missing, ...found] };
}
