import type { Command } from "commander";
import { escapeJson, escapeText } from "../../base/escape.js";
import { withSink } from "../../base/files/destination.js";
import {
  type BinaryInfo,
  describeRecording,
  type QueueInfo,
  type RecordingInfo,
  type TraceInfo,
} from "../../library/info.js";
import { addBinaryFlags, addInputFlags, type InputFlags, inputOf, reportDamage, STDOUT } from "../flags/input.js";

const EXAMPLES = `
Examples:
  itrace info perf.data                     mode, clock, queues, threads and binaries
  itrace info --symfs copy perf.data        whether the folder has every binary
  itrace info --json perf.data | jq .trace  the same for a program`;

export function defineInfoCommand(program: Command): void {
  addBinaryFlags(addInputFlags(program.command("info")))
    .description("say what a recording holds, and which of its binaries are at hand")
    .option("--json", "print JSON")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(file: string | undefined, flags: InputFlags & { json?: boolean }): Promise<void> {
  const { path, input, options } = inputOf(file, flags);
  const info = await describeRecording(input, options);
  const text = flags.json ? `${escapeJson(JSON.stringify(info, null, 2))}\n` : infoText(info);
  const paths = [...(path === "-" ? [] : [path]), ...info.binaries.flatMap(({ foundAt }) => foundAt ?? [])];
  await withSink(STDOUT, { inputs: [() => paths], signal: undefined }, async (sink) => sink.write(Buffer.from(text)));
  reportDamage(path, info.damage);
}

type Row = readonly [label: string, value: string | null | undefined];

const LABEL_WIDTH = 12;

/** What `itrace info` prints for a person. */
export function infoText(info: RecordingInfo): string {
  const { time, trace, threads } = info;
  const rows: Row[] = [
    ["file", info.file],
    ["command", info.command?.join(" ")],
    ["host", info.host],
    ["kernel", info.kernel],
    ["cpuid", info.cpuid],
    ["events", info.events.join(", ")],
    ["time", time ? `${time.start} to ${time.end}` : "not recorded"],
    ...(trace ? traceRows(trace) : []),
    ...info.losses.map(({ message }): Row => ["lost", message]),
    ...info.notices.map((notice): Row => ["note", notice]),
  ];
  const lines = [
    ...rows.flatMap(([label, value]) => (value ? [label.padEnd(LABEL_WIDTH) + value] : [])),
    ...section("queues", trace?.queues.map(queueLine) ?? []),
    ...section(
      "threads",
      threads.map(({ pid, tid, name }) => `${pid}/${tid}`.padEnd(16) + name),
    ),
    ...section("binaries", info.binaries.map(binaryLine)),
  ];
  return lines.map((line) => `${escapeText(line)}\n`).join("");
}

function traceRows({ mode, scope, levels, filter, clock, queues, hasBranches, returnCompression }: TraceInfo): Row[] {
  const terms = [mode, scope, levels.join(" and "), !hasBranches && "branch=0", !returnCompression && "noretcomp"];
  const timing = clock && [
    `TSC at ${(clock.tscHz / 1e6).toFixed(3)} MHz`,
    clock.mtcPeriod !== null && `mtc_period=${clock.mtcPeriod}`,
    clock.isCycleAccurate && "cyc",
  ];
  const total = (key: "bytes" | "gaps"): number => queues.reduce((sum, queue) => sum + queue[key], 0);
  return [
    ["mode", terms.filter(Boolean).join(", ")],
    ["filter", filter],
    ["clock", timing?.filter(Boolean).join(", ") ?? "none: the trace is decoded without times"],
    ["trace", sizeText(total("bytes"), total("gaps"))],
  ];
}

function section(title: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : ["", `${title} (${lines.length})`, ...lines.map((line) => `  ${line}`)];
}

function queueLine({ cpu, tid, bytes, gaps }: QueueInfo): string {
  return (cpu >= 0 ? `cpu ${cpu}` : `thread ${tid}`).padEnd(16) + sizeText(bytes, gaps);
}

function sizeText(bytes: number, gaps: number): string {
  return `${bytes} bytes, ${gaps} gap${gaps === 1 ? "" : "s"}`;
}

function binaryLine({ status, path, foundAt, message }: BinaryInfo): string {
  return status.padEnd(LABEL_WIDTH) + (message ?? (foundAt === path ? path : `${path} at ${foundAt}`));
}
