import { ATTR_FLAGS_OFFSET } from "../attr.js";
import type { ByteOrder } from "../contents.js";
import { BUILD_ID_ENTRY_PREFIX, Feature } from "../features.js";
import { convertBitFields, SwappingReader } from "./swapping-reader.js";

const ATTR_SHAPE = "448888844888844842244*";
/** Only `precise_ip` has two bits. */
const ATTR_FLAG_WIDTHS = [...Array<number>(15).fill(1), 2];

export const BIG_ENDIAN: ByteOrder = {
  littleEndian: false,

  words: (bytes) => bytes.swap64(),

  attr(bytes) {
    new SwappingReader(bytes).convert(ATTR_SHAPE);
    if (bytes.length >= ATTR_FLAGS_OFFSET + 8) convertBitFields(bytes, ATTR_FLAGS_OFFSET, ATTR_FLAG_WIDTHS);
    return bytes;
  },

  feature(bit, bytes) {
    // Left as they are, these would make perf refuse a file that is written from this one.
    if (bit === Feature.CpuTopology || bit === Feature.BpfProgInfo || bit === Feature.BpfBtf) return undefined;
    convertFeature(bit, bytes, new SwappingReader(bytes));
    return bytes;
  },
};

// biome-ignore format: a table
const FEATURE_SHAPES: Partial<Record<number, string>> = {
  [Feature.Hostname]: "s", [Feature.OsRelease]: "s", [Feature.Version]: "s", [Feature.Arch]: "s",
  [Feature.NrCpus]: "44", [Feature.CpuDesc]: "s", [Feature.Cpuid]: "s", [Feature.TotalMem]: "8",
  [Feature.Auxtrace]: "*", [Feature.SampleTime]: "88", [Feature.MemTopology]: "*", [Feature.ClockId]: "8",
  [Feature.DirFormat]: "8", [Feature.Compressed]: "44444", [Feature.ClockData]: "4488",
};
// biome-ignore format: a table
const FEATURE_LIST_SHAPES: Partial<Record<number, string>> = {
  [Feature.Cmdline]: "s", [Feature.NumaTopology]: "488s", [Feature.PmuMappings]: "4s", [Feature.GroupDesc]: "s44",
  [Feature.CpuPmuCaps]: "ss", [Feature.HybridTopology]: "ss",
};

/** Tracing data states its own byte order, so it stays as it is, and so do unknown features. */
function convertFeature(bit: number, bytes: Buffer, reader: SwappingReader): void {
  const listShape = FEATURE_LIST_SHAPES[bit];
  if (listShape !== undefined) reader.convertList(listShape);
  else if (bit === Feature.BuildId) convertBuildIds(reader);
  else if (bit === Feature.EventDesc) convertEventDescriptions(bytes, reader);
  else if (bit === Feature.Cache) {
    reader.u32();
    reader.convertList("4444sss");
  } else if (bit === Feature.PmuCaps) {
    reader.list(reader.u32(), () => {
      reader.convertList("ss");
      reader.string();
    });
  } else reader.convert(FEATURE_SHAPES[bit] ?? "");
}

function convertBuildIds(reader: SwappingReader): void {
  while (reader.left >= BUILD_ID_ENTRY_PREFIX) {
    const start = reader.at;
    reader.convert("42");
    const size = reader.u16();
    reader.u32();
    reader.skip(start + size - reader.at);
  }
}

function convertEventDescriptions(bytes: Buffer, reader: SwappingReader): void {
  const count = reader.u32();
  const attrSize = reader.u32();
  reader.list(count, () => {
    if (reader.skip(attrSize)) BIG_ENDIAN.attr(bytes.subarray(reader.at - attrSize, reader.at));
    const idCount = reader.u32();
    reader.string();
    reader.words(idCount);
  });
}
