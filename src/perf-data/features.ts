import { type EventAttr, MAX_ATTR_SIZE, MIN_ATTR_SIZE } from "./attr.js";
import { FieldReader } from "./field-reader.js";
import { asBuffer } from "./layout.js";
import { Misc } from "./record.js";

/** The optional sections of a recording, by their bit in the header. */
export const enum Feature {
  TracingData = 1,
  BuildId = 2,
  Hostname = 3,
  OsRelease = 4,
  Version = 5,
  Arch = 6,
  NrCpus = 7,
  CpuDesc = 8,
  Cpuid = 9,
  TotalMem = 10,
  Cmdline = 11,
  EventDesc = 12,
  CpuTopology = 13,
  NumaTopology = 14,
  BranchStack = 15,
  PmuMappings = 16,
  GroupDesc = 17,
  Auxtrace = 18,
  Stat = 19,
  Cache = 20,
  SampleTime = 21,
  MemTopology = 22,
  ClockId = 23,
  DirFormat = 24,
  BpfProgInfo = 25,
  BpfBtf = 26,
  Compressed = 27,
  CpuPmuCaps = 28,
  ClockData = 29,
  HybridTopology = 30,
  PmuCaps = 31,
  /** From here on the features are itrace's own. perf passes over them in a file, and refuses them in a pipe. */
  FirstOwn = 240,
  Kallsyms = FirstOwn,
  Kcore = 241,
  /** The width of the header's bitmap. */
  Limit = 256,
}

/** These say all that they have to by being present. Any other feature that is empty says nothing. */
export function isFlagFeature(bit: number): boolean {
  return bit === Feature.BranchStack || bit === Feature.Stat;
}

export type Features = ReadonlyMap<number, Uint8Array>;

interface BuildIdEntry {
  /** -1 for the host. */
  pid: number;
  cpuMode: number;
  /** In hexadecimal. Before Linux 5.10, perf pads a short one with zeros to 20 bytes. */
  buildId: string;
  path: string;
}

/** An event with its attr still encoded: most readers want just the name. */
type EventDescription = Pick<EventAttr, "raw" | "name" | "ids">;

export const BUILD_ID_BYTES = 20;
/** The header, the pid and the field of the id: all that comes before the path. */
export const BUILD_ID_ENTRY_PREFIX = 36;

// Each of the functions below gives undefined for a feature that is absent or malformed.

export const hostnameOf = (features: Features): string | undefined => stringOf(features, Feature.Hostname);
export const osReleaseOf = (features: Features): string | undefined => stringOf(features, Feature.OsRelease);
const perfVersionOf = (features: Features): string | undefined => stringOf(features, Feature.Version);
export const archOf = (features: Features): string | undefined => stringOf(features, Feature.Arch);
const cpuDescriptionOf = (features: Features): string | undefined => stringOf(features, Feature.CpuDesc);
/** On x86: vendor, family, model and stepping, as in `GenuineIntel,6,78,3`. */
export const cpuidOf = (features: Features): string | undefined => stringOf(features, Feature.Cpuid);

export function cmdlineOf(features: Features): string[] | undefined {
  return parse(features, Feature.Cmdline, (reader) => reader.list(reader.u32(), () => reader.string()));
}

export function cpuCountOf(features: Features): { available: number; online: number } | undefined {
  return parse(features, Feature.NrCpus, (reader) => ({ available: reader.u32(), online: reader.u32() }));
}

/** The first and last times that the recorder noted, in nanoseconds. Both are 0 if it did not go over its records. */
export function sampleTimesOf(features: Features): { first: bigint; last: bigint } | undefined {
  return parse(features, Feature.SampleTime, (reader) => ({ first: reader.u64(), last: reader.u64() }));
}

/** The name of each PMU, by the `type` of its events. */
export function pmuMappingsOf(features: Features): Map<number, string> | undefined {
  return parse(features, Feature.PmuMappings, (reader) => {
    return new Map(reader.list(reader.u32(), () => [reader.u32(), reader.string()] as const));
  });
}

export function eventDescriptionsOf(features: Features): EventDescription[] | undefined {
  return parse(features, Feature.EventDesc, (reader) => {
    const count = reader.u32();
    const attrSize = reader.u32();
    if (count > 0 && (attrSize < MIN_ATTR_SIZE || attrSize > MAX_ATTR_SIZE)) return undefined;
    return reader.list(count, () => {
      const raw = reader.copy(attrSize);
      const idCount = reader.u32();
      const name = reader.string();
      return { raw, name, ids: [...reader.words(idCount)] };
    });
  });
}

/** The entries up to the first that is malformed. In pipe mode they include every HEADER_BUILD_ID record. */
export function buildIdsOf(features: Features): BuildIdEntry[] {
  return splitBuildIds(features.get(Feature.BuildId) ?? new Uint8Array()).map(decodeBuildId);
}

/** The entries of the BUILD_ID feature, each of which is laid out as a HEADER_BUILD_ID record. */
export function splitBuildIds(feature: Uint8Array): Buffer[] {
  const bytes = asBuffer(feature);
  const entries: Buffer[] = [];
  for (let at = 0; at + BUILD_ID_ENTRY_PREFIX <= bytes.length; ) {
    const size = bytes.readUInt16LE(at + 6);
    if (size < BUILD_ID_ENTRY_PREFIX || at + size > bytes.length) break;
    entries.push(bytes.subarray(at, at + size));
    at += size;
  }
  return entries;
}

function decodeBuildId(entry: Buffer): BuildIdEntry {
  const misc = entry.readUInt16LE(4);
  const size = misc & Misc.BuildIdSize ? Math.min(entry.readUInt8(32), BUILD_ID_BYTES) : BUILD_ID_BYTES;
  return {
    pid: entry.readInt32LE(8),
    cpuMode: misc & Misc.CpuModeMask,
    buildId: entry.toString("hex", 12, 12 + size),
    path: new FieldReader(entry, BUILD_ID_ENTRY_PREFIX).text(entry.length - BUILD_ID_ENTRY_PREFIX),
  };
}

const CHECKED_FEATURES: [bit: Feature, name: string, parser: (features: Features) => unknown][] = [
  [Feature.Hostname, "host name", hostnameOf],
  [Feature.OsRelease, "kernel release", osReleaseOf],
  [Feature.Version, "version of perf", perfVersionOf],
  [Feature.Arch, "architecture", archOf],
  [Feature.NrCpus, "count of CPUs", cpuCountOf],
  [Feature.CpuDesc, "name of the processor", cpuDescriptionOf],
  [Feature.Cpuid, "CPUID", cpuidOf],
  [Feature.Cmdline, "command line", cmdlineOf],
  [Feature.EventDesc, "event names", eventDescriptionsOf],
  [Feature.PmuMappings, "PMU names", pmuMappingsOf],
];

/** The features that do not parse, each with as much of its start as is still of use. */
export function malformedFeatures(features: Features): { bit: Feature; name: string; soundPart: Uint8Array }[] {
  // perf leaves a feature empty when it has nothing to say, as for the processor's name on some machines.
  const malformed = CHECKED_FEATURES.filter(
    ([bit, , parser]) => features.get(bit)?.length && parser(features) === undefined,
  ).map(([bit, name]) => ({ bit, name, soundPart: new Uint8Array() as Uint8Array }));
  const buildIds = features.get(Feature.BuildId) ?? new Uint8Array();
  const soundSize = splitBuildIds(buildIds).reduce((sum, entry) => sum + entry.length, 0);
  if (soundSize === buildIds.length) return malformed;
  return [{ bit: Feature.BuildId, name: "build ids", soundPart: buildIds.subarray(0, soundSize) }, ...malformed];
}

function stringOf(features: Features, feature: Feature): string | undefined {
  return parse(features, feature, (reader) => reader.string());
}

function parse<T>(features: Features, feature: Feature, read: (reader: FieldReader) => T): T | undefined {
  const bytes = features.get(feature);
  if (bytes === undefined) return undefined;
  const reader = new FieldReader(asBuffer(bytes));
  const value = read(reader);
  return reader.failed ? undefined : value;
}
