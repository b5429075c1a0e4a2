// The records that say who ran where and what was mapped. Each parser gives undefined for a record that is too short.

import { BUILD_ID_BYTES } from "./features.js";
import { FieldReader } from "./field-reader.js";
import { cString, readSize64, s32, size64, struct, u16, u32, u64 } from "./layout.js";
import { decodeBody, Misc, RecordSize, RecordType, type RecordView } from "./record.js";

export interface Mmap {
  pid: number;
  tid: number;
  start: bigint;
  length: bigint;
  /** The offset in the file. For the kernel, it is the address of the symbol that the path names. */
  pageOffset: bigint;
  path: string;
  cpuMode: number;
  executable: boolean;
  /** The rest are only in MMAP2, which has either a build id, in hexadecimal, or a file's identity. */
  protection?: number;
  flags?: number;
  buildId?: string;
  file?: { major: number; minor: number; inode: bigint; generation: bigint };
}

export interface Comm {
  pid: number;
  tid: number;
  name: string;
  exec: boolean;
}

/** A FORK or an EXIT. */
export interface Task {
  pid: number;
  parentPid: number;
  tid: number;
  parentTid: number;
  time: bigint;
  /** Set on the FORK that perf makes up for a task that already ran: it does not inherit its parent's maps. */
  preexisting: boolean;
}

export interface Switch {
  out: boolean;
  preempted: boolean;
  /** The next task if `out`, else the previous one. Only SWITCH_CPU_WIDE says; otherwise they are -1. */
  otherPid: number;
  otherTid: number;
}

export const enum AuxFlag {
  Truncated = 1 << 0,
  Overwrite = 1 << 1,
  Partial = 1 << 2,
  Collision = 1 << 3,
}

export interface Aux {
  offset: number;
  size: number;
  flags: number;
}

export interface Ksymbol {
  address: bigint;
  length: number;
  /** 1 for a BPF program, 2 for out-of-line code such as a trampoline. */
  kind: number;
  unregister: boolean;
  name: string;
}

export interface TextPoke {
  address: bigint;
  oldBytes: Uint8Array;
  newBytes: Uint8Array;
}

export interface IdIndexEntry {
  id: bigint;
  /** The index of the ring buffer, and so of the AUXTRACE queue. */
  idx: number;
  cpu: number;
  tid: number;
  /** The hypervisor's pid for an event of a guest, else 0. */
  machinePid: number;
}

export interface TimeConv {
  timeShift: number;
  timeMult: number;
  timeZero: bigint;
  timeCycles: bigint;
  timeMask: bigint;
  capUserTimeZero: boolean;
  capUserTimeShort: boolean;
}

const PROT_EXEC = 4;
const MMAP = struct({ pid: s32, tid: s32, start: u64, length: u64, pageOffset: u64 });
const MMAP2_FILE = struct({ major: u32, minor: u32, inode: u64, generation: u64 });
const MMAP2_ACCESS = struct({ protection: u32, flags: u32 });
const THREAD = struct({ pid: s32, tid: s32 });
const TASK = struct({ pid: s32, parentPid: s32, tid: s32, parentTid: s32, time: u64 });
const KSYMBOL = struct({ address: u64, length: u32, kind: u16, flags: u16 });
const TEXT_POKE = struct({ address: u64, oldLength: u16, newLength: u16 });
const TIME_CONV = struct({ timeShift: size64, timeMult: size64, timeZero: u64 });
const TIME_CONV_EXTENSION = struct({ timeCycles: u64, timeMask: u64, capabilities: u16 });

function textFrom(record: RecordView, offset: number): string {
  return cString(record.bytes, record.at + RecordSize.Header + offset, record.at + record.size);
}

function readerFrom(record: RecordView, offset: number): FieldReader {
  return new FieldReader(record.bytes, record.at + RecordSize.Header + offset, record.at + record.size);
}

/** For MMAP and MMAP2. */
export function parseMmap(record: RecordView): Mmap | undefined {
  const isMmap2 = record.type === RecordType.Mmap2;
  const pathOffset = MMAP.span + (isMmap2 ? MMAP2_FILE.span + MMAP2_ACCESS.span : 0);
  if (record.size <= RecordSize.Header + pathOffset) return undefined;
  const { bytes, misc } = record;
  const body = record.at + RecordSize.Header;
  const mmap: Mmap = Object.assign(MMAP.decode(bytes, body), {
    path: textFrom(record, pathOffset),
    cpuMode: misc & Misc.CpuModeMask,
    executable: !(misc & Misc.MmapData),
  });
  if (!isMmap2) return mmap;
  const file = body + MMAP.span;
  const access = MMAP2_ACCESS.decode(bytes, file + MMAP2_FILE.span);
  if (misc & Misc.MmapBuildId) {
    mmap.buildId = bytes.toString("hex", file + 4, file + 4 + Math.min(bytes[file], BUILD_ID_BYTES));
  } else mmap.file = MMAP2_FILE.decode(bytes, file);
  // Kernel maps that perf makes up have no protection at all, and then the header alone tells code from data.
  if (access.protection !== 0) mmap.executable = (access.protection & PROT_EXEC) !== 0;
  return Object.assign(mmap, access);
}

export function parseComm(record: RecordView): Comm | undefined {
  const thread = decodeBody(THREAD, record);
  if (thread === undefined || record.size === RecordSize.Header + THREAD.span) return undefined;
  return { ...thread, name: textFrom(record, THREAD.span), exec: (record.misc & Misc.CommExec) !== 0 };
}

/** For FORK and EXIT. */
export function parseTask(record: RecordView): Task | undefined {
  const task = decodeBody(TASK, record);
  return task && { ...task, preexisting: record.type === RecordType.Fork && (record.misc & Misc.ForkExec) !== 0 };
}

export function parseItraceStart(record: RecordView): { pid: number; tid: number } | undefined {
  return decodeBody(THREAD, record);
}

/** For SWITCH and SWITCH_CPU_WIDE. There can be millions, so it reads the fields directly. */
export function parseSwitch({ type, misc, size, view, at }: RecordView): Switch | undefined {
  const cpuWide = type === RecordType.SwitchCpuWide;
  if (cpuWide && size < 16) return undefined;
  return {
    out: (misc & Misc.SwitchOut) !== 0,
    preempted: (misc & Misc.SwitchOutPreempt) !== 0,
    otherPid: cpuWide ? view.getInt32(at + 8, true) : -1,
    otherTid: cpuWide ? view.getInt32(at + 12, true) : -1,
  };
}

/** There is one for each switch of a traced task, so it reads the fields directly. */
export function parseAux({ size, view, at }: RecordView): Aux | undefined {
  if (size < 32) return undefined;
  return { offset: readSize64(view, at + 8), size: readSize64(view, at + 16), flags: view.getInt32(at + 24, true) };
}

export function parseKsymbol(record: RecordView): Ksymbol | undefined {
  const fields = decodeBody(KSYMBOL, record);
  if (fields === undefined) return undefined;
  const { flags, ...symbol } = fields;
  return { ...symbol, unregister: (flags & 1) !== 0, name: textFrom(record, KSYMBOL.span) };
}

export function parseTextPoke(record: RecordView): TextPoke | undefined {
  const fields = decodeBody(TEXT_POKE, record);
  if (fields === undefined) return undefined;
  const reader = readerFrom(record, TEXT_POKE.span);
  const [oldBytes, newBytes] = [reader.copy(fields.oldLength), reader.copy(fields.newLength)];
  return reader.failed ? undefined : { address: fields.address, oldBytes, newBytes };
}

export function parseIdIndex(record: RecordView): IdIndexEntry[] | undefined {
  const reader = readerFrom(record, 0);
  const small = (): number => Number(BigInt.asIntN(32, reader.u64()));
  const entries = reader.list(reader.size64(), () => {
    return { id: reader.u64(), idx: small(), cpu: small(), tid: small(), machinePid: 0 };
  });
  // A second list, of machine and virtual CPU, follows where there are guests.
  if (reader.left >= 16 * entries.length) {
    for (const entry of entries) {
      entry.machinePid = small();
      reader.skip(8);
    }
  }
  return reader.failed ? undefined : entries;
}

export function parseTimeConv(record: RecordView): TimeConv | undefined {
  const base = decodeBody(TIME_CONV, record);
  if (base === undefined) return undefined;
  const rest = RecordSize.Header + TIME_CONV.span;
  // The short form of before Linux 5.10 is only ever written for a clock that has a zero.
  const { capabilities, ...wrapping } =
    record.size >= rest + TIME_CONV_EXTENSION.span
      ? TIME_CONV_EXTENSION.decode(record.bytes, record.at + rest)
      : { timeCycles: 0n, timeMask: 0n, capabilities: 1 };
  return { ...base, ...wrapping, capUserTimeZero: (capabilities & 0xff) !== 0, capUserTimeShort: capabilities > 0xff };
}
