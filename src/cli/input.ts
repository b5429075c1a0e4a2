// What the flags of input-flags.ts mean.

import { createReadStream, fstatSync } from "node:fs";
import { ItraceError } from "../errors.js";
import type { OpenOptions, RecordingInput } from "../library/open-options.js";
import type { Recording } from "../library/recording.js";
import { refuseInputsAt } from "../output/inputs.js";
import type { RawImage, RawTraceOptions } from "../raw/options.js";
import { ExitStatus, say } from "./messages.js";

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

/** The library sees standard input only as a stream, so it cannot tell that the output would replace the file behind it. */
export function inputAt(path: string, flags: InputFlags): RecordingInput {
  if (path !== "-") return path;
  if (fstatSync(STDIN).isFile()) refuseInputsAt(destinationOf(flags), [STDIN]);
  return createReadStream("", { fd: STDIN });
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

function rawOptionsOf({ raw, image, tscHz, mtcPeriod, tscCtcRatio, nominalRatio }: InputFlags) {
  const options: RawTraceOptions = { images: image, tscHz, mtcPeriod, tscCtcRatio, nominalRatio };
  if (raw !== undefined) return options;
  if (Object.values(options).every((value) => value === undefined)) return undefined;
  throw new ItraceError("USAGE", "--image and the clock's parameters are for --raw: a perf.data has its own");
}
