import { devNull } from "node:os";

export interface BenchJob {
  /** What Node runs in place of the command. */
  readonly script?: string;
  /** The arguments of itrace, besides the input. FUNCTION stands for the one that the user names. */
  readonly itrace: string;
  /** Those of perf. A job that perf lacks is set against the text from which a script would have to make it. */
  readonly perf: string;
  /** Whether it means something only for a program with debug information. */
  readonly needsLines?: boolean;
}

const READ_CALLS = "test/bench/read-calls.mjs";
const TEXT = "script --itrace=cr";
const exported = (format: string): BenchJob => ({ itrace: `export --format ${format} -o ${devNull}`, perf: TEXT });

/** Files go to /dev/null, since the time that a file system takes for a gigabyte varies sixfold. */
export const JOBS: Record<string, BenchJob> = {
  text: { itrace: "--itrace=cr", perf: TEXT },
  inject: { itrace: `--itrace=cr -o ${devNull}`, perf: `inject --itrace=cr -o ${devNull}` },
  decode: { itrace: "--itrace=e", perf: "script --itrace=e" },
  chains: { itrace: "--itrace=i10usg", perf: "script --itrace=i10usg" },
  profile: { itrace: "profile", perf: TEXT },
  folded: exported("folded"),
  perfetto: exported("perfetto"),
  parquet: exported("parquet"),
  json: { itrace: "--itrace=cr --json", perf: TEXT },
  graph: { itrace: "graph", perf: TEXT },
  explain: { itrace: "latency -T FUNCTION --explain", perf: TEXT },
  calls: { script: READ_CALLS, itrace: "calls", perf: TEXT },
  "call-batches": { script: READ_CALLS, itrace: "batches", perf: TEXT },
  "sample-lines": { itrace: "--itrace=i10us -F +srcline", perf: "script --itrace=i10us -F +srcline", needsLines: true },
  "branch-lines": { itrace: "--itrace=cr -F +srcline", perf: TEXT, needsLines: true },
  lcov: { ...exported("lcov"), needsLines: true },
  bolt: { ...exported("bolt"), needsLines: true },
};
