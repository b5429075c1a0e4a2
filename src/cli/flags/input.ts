// The flags that say what to read and where its binaries are.

import { fstatSync } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import { ItraceError } from "../../base/errors.js";
import { refuseInputsAt } from "../../base/files/inputs.js";
import type { OpenOptions, RecordingInput } from "../../library/options.js";
import type { Recording } from "../../library/recording.js";
import type { RawImage, RawTraceOptions } from "../../raw/options.js";
import { ExitStatus, say } from "../report/messages.js";

const NUMBER = "0x[\\da-f]+|\\d+";
const PLACED_IMAGE = new RegExp(`^(.+)@(${NUMBER})(?:\\+(${NUMBER}))?$`, "is");

export function addInputFlags(command: Command): Command {
  return command
    .argument("[file]", "the recording (default: perf.data)")
    .option("-i, --input <file>", "the recording; - reads standard input")
    .option("--raw <file>", "read bare Intel PT packets instead of a perf.data");
}

export function addBinaryFlags(command: Command): Command {
  return command
    .option("--symfs <dir>", "look for binaries under this folder")
    .option("--buildid-dir <dir>", "a build-id cache to search before ~/.debug")
    .option("--kallsyms <file>", "the recorded kernel's symbols")
    .option("-k, --vmlinux <file>", "the recorded kernel's code and symbols")
    .option("--cpuid <id>", "the processor whose errata apply, such as GenuineIntel,6,94,3, or none")
    .option("--image <file[@address[+offset]]>", "with --raw: code that ran; may be repeated", addImage)
    .option(
      "--address-filter <filter>",
      "with --raw: as perf record --filter, such as 'filter 0x401000/0x100'",
      addFilter,
    )
    .option("--tsc-hz <n>", "with --raw: the TSC frequency, which gives the trace times", number)
    .option("--mtc-period <n>", "with --raw: the MTC period, from 0 to 15", number)
    .option("--tsc-ctc-ratio <n/d>", "with --raw: EBX/EAX of CPUID leaf 0x15", ratio)
    .option("--nominal-ratio <n>", "with --raw: the maximum non-turbo ratio, for CYC packets", number);
}

function addImage(text: string, earlier: RawImage[] = []): RawImage[] {
  const [, path, address, offset = "0"] = PLACED_IMAGE.exec(text) ?? [];
  if (path !== undefined) return [...earlier, { path, address: BigInt(address), offset: Number(offset) }];
  if (/@[\da-fx+]*$/i.test(text))
    throw new InvalidArgumentError("Expected FILE@ADDRESS[+OFFSET], with 0x before hexadecimal numbers.");
  return [...earlier, { path: text }];
}

function addFilter(text: string, earlier?: string): string {
  return earlier === undefined ? text : `${earlier},${text}`;
}

function number(text: string): number {
  if (text.trim() === "" || !Number.isFinite(Number(text))) throw new InvalidArgumentError("Expected a number.");
  return Number(text);
}

function ratio(text: string): [number, number] {
  const parts = text.split(/[/:]/);
  if (parts.length !== 2) throw new InvalidArgumentError("Expected two numbers, such as 188/2.");
  return [number(parts[0]), number(parts[1])];
}

export interface InputFlags extends Omit<RawTraceOptions, "images"> {
  input?: string;
  output?: string;
  raw?: string;
  image?: RawImage[];
  symfs?: string;
  buildidDir?: string;
  kallsyms?: string;
  vmlinux?: string;
  cpuid?: string;
  demangle?: boolean;
}

const STDIN = 0;
export const STDOUT = 1;
const MAX_DAMAGE_LINES = 10;

export function inputOf(
  file: string | undefined,
  flags: InputFlags,
): { path: string; input: RecordingInput; options: OpenOptions } {
  const [path = "perf.data", second] = [flags.input, flags.raw, file].filter((it) => it !== undefined);
  if (second !== undefined) throw new ItraceError("USAGE", `two recordings were given: '${path}' and '${second}'`);
  const { symfs, buildidDir: buildIdDir, demangle, kallsyms, vmlinux, cpuid } = flags;
  const options = { symfs, buildIdDir, demangle, kallsyms, vmlinux, cpuid, raw: rawOptionsOf(flags) };
  return { path, input: inputAt(path, flags), options };
}

/**
 * The library sees standard input only as a stream, so it cannot tell that the output would replace the file behind it.
 */
export function inputAt(path: string, flags: InputFlags): string | AsyncIterable<Uint8Array> {
  // A socket cannot be opened again by its name.
  const isStdin = path === "-" || (path === "/dev/stdin" && fstatSync(STDIN).isSocket());
  if (!isStdin) return path;
  if (fstatSync(STDIN).isFile()) refuseInputsAt(destinationOf(flags), [STDIN]);
  return process.stdin;
}

export function destinationOf({ output }: InputFlags): string | number {
  return output === undefined || output === "-" ? STDOUT : output;
}

export function reportDamage(path: string, damage: Recording["damage"]): void {
  for (const { offset, message } of damage.slice(0, MAX_DAMAGE_LINES))
    say(`${path} is damaged at offset ${offset}: ${message}`);
  if (damage.length > MAX_DAMAGE_LINES) say(`${path} is damaged in ${damage.length - MAX_DAMAGE_LINES} more places`);
  if (damage.length > 0) process.exitCode = ExitStatus.Damaged;
}

function rawOptionsOf({ raw, image, addressFilter, tscHz, mtcPeriod, tscCtcRatio, nominalRatio }: InputFlags) {
  const options: RawTraceOptions = { images: image, addressFilter, tscHz, mtcPeriod, tscCtcRatio, nominalRatio };
  if (raw !== undefined) return options;
  if (Object.values(options).every((value) => value === undefined)) return undefined;
  throw new ItraceError(
    "USAGE",
    "--image, --address-filter and the clock's parameters are for --raw: a perf.data has its own",
  );
}
