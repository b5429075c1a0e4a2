import { ItraceError } from "../base/errors.js";

/** An Intel processor, by the numbers that /proc/cpuinfo shows. */
export interface Cpu {
  readonly family: number;
  readonly model: number;
  readonly stepping: number;
}

const CPUID = /^(?:([A-Za-z]+)[,/-])?(0x[\da-f]+|\d+)[,/](0x[\da-f]+|\d+)(?:[,/](0x[\da-f]+|\d+))?$/i;

/** Reads `GenuineIntel,6,94,3` or `6/94/3`. Undefined for anything else, another vendor's processor included. */
export function cpuOf(cpuid: string | undefined): Cpu | undefined {
  const [, vendor = "GenuineIntel", family, model, stepping = "0"] = CPUID.exec(cpuid?.trim() ?? "") ?? [];
  if (family === undefined || vendor !== "GenuineIntel") return undefined;
  return { family: Number(family), model: Number(model), stepping: Number(stepping) };
}

/** For a CPUID that the user gives. */
export function checkCpuid(cpuid: string | undefined): void {
  if (cpuid === undefined || cpuid === "none" || cpuOf(cpuid)) return;
  throw new ItraceError("USAGE", `bad CPUID '${cpuid}': expected GenuineIntel,FAMILY,MODEL,STEPPING, or none`);
}
