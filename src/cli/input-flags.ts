// The flags that say what to read and where its binaries are.

import { type Command, InvalidArgumentError } from "commander";
import type { RawImage } from "../raw/options.js";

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

function number(text: string): number {
  if (text.trim() === "" || !Number.isFinite(Number(text))) throw new InvalidArgumentError("Expected a number.");
  return Number(text);
}

function ratio(text: string): [number, number] {
  const parts = text.split(/[/:]/);
  if (parts.length !== 2) throw new InvalidArgumentError("Expected two numbers, such as 188/2.");
  return [number(parts[0]), number(parts[1])];
}
