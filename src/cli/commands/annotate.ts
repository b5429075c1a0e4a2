import type { Command } from "commander";
import { printAnnotation } from "../../library/views/counts.js";
import { addRecordingFlags } from "../flags/recording.js";
import { repeated } from "../flags/values.js";
import { type RecordingFlags, withRecording } from "../run.js";

const EXAMPLES = `
  itrace annotate -T parse perf.data      how often each line and instruction of parse ran
  itrace annotate -T 'hash_*' --json      the same for several functions, for a program to read`;

interface AnnotateFlags extends RecordingFlags {
  traceFuncs: string[];
  fullSourcePath?: boolean;
  json?: boolean;
}

export function defineAnnotateCommand(program: Command): void {
  addRecordingFlags(program.command("annotate").description("show a function's source and code, with exact counts"))
    .requiredOption("-T, --trace-funcs <function>", "the function to show: a name or a glob; may be repeated", repeated)
    .option("-o, --output <file>", "write to this file instead of standard output")
    .option("--full-source-path", "give source files by their whole paths")
    .option("--json", "print JSON")
    .addHelpText("after", `\nExamples:${EXAMPLES}`)
    .action(annotate);
}

function annotate(file: string | undefined, flags: AnnotateFlags): Promise<void> {
  const { traceFuncs: functions, fullSourcePath, json } = flags;
  return withRecording(file, flags, (recording, destination, run) =>
    printAnnotation(recording, destination, { ...run, functions, fullSourcePath, json }),
  );
}
