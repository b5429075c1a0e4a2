import { ItraceError } from "../base/errors.js";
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
  /** False if the jitdump's clock is not the recording's, so that all loads count from the start. */
  readonly isOrdered: boolean;
}

/** A runtime maps its jitdump only so that the recording names it. */
const JITDUMP = /\/jit-\d+\.dump$/;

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
  return dump.code
    .filter(({ size }) => size > 0)
    .map((code) => {
      const file = new LazyFile({ name: path, isKernel: false }, () => imageOfCode(code));
      const mapping = new Mapping(file, code.address, code.address + BigInt(code.size), 0);
      const moment = Math.max(momentOf?.(code.time) ?? since, since);
      return { kind: "jit", moment, pid, mapping, isOrdered: momentOf !== undefined };
    });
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
    if (!(error instanceof ItraceError)) throw error;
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
