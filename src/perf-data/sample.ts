import { BranchSampleType, type EventAttr, ReadFormat, SampleType } from "./attr.js";
import type { FieldReader } from "./field-reader.js";
import { Misc, type RecordView } from "./record.js";

interface CounterValues {
  timeEnabled?: bigint;
  timeRunning?: bigint;
  /** One for a single event, or one for each member of a group. */
  values: { value: bigint; id?: bigint; lost?: bigint }[];
}

export interface BranchStack {
  hwIndex?: bigint;
  /** Three words for each branch, the newest first: from, to and flags. */
  entries: BigUint64Array;
  /** One word for each branch. */
  counters?: BigUint64Array;
}

interface Registers {
  /** 0 if there are none, 1 for a 32-bit task, 2 for a 64-bit task. */
  abi: number;
  /** One for each bit of the attr's mask. */
  values: BigUint64Array;
}

/** A PERF_RECORD_SAMPLE. It has the fields that its event's `sampleType` asks for, and shares no memory. */
export interface Sample {
  /** The index of the event. */
  attr: number;
  cpuMode: number;
  id?: bigint;
  ip?: bigint;
  pid?: number;
  tid?: number;
  time?: bigint;
  addr?: bigint;
  streamId?: bigint;
  cpu?: number;
  period?: bigint;
  read?: CounterValues;
  /** With the kernel's context markers in it. */
  callchain?: BigUint64Array;
  raw?: Uint8Array;
  branchStack?: BranchStack;
  userRegisters?: Registers;
  userStack?: Uint8Array;
  /** With WEIGHT_STRUCT, its three fields are bits 0 to 31, 32 to 47 and 48 to 63. */
  weight?: bigint;
  dataSource?: bigint;
  transaction?: bigint;
  interruptRegisters?: Registers;
  physicalAddress?: bigint;
  cgroup?: bigint;
  dataPageSize?: bigint;
  codePageSize?: bigint;
  /** Where in the file the trace of an `aux-sample` event is. */
  aux?: { offset: number; size: number };
}

/** `reader` covers the record's body. */
export function decodeSample(
  record: RecordView,
  reader: FieldReader,
  attr: EventAttr,
  index: number,
): Sample | undefined {
  const sample: Sample = { attr: index, cpuMode: record.misc & Misc.CpuModeMask };
  readLeadingWords(reader, attr.sampleType, sample);
  readLists(reader, attr, sample);
  readTrailingFields(reader, attr, sample);
  if (attr.sampleType & SampleType.Aux) {
    const size = reader.size64();
    sample.aux = { offset: record.position + reader.at - record.at, size };
    reader.skip(size);
  }
  return reader.failed ? undefined : sample;
}

function readLeadingWords(reader: FieldReader, type: number, sample: Sample): void {
  if (type & SampleType.Identifier) sample.id = reader.u64();
  if (type & SampleType.Ip) sample.ip = reader.u64();
  if (type & SampleType.Tid) {
    sample.pid = reader.s32();
    sample.tid = reader.s32();
  }
  if (type & SampleType.Time) sample.time = reader.u64();
  if (type & SampleType.Addr) sample.addr = reader.u64();
  if (type & SampleType.Id) sample.id = reader.u64();
  if (type & SampleType.StreamId) sample.streamId = reader.u64();
  if (type & SampleType.Cpu) {
    sample.cpu = reader.s32();
    reader.skip(4);
  }
  if (type & SampleType.Period) sample.period = reader.u64();
}

function readLists(reader: FieldReader, attr: EventAttr, sample: Sample): void {
  const type = attr.sampleType;
  if (type & SampleType.Read) sample.read = readCounters(reader, attr.readFormat);
  if (type & SampleType.Callchain) sample.callchain = reader.words(reader.size64());
  if (type & SampleType.Raw) sample.raw = reader.copy(reader.u32());
  if (type & SampleType.BranchStack) sample.branchStack = readBranchStack(reader, attr.branchSampleType);
  if (type & SampleType.RegsUser) sample.userRegisters = readRegisters(reader, attr.sampleRegsUser);
  if (type & SampleType.StackUser) {
    const stack = reader.copy(reader.size64());
    sample.userStack = stack.length === 0 ? stack : stack.subarray(0, reader.size64());
  }
}

function readTrailingFields(reader: FieldReader, attr: EventAttr, sample: Sample): void {
  const type = attr.sampleType;
  if (type & (SampleType.Weight | SampleType.WeightStruct)) sample.weight = reader.u64();
  if (type & SampleType.DataSrc) sample.dataSource = reader.u64();
  if (type & SampleType.Transaction) sample.transaction = reader.u64();
  if (type & SampleType.RegsIntr) sample.interruptRegisters = readRegisters(reader, attr.sampleRegsIntr);
  if (type & SampleType.PhysAddr) sample.physicalAddress = reader.u64();
  if (type & SampleType.Cgroup) sample.cgroup = reader.u64();
  if (type & SampleType.DataPageSize) sample.dataPageSize = reader.u64();
  if (type & SampleType.CodePageSize) sample.codePageSize = reader.u64();
}

function readCounters(reader: FieldReader, format: number): CounterValues {
  const optional = (bit: ReadFormat): bigint | undefined => (format & bit ? reader.u64() : undefined);
  const member = (value: bigint) => ({ value, id: optional(ReadFormat.Id), lost: optional(ReadFormat.Lost) });
  // The first word is the count of a group's members, or else the one value.
  const first = reader.u64();
  return {
    timeEnabled: optional(ReadFormat.TotalTimeEnabled),
    timeRunning: optional(ReadFormat.TotalTimeRunning),
    values: format & ReadFormat.Group ? reader.list(Number(first), () => member(reader.u64())) : [member(first)],
  };
}

function readBranchStack(reader: FieldReader, type: number): BranchStack {
  const count = reader.size64();
  return {
    hwIndex: type & BranchSampleType.HwIndex ? reader.u64() : undefined,
    entries: reader.words(3 * count),
    counters: type & BranchSampleType.Counters ? reader.words(count) : undefined,
  };
}

function readRegisters(reader: FieldReader, mask: bigint): Registers {
  const abi = reader.size64();
  return { abi, values: reader.words(abi === 0 ? 0 : registerCount(mask)) };
}

function registerCount(mask: bigint): number {
  return mask.toString(2).replaceAll("0", "").length;
}
