// Chooses the binaries that an export of counts is about.

import { posix } from "node:path";
import { ItraceError } from "../../base/errors.js";
import { hasDwarf } from "../../machine/dwarf/elf-sections.js";
import { boltProfileOf } from "./bolt.js";
import { type CountedBinary, totalOf } from "./counted-binary.js";
import { lcovOf } from "./lcov.js";
import { llvmProfileOf } from "./llvm-prof.js";
import type { CountFormat } from "./options.js";

export interface CountExport {
  readonly text: Iterable<string>;
  readonly notices: readonly string[];
}

const LIBRARY = /\.so(\.|$)|^\[/;
const SYSTEM_LIBRARY = /^(\/usr)?\/lib(32|64|x32)?\/.*\.so(\.|$)|^\[/;

/** `wanted` has paths, or just the names of files. */
export function countExportOf(
  format: CountFormat,
  ran: readonly CountedBinary[],
  wanted: readonly string[] | undefined,
): CountExport {
  const named = wanted && [...new Set(wanted.flatMap((name) => binariesNamed(name, ran)))];
  if (format === "lcov") return coverageOf(named ?? ran.filter(({ name }) => !SYSTEM_LIBRARY.test(name)), ran);
  const candidates = (named ?? ran.filter(({ name }) => !LIBRARY.test(name))).filter(({ image }) => image.binary);
  if (candidates.length === 0) {
    throw new ItraceError("USAGE", `a profile is about one ELF file: name it with --dsos; these ran: ${listOf(ran)}`);
  }
  if (named && named.length > 1) throw new ItraceError("USAGE", `a profile is about one binary, not ${listOf(named)}`);
  const [binary, ...others] = candidates.toSorted((a, b) => totalOf(b.edges) - totalOf(a.edges));
  return {
    text: format === "bolt" ? boltProfileOf(binary) : llvmProfileOf(binary),
    notices:
      others.length > 0 ? [`the profile is that of ${binary.name}; --dsos chooses another: ${listOf(others)}`] : [],
  };
}

function coverageOf(chosen: readonly CountedBinary[], ran: readonly CountedBinary[]): CountExport {
  const withLines = chosen.filter(({ image }) => image.binary?.fileThat(hasDwarf));
  const without = chosen.filter((binary) => binary.image.binary && !withLines.includes(binary));
  const advice = "build with -g, or pass the debug files with --symfs or --buildid-dir";
  if (withLines.length === 0) {
    const lacking = without.length > 0 ? `no debug information was found for ${listOf(without)}: ${advice}` : undefined;
    throw new ItraceError("UNSUPPORTED", lacking ?? `name a binary with --dsos; these ran: ${listOf(ran)}`);
  }
  const notices = without.length > 0 ? [`left out for lack of debug information: ${listOf(without)}`] : [];
  return { text: lcovOf(withLines), notices };
}

function binariesNamed(wanted: string, ran: readonly CountedBinary[]): CountedBinary[] {
  const found = ran.filter(({ name }) => name === wanted || posix.basename(name) === wanted);
  if (found.length > 0) return found;
  throw new ItraceError("USAGE", `no code of '${wanted}' was seen to run; these ran: ${listOf(ran)}`);
}

function listOf(binaries: readonly CountedBinary[]): string {
  const names = [...new Set(binaries.map(({ name }) => name))];
  return names.slice(0, 8).join(", ") + (names.length > 8 ? ` and ${names.length - 8} more` : "") || "none";
}
