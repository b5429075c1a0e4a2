import { type Command, InvalidArgumentError, Option } from "commander";
import { ItraceError } from "../../base/errors.js";
import type { Recording } from "../../library/recording.js";
import { DIFF_FORMATS, type Diff, type DiffFormat, printDiff } from "../../library/views/diff.js";
import { DIFF_ORDERS, type DiffOrder } from "../../views/diff/comparison.js";
import { percentText } from "../../views/diff/diff-text.js";
import { destinationOf } from "../flags/input.js";
import { count, repeated } from "../flags/values.js";
import { ExitStatus, say } from "../report/messages.js";
import { type RecordingFlags, sentencesOf, withOpenRecording, withProgress } from "../run.js";

const EXAMPLES = `
Examples:
  itrace diff old.data new.data                             the functions that changed, inlined ones included
  itrace diff old.data new.data -G handle                   the same for each call of handle
  itrace diff old.data new.data -G handle -o changes.svg    a differential flame graph
  itrace diff old.data new.data -G handle --fail-above 2    status 4 if a call takes over 2% more instructions
  itrace diff old.data new.data --symfs-before old --symfs-after new`;

interface DiffFlags extends RecordingFlags {
  symfsBefore?: string;
  symfsAfter?: string;
  graphFuncs?: string[];
  sort?: DiffOrder;
  format?: DiffFormat;
  json?: boolean;
  failAbove?: number;
}

export function defineDiffCommand(program: Command): void {
  program
    .command("diff")
    .description("show what changed between two recordings, by function")
    .argument("<before>", "the earlier recording")
    .argument("<after>", "the later recording")
    .option(
      "-G, --graph-funcs <function>",
      "compare each call of this function: a name or a glob; may be repeated",
      repeated,
    )
    .addOption(
      new Option("-s, --sort <column>", "the largest change in this comes first (default: instructions)").choices(
        DIFF_ORDERS,
      ),
    )
    .option("--fail-above <percent>", "exit with 4 if the instructions grew by more than this", percent)
    .option("-o, --output <file>", "write to this file instead of standard output; FILE.svg is a flame graph")
    .addOption(new Option("--format <format>", "by default text, or svg for FILE.svg").choices(DIFF_FORMATS))
    .addOption(new Option("--json", "print JSON, with times in nanoseconds").conflicts("format"))
    .option("--symfs <dir>", "look for the binaries of both under this folder")
    .option("--symfs-before <dir>", "the same for the earlier recording alone")
    .option("--symfs-after <dir>", "the same for the later recording alone")
    .option("--buildid-dir <dir>", "a build-id cache to search before ~/.debug")
    .option("--kallsyms <file>", "the recorded kernel's symbols")
    .option("-k, --vmlinux <file>", "the recorded kernel's code and symbols")
    .option("--no-demangle", "keep C++ and Rust names as they are")
    .option("--time <range>", "only this part of each, in percentages such as 50%-100%")
    .option("-j, --jobs <n>", "decode on this many threads (default: all cores)", count)
    .option("-q, --quiet", "show no progress and no summary")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

function percent(text: string): number {
  if (!/^-?(\d+\.?\d*|\.\d+)%?$/.test(text)) throw new InvalidArgumentError("Expected a percentage, such as 2.5.");
  return Number.parseFloat(text);
}

async function run(beforePath: string, afterPath: string, flags: DiffFlags): Promise<void> {
  if (beforePath === "-" && afterPath === "-")
    throw new ItraceError("USAGE", "only one recording can be standard input");
  const diff = await withOpenRecording(beforePath, { ...flags, symfs: flags.symfsBefore ?? flags.symfs }, (before) =>
    withOpenRecording(afterPath, { ...flags, symfs: flags.symfsAfter ?? flags.symfs }, (after) =>
      write(before, after, flags),
    ),
  );
  const { summaries, notices, total } = diff;
  const sentences = [
    ...sentencesOf(summaries.before).map((sentence) => `${beforePath}: ${sentence}`),
    ...sentencesOf(summaries.after).map((sentence) => `${afterPath}: ${sentence}`),
  ];
  if (!flags.quiet) for (const sentence of [...sentences, ...notices]) say(sentence);
  const { before, after, change } = total;
  if (flags.failAbove === undefined || 100 * change.instructions <= flags.failAbove * before.instructions) return;
  say(
    `the instructions changed by ${percentText(before.instructions, after.instructions)}, which is above ${flags.failAbove}%`,
  );
  process.exitCode = ExitStatus.Regressed;
}

function write(before: Recording, after: Recording, flags: DiffFlags): Promise<Diff> {
  const { graphFuncs: roots, sort, time, jobs } = flags;
  const format = flags.json ? "json" : flags.format;
  return withProgress(flags, (onProgress) =>
    printDiff(before, after, destinationOf(flags), { roots, sort, format, time, jobs, onProgress }),
  );
}
