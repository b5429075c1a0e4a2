import { alignUp, s32, struct, u16, u32, u64 } from "./layout.js";

export const enum EventType {
  Hardware = 0,
  Software = 1,
  Tracepoint = 2,
  HardwareCache = 3,
  Raw = 4,
  Breakpoint = 5,
}

export const enum SampleType {
  Ip = 1 << 0,
  Tid = 1 << 1,
  Time = 1 << 2,
  Addr = 1 << 3,
  Read = 1 << 4,
  Callchain = 1 << 5,
  Id = 1 << 6,
  Cpu = 1 << 7,
  Period = 1 << 8,
  StreamId = 1 << 9,
  Raw = 1 << 10,
  BranchStack = 1 << 11,
  RegsUser = 1 << 12,
  StackUser = 1 << 13,
  Weight = 1 << 14,
  DataSrc = 1 << 15,
  Identifier = 1 << 16,
  Transaction = 1 << 17,
  RegsIntr = 1 << 18,
  PhysAddr = 1 << 19,
  Aux = 1 << 20,
  Cgroup = 1 << 21,
  DataPageSize = 1 << 22,
  CodePageSize = 1 << 23,
  WeightStruct = 1 << 24,
}

export const enum ReadFormat {
  TotalTimeEnabled = 1 << 0,
  TotalTimeRunning = 1 << 1,
  Id = 1 << 2,
  Group = 1 << 3,
  Lost = 1 << 4,
}

export const enum BranchSampleType {
  Any = 1 << 3,
  CallStack = 1 << 11,
  HwIndex = 1 << 17,
  Counters = 1 << 19,
}

// biome-ignore format: a table
const FLAG_BITS = {
  disabled: 0, inherit: 1, pinned: 2, exclusive: 3, excludeUser: 4, excludeKernel: 5, excludeHv: 6, excludeIdle: 7,
  mmap: 8, comm: 9, freq: 10, inheritStat: 11, enableOnExec: 12, task: 13, watermark: 14, mmapData: 17,
  sampleIdAll: 18, excludeHost: 19, excludeGuest: 20, excludeCallchainKernel: 21, excludeCallchainUser: 22,
  mmap2: 23, commExec: 24, useClockid: 25, contextSwitch: 26, writeBackward: 27, namespaces: 28, ksymbol: 29,
  bpfEvent: 30, auxOutput: 31, cgroup: 32, textPoke: 33, buildId: 34, inheritThread: 35, removeOnExec: 36, sigtrap: 37,
};
const FLAG_NAMES = Object.keys(FLAG_BITS) as (keyof AttrFlags)[];
const PRECISE_IP_SHIFT = 15n;
export const ATTR_FLAGS_OFFSET = 40;

type AttrFlags = Record<keyof typeof FLAG_BITS, boolean>;

/** The fields of a perf_event_attr. */
export interface AttrFields extends AttrFlags {
  type: number;
  config: bigint;
  config1: bigint;
  config2: bigint;
  /** A frequency if `freq` is set. */
  samplePeriod: bigint;
  sampleType: number;
  readFormat: number;
  branchSampleType: number;
  preciseIp: number;
  breakpointType: number;
  sampleRegsUser: bigint;
  sampleRegsIntr: bigint;
  sampleStackUser: number;
  sampleMaxStack: number;
  clockid: number;
  auxWatermark: number;
  auxSampleSize: number;
  /** Bit 0: the trace starts paused. Bits 1 and 2: this event pauses it, or resumes it. */
  auxAction: number;
}

/** An event of a recording. It is plain data, so that it can be sent to a worker. */
export interface EventAttr extends AttrFields {
  name: string;
  ids: bigint[];
  /** The whole perf_event_attr, little-endian, with any fields that are newer than this program. */
  raw: Uint8Array;
}

// Masks are read as 32 bits, all that are defined, so that they work with the bitwise operators.
const ATTR = struct({
  type: u32,
  size: u32,
  config: u64,
  samplePeriod: u64,
  sampleType: u32,
  sampleTypeHigh: u32,
  readFormat: u32,
  readFormatHigh: u32,
  flags: u64,
  wakeupEvents: u32,
  breakpointType: u32,
  config1: u64,
  config2: u64,
  branchSampleType: u32,
  branchSampleTypeHigh: u32,
  sampleRegsUser: u64,
  sampleStackUser: u32,
  clockid: s32,
  sampleRegsIntr: u64,
  auxWatermark: u32,
  sampleMaxStack: u16,
  reserved: u16,
  auxSampleSize: u32,
  auxAction: u32,
});

export const MIN_ATTR_SIZE = 64;
/** The kernel refuses an attr that is larger than a page. */
export const MAX_ATTR_SIZE = 4096;
/** The ABI grew by two words at once from 80 to 96 bytes, and by one word every other time. */
const NO_SUCH_ATTR_SIZE = 88;

/** A copy that is cut or filled with zeros to `size`, and says so in its size field. */
export function resizeAttr(raw: Uint8Array, size: number): Buffer {
  const bytes = Buffer.alloc(size);
  bytes.set(raw.subarray(0, size));
  bytes.writeUInt32LE(size, 4);
  return bytes;
}

/** Reads an attr of any size. Fields that it is too old to have are zero. The name is left empty. */
export function decodeAttr(raw: Uint8Array, ids: bigint[]): EventAttr {
  const bytes = resizeAttr(raw, ATTR.span);
  const { size, flags, wakeupEvents, reserved, sampleTypeHigh, readFormatHigh, branchSampleTypeHigh, ...fields } =
    ATTR.decode(bytes);
  const preciseIp = Number((flags >> PRECISE_IP_SHIFT) & 3n);
  // Spreading an object of this many fields would be most of the time that it takes to open a recording.
  const attr = Object.assign(fields, { preciseIp, name: "", ids, raw: new Uint8Array(raw) }) as EventAttr;
  for (const name of FLAG_NAMES) {
    attr[name] = (bytes[ATTR_FLAGS_OFFSET + (FLAG_BITS[name] >> 3)] & (1 << (FLAG_BITS[name] & 7))) !== 0;
  }
  return attr;
}

/** The bytes of `base` with `changes`, at the smallest size that holds them, so that an older perf can read them. */
export function encodeAttr(base: EventAttr | undefined, changes: Partial<AttrFields> = {}): Uint8Array {
  const fields = { ...base, ...changes };
  const raw = base?.raw ?? new Uint8Array();
  const bytes = resizeAttr(raw, alignUp(Math.max(raw.length, ATTR.span), 8));
  ATTR.encode({ ...fields, flags: encodeFlags(ATTR.decode(bytes).flags, fields) }, bytes);
  const size = Math.max(MIN_ATTR_SIZE, alignUp(bytes.findLastIndex((byte) => byte !== 0) + 1, 8));
  return resizeAttr(bytes, size === NO_SUCH_ATTR_SIZE ? size + 8 : size);
}

/** A new event that is like `base`, or all zeros without one, except for `changes`. */
export function deriveAttr(
  base: EventAttr | undefined,
  changes: Partial<AttrFields> & Pick<EventAttr, "name" | "ids">,
): EventAttr {
  return { ...decodeAttr(encodeAttr(base, changes), changes.ids), name: changes.name };
}

function encodeFlags(before: bigint, fields: Partial<AttrFields>): bigint {
  let flags = before;
  const put = (shift: bigint, mask: bigint, value: boolean | number | undefined): void => {
    if (value !== undefined) flags = (flags & ~(mask << shift)) | ((BigInt(value) & mask) << shift);
  };
  for (const name of FLAG_NAMES) put(BigInt(FLAG_BITS[name]), 1n, fields[name]);
  put(PRECISE_IP_SHIFT, 3n, fields.preciseIp);
  return flags;
}
