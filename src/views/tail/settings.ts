import { ItraceError } from "../../base/errors.js";

export const STEP_KINDS = ["calls", "lines", "instructions"] as const;
export type StepKind = (typeof STEP_KINDS)[number];

export interface TailSettings {
  /** What to list of each thread. The default is calls and lines. */
  readonly last?: readonly StepKind[];
  /** How many of each. The default is 10. */
  readonly count?: number;
  /** False gives only the innermost frames, and so spares the one pass over the whole trace. */
  readonly stack?: boolean;
}

const MAX_COUNT = 100_000;

export function tailSettingsOf({
  last = ["calls", "lines"],
  count = 10,
  stack = true,
}: TailSettings): Required<TailSettings> {
  if (!(Number.isInteger(count) && count >= 1 && count <= MAX_COUNT))
    throw new ItraceError("USAGE", `bad count ${count}: expected a whole number from 1 to ${MAX_COUNT}`);
  if (!Array.isArray(last) || last.some((kind) => !STEP_KINDS.includes(kind)))
    throw new ItraceError("USAGE", `cannot list the last '${last}': expected some of ${STEP_KINDS.join(", ")}`);
  return { last, count, stack };
}
