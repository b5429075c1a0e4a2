// Wraps bare Intel PT packets in the records that perf would have written, so that nothing else need know the
// difference.

import { closeSync } from "node:fs";
import { basename } from "node:path";
import { checkpoint } from "../base/abort.js";
import { type FileSource, readBytes } from "../base/byte-source.js";
import { ItraceError } from "../base/errors.js";
import { TemporaryFile } from "../base/files/temporary-file.js";
import { requireFile } from "../base/files/text-file.js";
import { deriveAttr, type EventAttr, SampleType } from "../perf-data/attr.js";
import { AuxtraceType } from "../perf-data/auxtrace.js";
import { MAGIC } from "../perf-data/contents.js";
import { paddedText, u32s, u64s } from "../perf-data/layout.js";
import { openSource, type PerfData } from "../perf-data/open.js";
import { CpuMode, encodeRecord, RecordType } from "../perf-data/record.js";
import type { RawTraceOptions } from "./options.js";
import { clockOf, type RawClock } from "./raw-clock.js";
import { resolveFilters } from "./raw-filter.js";
import { contentsOf, mappingsOf } from "./raw-images.js";

/** A raw trace says nothing about threads, so all of it belongs to this one. */
const THREAD = 1;
const EVENT_ID = 1n;
const PT_PMU = 8;
const COPIED_AT_ONCE = 1 << 22;

/** Bits of the event's config, which are those of IA32_RTIT_CTL. */
const enum Config {
  Cyc = 1 << 1,
  /** Other recorders than perf can filter by CR3, and a raw trace does not say whether it did. */
  Cr3Filter = 1 << 7,
  Mtc = 1 << 9,
  Tsc = 1 << 10,
  NoReturnCompression = 1 << 11,
  MtcPeriodShift = 14,
}

export async function openRawTrace(
  input: string | Uint8Array,
  options: RawTraceOptions,
  signal?: AbortSignal,
): Promise<PerfData> {
  if (typeof input === "string") requireFile(input);
  const trace = await openSource(input, signal);
  try {
    if (readBytes(trace, 0, MAGIC.length).toString("latin1") === MAGIC)
      throw new ItraceError("USAGE", `${trace.name} is a perf.data, not a raw trace`);
    const clock = clockOf(trace, trace.name, options);
    const source = await wrap(trace, recordsOf(trace, clock, options), signal);
    const close = (): void => {
      closeSync(source.fd);
      closeSync(trace.fd);
    };
    const contents = { attrs: [attrOf(options)], features: new Map(), dataStart: 0, dataEnd: source.size, damage: [] };
    return { ...contents, source, inputFd: trace.fd, wasPipe: false, directory: undefined, close };
  } catch (error) {
    closeSync(trace.fd);
    throw error;
  }
}

function wrap(trace: FileSource, records: Uint8Array[], signal: AbortSignal | undefined): Promise<FileSource> {
  return TemporaryFile.from(trace.name, async (file) => {
    for (const record of records) file.write(record);
    for (let position = 0; position < trace.size; position += COPIED_AT_ONCE) {
      file.write(readBytes(trace, position, COPIED_AT_ONCE));
      await checkpoint(signal);
    }
  });
}

function attrOf({ tscHz, mtcPeriod, nominalRatio }: RawTraceOptions): EventAttr {
  const mtc = mtcPeriod === undefined ? 0 : Config.Mtc | (mtcPeriod << Config.MtcPeriodShift);
  return deriveAttr(undefined, {
    name: "intel_pt//",
    ids: [EVENT_ID],
    type: PT_PMU,
    config: BigInt(Config.Cr3Filter | (tscHz ? Config.Tsc : 0) | mtc | (nominalRatio ? Config.Cyc : 0)),
    samplePeriod: 1n,
    sampleType: SampleType.Identifier | SampleType.Ip | SampleType.Tid | (tscHz ? SampleType.Time : 0),
    sampleIdAll: true,
  });
}

function recordsOf(trace: FileSource, clock: RawClock | undefined, options: RawTraceOptions): Uint8Array[] {
  const { images = [], addressFilter } = options;
  const mappings = mappingsOf(images);
  const filter = addressFilter === undefined ? "" : resolveFilters(addressFilter, mappings, contentsOf(images));
  const thread = u32s(THREAD, THREAD);
  const sideband = (type: RecordType, body: Uint8Array[], time = 0n): Uint8Array =>
    encodeRecord(type, CpuMode.User, thread, ...body, thread, clock ? u64s(time, EVENT_ID) : u64s(EVENT_ID));
  const name = basename(images[0]?.path ?? trace.name).slice(0, 15);
  return [
    auxtraceInfo(clock, filter, options),
    sideband(RecordType.Comm, [paddedText(name)]),
    ...mappings.map((it) => sideband(RecordType.Mmap, [u64s(it.address, it.size, it.offset), paddedText(it.path)])),
    ...(clock?.span ?? []).map((time) => sideband(RecordType.ItraceStart, [], time)),
    encodeRecord(RecordType.Auxtrace, 0, u64s(trace.size, 0, 0), u32s(0, THREAD, -1, 0)),
  ];
}

function auxtraceInfo(clock: RawClock | undefined, filter: string, options: RawTraceOptions): Uint8Array {
  const { tscCtcRatio = [0, 0], nominalRatio = 0 } = options;
  return encodeRecord(
    RecordType.AuxtraceInfo,
    0,
    u32s(AuxtraceType.IntelPt, 0),
    u64s(PT_PMU, clock?.shift ?? 0, clock?.multiplier ?? 0, 0, clock ? 1 : 0, Config.Tsc, Config.NoReturnCompression),
    // No switch records, no snapshots, and no queue for each processor.
    u64s(0, 0, 0),
    u64s(Config.Mtc, 15 << Config.MtcPeriodShift, ...tscCtcRatio, Config.Cyc, nominalRatio),
    ...(filter ? [u64s(filter.length), paddedText(filter)] : []),
  );
}
