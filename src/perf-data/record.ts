import { alignUp, type Struct } from "./layout.js";

export const enum RecordType {
  Mmap = 1,
  Lost = 2,
  Comm = 3,
  Exit = 4,
  Throttle = 5,
  Unthrottle = 6,
  Fork = 7,
  Read = 8,
  Sample = 9,
  Mmap2 = 10,
  Aux = 11,
  ItraceStart = 12,
  LostSamples = 13,
  Switch = 14,
  SwitchCpuWide = 15,
  Namespaces = 16,
  Ksymbol = 17,
  BpfEvent = 18,
  Cgroup = 19,
  TextPoke = 20,
  AuxOutputHwId = 21,
  HeaderAttr = 64,
  /** From here on, records are written by perf and not by the kernel. They have no sample_id trailer. */
  FirstUser = HeaderAttr,
  HeaderEventType = 65,
  HeaderTracingData = 66,
  HeaderBuildId = 67,
  FinishedRound = 68,
  IdIndex = 69,
  AuxtraceInfo = 70,
  Auxtrace = 71,
  AuxtraceError = 72,
  ThreadMap = 73,
  CpuMap = 74,
  StatConfig = 75,
  Stat = 76,
  StatRound = 77,
  EventUpdate = 78,
  TimeConv = 79,
  HeaderFeature = 80,
  Compressed = 81,
  FinishedInit = 82,
  Compressed2 = 83,
}

/** The bits of a record's `misc`. The high ones mean different things in different records. */
export const enum Misc {
  CpuModeMask = 7,
  MmapData = 1 << 13,
  CommExec = 1 << 13,
  ForkExec = 1 << 13,
  SwitchOut = 1 << 13,
  ExactIp = 1 << 14,
  SwitchOutPreempt = 1 << 14,
  MmapBuildId = 1 << 14,
  BuildIdSize = 1 << 15,
  /** The samples were dropped on purpose, by a BPF filter. */
  LostToFilter = 1 << 15,
}

export const enum CpuMode {
  Unknown = 0,
  Kernel = 1,
  User = 2,
  Hypervisor = 3,
  GuestKernel = 4,
  GuestUser = 5,
}

export const enum RecordSize {
  Header = 8,
  Max = 0xffff,
}

/** One record inside a larger buffer. */
export interface RecordView {
  readonly type: number;
  readonly misc: number;
  /** With the header, and without the payload that follows some records. */
  readonly size: number;
  /** The record's offset in the file. */
  readonly position: number;
  readonly bytes: Buffer;
  readonly view: DataView;
  /** The record's offset in `bytes` and `view`. */
  readonly at: number;
}

/** A place where the input is cut short or corrupt. The message is a whole clause, and does not repeat the offset. */
export interface Damage {
  offset: number;
  message: string;
}

export function isCompressed(type: number): boolean {
  return type === RecordType.Compressed || type === RecordType.Compressed2;
}

/** The fields that follow the record's header, or undefined if the record is too short for them. */
export function decodeBody<T>(layout: Struct<T>, record: RecordView): T | undefined {
  if (record.size < RecordSize.Header + layout.span) return undefined;
  return layout.decode(record.bytes, record.at + RecordSize.Header);
}

/** Makes a record from the parts of its body, padded to whole words. */
export function encodeRecord(type: number, misc: number, ...body: Uint8Array[]): Buffer {
  const size = body.reduce((sum, part) => sum + part.length, RecordSize.Header as number);
  const record = Buffer.concat([Buffer.alloc(RecordSize.Header), ...body], alignUp(size, 8));
  record.writeUInt32LE(type, 0);
  record.writeUInt16LE(misc, 4);
  record.writeUInt16LE(record.length, 6);
  return record;
}
