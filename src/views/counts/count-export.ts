// Chooses the binaries that an export of counts is about.

import { existsSync } from "node:fs";
import { posix } from "node:path";
import { listOf } from "../../../synth/filter/function-names.js";
import { ItraceError } from "../../base/errors.js";
import { hasDwarf } from "../../machine/dwarf/elf-sections.js";
import { isSystemLibrary } from "../../machine/images/system-library.js";
import { boltProfileOf } from "./bolt.js";
import { type CountedBinary, totalOf } from "./counted-binary.js";
import { lcovOf } from "./lcov.js";
import { llvmProfileOf } from "./llvm-prof.js";
import type { CountFormat } from "./options.js";

interface CountExport {
  readonly text: Iterable<string>;
  readonly notices: readonly string[];
}

const LIBRARY = /\.so(\.|$)|^\[/;

/** What a run has seen. */
interface Seen {
  readonly ran: readonly CountedBinary[];
  /** A sentence for each binary that could not be used. */
  readonly missing: readonly string[];
}

/** `wanted` has paths, or just the names of files. */
export function countExportOf(format: CountFormat, seen: Seen, wanted: readonly string[] | undefined): CountExport {
  const named = wanted && [...new Set(wanted.flatMap((name) => binariesNamed(name, seen)))];
  const usual = seen.ran.filter(({ name }) => !(format === "lcov" ? isSystemLibrary(name) : LIBRARY.test(name)));
  const chosen = (named ?? usual).filter(({ image }) => image.binary);
  if (chosen.length === 0) throw notSeen("no program was seen to run", seen);
  if (format === "lcov") return coverageOf(chosen);
  if (named && named.length > 1) throw new ItraceError("USAGE", `a profile is about one binary, not ${namesOf(named)}`);
  const [binary, ...others] = chosen.toSorted((a, b) => totalOf(b.edges) - totalOf(a.edges));
  return {
    text: format === "bolt" ? boltProfileOf(binary) : llvmProfileOf(binary),
    notices:
      others.length > 0 ? [`the profile is that of ${binary.name}; --dsos chooses another: ${namesOf(others)}`] : [],
  };
}

function coverageOf(chosen: readonly CountedBinary[]): CountExport {
  const without = chosen.filter(({ image }) => !image.binary?.fileThat(hasDwarf));
  if (without.length === chosen.length) {
    const advice = "build with -g, or pass the debug files with --symfs or --buildid-dir";
    throw new ItraceError("UNSUPPORTED", `no debug information was found for ${namesOf(without)}: ${advice}`);
  }
  const { paths, text } = lcovOf(chosen.filter((binary) => !without.includes(binary)));
  const absent = paths.filter((path) => !existsSync(path));
  const notices = [];
  if (without.length > 0) notices.push(`left out for lack of debug information: ${namesOf(without)}`);
  if (absent.length > 0) {
    const advice = "give genhtml --ignore-errors source, or leave them out with lcov --remove";
    notices.push(`${absent.length} of the ${paths.length} source files are not here, such as ${absent[0]}: ${advice}`);
  }
  return { text, notices };
}

function notSeen(problem: string, { ran, missing }: Seen): ItraceError {
  if (missing.length > 0) return new ItraceError("UNSUPPORTED", `${problem}: ${missing[0]}`);
  return new ItraceError(
    "USAGE",
    ran.length > 0 ? `${problem}; --dsos takes one of these: ${namesOf(ran)}` : "no code was seen to run",
  );
}

function binariesNamed(wanted: string, seen: Seen): CountedBinary[] {
  const found = seen.ran.filter(({ name }) => name === wanted || posix.basename(name) === wanted);
  if (found.length > 0) return found;
  throw notSeen(`no code of '${wanted}' was seen to run`, seen);
}

function namesOf(binaries: readonly CountedBinary[]): string {
  return listOf([...new Set(binaries.map(({ name }) => name))]);
}
