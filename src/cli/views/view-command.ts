import type { Command } from "commander";
import { ItraceError } from "../../base/errors.js";
import type { Destination } from "../../base/files/destination.js";
import type { Recording } from "../../library/recording.js";
import { type CallInput, isRecording, type ViewOptions, type ViewSummary } from "../../library/views/open-view.js";
import { count, repeated } from "../flags/values.js";
import type { RecordingFlags } from "../run.js";

/** The flags that all views have. */
export interface ViewFlags extends RecordingFlags {
  ftrace?: boolean;
  graphFuncs?: string[];
  traceFuncs?: string[];
  depth?: number;
  minDuration?: string;
}

/** One view, as the command offers it. */
export interface ViewCommand<Flags extends ViewFlags = ViewFlags> {
  readonly name: string;
  readonly description: string;
  readonly examples: string;
  /** The flags that it has under `itrace ftrace` too. */
  addFlags?(command: Command): void;
  /** Those that it has only as a command of its own. */
  addOwnFlags?(command: Command): void;
  /** Reports wrong usage before a large file is read. */
  check?(flags: Flags): void;
  write(input: CallInput, destination: Destination, options: ViewOptions, flags: Flags): Promise<ViewSummary>;
}

/** Exact counts know no calls, so `what` is asked for cannot be combined with a choice of them. */
export function refuseScopeFlags({ graphFuncs, depth, minDuration }: ViewFlags, what: string): void {
  if ((graphFuncs ?? depth ?? minDuration) === undefined) return;
  throw new ItraceError("USAGE", `${what} counts all code, without -G, --depth or --thresh: use --time or --tid`);
}

export function requireRecording(input: CallInput, what: string): Recording {
  if (isRecording(input)) return input;
  throw new ItraceError("USAGE", `${what} needs a recording with Intel PT, not the text of a kernel tracer`);
}

export function addScopeFlags(command: Command): Command {
  return command
    .option("-o, --output <file>", "write to this file instead of standard output")
    .option(
      "-G, --graph-funcs <function>",
      "only this function and its callees: a name or a glob; may be repeated",
      repeated,
    )
    .option("--depth <n>", "only this many levels of calls", count)
    .option(
      "--thresh, --min-duration <time>",
      "only calls this long or longer, such as 500ns or 2ms; the unit is us if left out",
    );
}
