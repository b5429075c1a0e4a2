import type { FileSource } from "../../base/byte-source.js";
import { decodeAttr, type EventAttr, MIN_ATTR_SIZE, SampleType } from "../attr.js";
import { AuxtraceType, ERROR_MESSAGE_BYTES, PT_FILTER_LENGTH_WORD, ptFilterWords } from "../auxtrace.js";
import { MAX_EVENTS } from "../contents.js";
import { EventTable, TRAILER_WORDS } from "../event-table.js";
import { EventUpdate } from "../pipe-header.js";
import { Misc, RecordSize, RecordType, type RecordView } from "../record.js";
import { decodeSample } from "../sample.js";
import { BIG_ENDIAN } from "./big-endian-header.js";
import { copyRecords, type RewriteRange } from "./copy-records.js";
import { convertBitFields, SwappingReader } from "./swapping-reader.js";

// biome-ignore format: a table
const SHAPES: Partial<Record<number, string>> = {
  [RecordType.Mmap]: "44888", [RecordType.Lost]: "88", [RecordType.Comm]: "44", [RecordType.Exit]: "44448",
  [RecordType.Throttle]: "888", [RecordType.Unthrottle]: "888", [RecordType.Fork]: "44448", [RecordType.Read]: "44*",
  [RecordType.Aux]: "888", [RecordType.ItraceStart]: "44", [RecordType.LostSamples]: "8",
  [RecordType.SwitchCpuWide]: "44", [RecordType.Namespaces]: "44*", [RecordType.Ksymbol]: "8422",
  [RecordType.BpfEvent]: "224", [RecordType.Cgroup]: "8", [RecordType.TextPoke]: "822", [RecordType.AuxOutputHwId]: "8",
  [RecordType.HeaderEventType]: "8", [RecordType.HeaderTracingData]: "4", [RecordType.HeaderBuildId]: "4",
  [RecordType.IdIndex]: "*", [RecordType.Auxtrace]: "8884444", [RecordType.StatConfig]: "*",
  [RecordType.Stat]: "844888", [RecordType.StatRound]: "88", [RecordType.TimeConv]: "88888",
};
/** Mispredicted, predicted, in a transaction, abort, cycles, type, speculation, new type, privilege, and the rest. */
const BRANCH_FLAG_WIDTHS = [1, 1, 1, 1, 16, 4, 2, 4, 3, 31];

const enum CpuMapKind {
  List = 0,
  Mask = 1,
  Range = 2,
}

/** Converts records to little-endian. `attrs` are those of a file's header; a pipe's are met on the way. */
export function swapRecords(range: RewriteRange, attrs: readonly EventAttr[]): Promise<FileSource> {
  const swapper = new RecordSwapper([...attrs]);
  return copyRecords(range, (record, file) => {
    const bytes = record.bytes.subarray(record.at, record.at + record.size);
    if (swapper.swap(record, bytes)) file.write(bytes);
  });
}

class RecordSwapper {
  private table: EventTable | undefined;

  constructor(private readonly attrs: EventAttr[]) {}

  /** Converts the record in place, and says whether to keep it. */
  swap(record: RecordView, bytes: Buffer): boolean {
    new SwappingReader(bytes).convert("422");
    const body = new SwappingReader(bytes, RecordSize.Header);
    if (record.type === RecordType.HeaderFeature) {
      return BIG_ENDIAN.feature(body.size64(), bytes.subarray(body.at)) !== undefined;
    }
    if (record.type === RecordType.HeaderAttr) this.addAttr(bytes, body);
    else if (record.type >= RecordType.FirstUser) convertBody(record, body);
    else this.swapKernelRecord(record, bytes);
    return true;
  }

  private addAttr(bytes: Buffer, body: SwappingReader): void {
    const size = body.left >= MIN_ATTR_SIZE ? Math.max(bytes.readUInt32BE(body.at + 4), MIN_ATTR_SIZE) : MIN_ATTR_SIZE;
    if (!body.skip(size) || this.attrs.length > MAX_EVENTS) return;
    const raw = BIG_ENDIAN.attr(bytes.subarray(RecordSize.Header, body.at));
    this.attrs.push(decodeAttr(raw, [...body.words(body.left >> 3)]));
    this.table = undefined;
  }

  private swapKernelRecord(record: RecordView, bytes: Buffer): void {
    // The layout depends on the id, which must be looked up before it is converted. So the table's ids are reversed.
    this.table ??= new EventTable(this.attrs.map((attr) => ({ ...attr, ids: reverseBytes(attr.ids) })));
    const index = this.table.indexOf(record);
    const attr = index < 0 ? undefined : this.attrs[index];
    if (record.type === RecordType.Sample) {
      if (attr !== undefined) convertSample(record, attr);
      return;
    }
    const bodyEnd = Math.max(RecordSize.Header, record.size - (attr ? this.table.trailerSize(index) : 0));
    convertBody(record, new SwappingReader(bytes, RecordSize.Header, bodyEnd));
    const trailer = new SwappingReader(bytes, bodyEnd);
    for (const bit of TRAILER_WORDS.filter((word) => (attr?.sampleType ?? 0) & word)) {
      trailer.convert(bit === SampleType.Tid || bit === SampleType.Cpu ? "44" : "8");
    }
  }
}

function reverseBytes(ids: bigint[]): bigint[] {
  const words = BigUint64Array.from(ids);
  Buffer.from(words.buffer).swap64();
  return [...words];
}

function convertSample(record: RecordView, attr: EventAttr): void {
  const reader = new SwappingReader(record.bytes, record.at + RecordSize.Header, record.at + record.size);
  const entries = decodeSample(record, reader, attr, 0)?.branchStack?.entries;
  const start = entries && reader.origins.get(entries);
  if (entries === undefined || start === undefined) return;
  for (let word = 2; word < entries.length; word += 3) {
    convertBitFields(record.bytes, start + 8 * word, BRANCH_FLAG_WIDTHS);
  }
}

function convertBody({ type, misc }: RecordView, body: SwappingReader): void {
  if (type === RecordType.Mmap2) convertMmap2(misc, body);
  else if (type === RecordType.AuxtraceInfo) convertAuxtraceInfo(body);
  else if (type === RecordType.AuxtraceError) convertAuxtraceError(body);
  else if (type === RecordType.ThreadMap) body.list(body.size64(), () => [body.u64(), body.skip(16)]);
  else if (type === RecordType.CpuMap) convertCpuMap(body);
  else if (type === RecordType.EventUpdate) convertEventUpdate(body);
  else body.convert(SHAPES[type] ?? "");
}

function convertMmap2(misc: number, body: SwappingReader): void {
  body.convert("44888");
  if (misc & Misc.MmapBuildId) body.skip(24);
  else body.convert("4488");
  body.convert("44");
}

function convertAuxtraceInfo(body: SwappingReader): void {
  const type = body.u32();
  body.u32();
  if (type === AuxtraceType.IntelPt && body.left > 8 * PT_FILTER_LENGTH_WORD) {
    body.words(PT_FILTER_LENGTH_WORD);
    body.skip(8 * ptFilterWords(body.size64()));
  }
  body.convert("*");
}

function convertAuxtraceError(body: SwappingReader): void {
  body.convert("44444");
  const version = body.u32();
  body.convert(version >= 1 ? "88" : "8");
  if (version >= 2 && body.skip(ERROR_MESSAGE_BYTES)) body.convert("44");
}

function convertEventUpdate(body: SwappingReader): void {
  const kind = body.size64();
  body.u64();
  if (kind === EventUpdate.Scale) body.u64();
  else if (kind === EventUpdate.Cpus) convertCpuMap(body);
}

function convertCpuMap(body: SwappingReader): void {
  const kind = body.u16();
  if (kind === CpuMapKind.List) body.list(body.u16(), () => body.u16());
  else if (kind === CpuMapKind.Range && body.skip(2)) body.convert("22");
  else if (kind === CpuMapKind.Mask) {
    const count = body.u16();
    if (body.u16() === 4) body.list(count, () => body.u32());
    else if (body.skip(4)) body.words(count);
  }
}
