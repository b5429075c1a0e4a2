import { ItraceError, lacksDescriptors } from "../base/errors.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import type { Moment } from "./history.js";
import type { Image } from "./images/image.js";
import { imageOf, namesOfFunction } from "./images/names.js";
import { PageCache } from "./images/page-cache.js";
import type { MachineInputs } from "./inputs.js";
import type { MappedFiles } from "./mapped-files.js";
import { LazyFile, Mapping } from "./mapping.js";
import { type JitCode, type Jitdump, parseJitdump } from "./symbols/jitdump.js";

/** A function that a runtime generated, or moved. */
export interface JitLoad {
  readonly kind: "jit";
  readonly moment: Moment;
  readonly pid: number;
  readonly mapping: Mapping;
  /** False if the jitdump's clock is not the recording's, so that it is not known when it replaced what was there. */
  readonly isOrdered: boolean;
}

/** A runtime maps its jitdump only so that the recording names it. */
const JITDUMP = /\/jit-\d+\.dump$/;

/** Twice as much as NTP may slow down or speed up CLOCK_MONOTONIC. */
const MAX_CLOCK_DRIFT = 0.001;
const WHY_UNORDERED =
  "has several functions at an address that ran, and its times are not on the recording's clock, so where either may " +
  "have been there, only their common code is decoded; have the runtime write TSC values (JITDUMP_USE_ARCH_TIMESTAMP=1)";

/** What a user should know about code from jitdumps, if the recording names any. */
export function jitNoticesOf({ sideband }: Pick<MachineInputs, "sideband">): string[] {
  if (!sideband.changes.some((change) => change.kind === "mmap" && JITDUMP.test(change.mmap.path))) return [];
  return [
    "generated code is decoded as it was dumped: where the runtime patched it later, as HotSpot does with calls, " +
      "a direct branch shows its old target",
  ];
}

export function jitLoadsOf(inputs: MachineInputs, files: MappedFiles): JitLoad[] {
  const seen = new Set<string>();
  return inputs.sideband.changes.flatMap((change) => {
    if (change.kind !== "mmap" || !JITDUMP.test(change.mmap.path)) return [];
    const { pid, path } = change.mmap;
    if (seen.has(`${pid}:${path}`)) return [];
    seen.add(`${pid}:${path}`);
    return loadsIn(path, pid, change.moment, inputs, files);
  });
}

function loadsIn(path: string, pid: number, since: Moment, inputs: MachineInputs, files: MappedFiles): JitLoad[] {
  const opened = openJitdump(path, files);
  if (!opened) return [];
  const { dump, source, foundPath } = opened;
  const momentOf = clockOf(dump, inputs);
  const imageOfCode = ({ name, size, codePosition }: JitCode): Image =>
    imageOf(foundPath, namesOfFunction(name, size), (into, offset) =>
      source.read(into.subarray(0, Math.max(size - offset, 0)), codePosition + offset),
    );
  const loads = dump.code.filter(({ size }) => size > 0);
  const contested = momentOf ? new Set() : overlappingAmong(loads);
  return loads.map((code) => {
    const file = new LazyFile({ name: path, isKernel: false }, () => {
      if (contested.has(code)) files.report({ kind: "no-code", path, reason: WHY_UNORDERED });
      return imageOfCode(code);
    });
    files.generated.push(file);
    const mapping = new Mapping(file, code.address, code.address + BigInt(code.size), 0);
    const isLate = contested.has(code) && inputs.isTimed && !dump.usesTsc;
    const moment = momentOf?.(code.time) ?? (isLate ? since + leastTimeBetween(dump.code[0], code) : since);
    return { kind: "jit", moment: Math.max(moment, since), pid, mapping, isOrdered: momentOf !== undefined };
  });
}

/** The loads that share an address with another. */
function overlappingAmong(loads: readonly JitCode[]): Set<JitCode> {
  const endOf = ({ address, size }: JitCode): bigint => address + BigInt(size);
  const overlapping = new Set<JitCode>();
  let farthest: JitCode | undefined;
  for (const code of loads.toSorted((a, b) => Number(a.address - b.address))) {
    if (farthest && code.address < endOf(farthest)) overlapping.add(farthest).add(code);
    if (!farthest || endOf(code) > endOf(farthest)) farthest = code;
  }
  return overlapping;
}

/** The first load came after the jitdump was mapped. So on any clock, this much passed from then until a later one. */
function leastTimeBetween(first: JitCode, later: JitCode): number {
  return Math.floor(Number(later.time - first.time) * (1 - MAX_CLOCK_DRIFT));
}

function openJitdump(path: string, files: MappedFiles) {
  const foundPath = files.images.paths.rooted(path);
  const unreadable = (reason: string): void => files.report({ kind: "unreadable", path, foundPath, reason });
  try {
    const file = files.images.files.open(foundPath);
    if (!file) return files.report({ kind: "missing", path });
    const source = new PageCache(file);
    const dump = parseJitdump(source, "it");
    if (dump.damagedAt !== undefined) files.report({ kind: "cut", path, reason: `offset ${dump.damagedAt}` });
    return { dump, source, foundPath };
  } catch (error) {
    if (!(error instanceof ItraceError) || lacksDescriptors(error)) throw error;
    return unreadable(error.message);
  }
}

/** A jitdump has TSC values or else CLOCK_MONOTONIC, which a recording has only if it was made with `-k`. */
function clockOf({ usesTsc }: Jitdump, inputs: MachineInputs): ((time: bigint) => Moment) | undefined {
  const origin = new TimeOrigin(inputs.originSeconds);
  if (!inputs.isTimed) return undefined;
  if (inputs.attrs.some((attr) => attr.useClockid)) return usesTsc ? undefined : (time) => origin.relative(time);
  if (!usesTsc || !inputs.tscClock) return undefined;
  const { timeZero, timeMult, timeShift } = inputs.tscClock;
  return (ticks) => origin.relative(BigInt.asUintN(64, timeZero + ((ticks * BigInt(timeMult)) >> BigInt(timeShift))));
}
