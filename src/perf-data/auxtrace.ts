// The records that carry a hardware trace and describe it. Each parser gives undefined for one that is too short.

import { FieldReader } from "./field-reader.js";
import { asBuffer, cString, s32, size64, struct, u32, u64 } from "./layout.js";
import { decodeBody, encodeRecord, RecordSize, RecordType, type RecordView } from "./record.js";

export const enum AuxtraceType {
  IntelPt = 1,
  IntelBts = 2,
  CoreSight = 3,
  ArmSpe = 4,
  S390Cpumsf = 5,
  HisiPtt = 6,
}

export interface Auxtrace {
  /** As stated. The cursor's `payloadSize` is what the file really holds. */
  size: number;
  /** Of the first byte, in all that was ever written to this ring buffer. */
  offset: number;
  /** The time stamp counter when perf read the buffer. */
  reference: bigint;
  idx: number;
  tid: number;
  cpu: number;
}

export interface AuxtraceInfo {
  type: number;
  words: BigUint64Array;
  /** The memory of `words`, and any bytes after the last whole word. */
  bytes: Uint8Array;
}

/** Fields that an old recording lacks are zero. Those named `…Bit` and `…Bits` are masks for the attr's config. */
export interface IntelPtInfo {
  pmuType: number;
  timeShift: number;
  timeMult: number;
  timeZero: bigint;
  capUserTimeZero: boolean;
  tscBit: bigint;
  noRetCompBit: bigint;
  /** 0 none, 1 the sched_switch tracepoint, 2 SWITCH records, 3 SWITCH_CPU_WIDE records. */
  haveSchedSwitch: number;
  snapshotMode: boolean;
  perCpuMmaps: boolean;
  mtcBit: bigint;
  mtcFreqBits: bigint;
  tscCtcNumerator: number;
  tscCtcDenominator: number;
  cycBit: bigint;
  maxNonTurboRatio: number;
  /** The address filter, as it was given to the kernel, or "". */
  filter: string;
  capEventTrace: boolean;
}

export interface AuxtraceError {
  /** 1 for an instruction trace. */
  type: number;
  code: number;
  cpu: number;
  pid: number;
  tid: number;
  ip: bigint;
  /** 0 if unknown, as always in the record's first version. */
  time: bigint;
  message: string;
  /** Both are present for an error in a guest. */
  machinePid?: number;
  vcpu?: number;
}

const AUXTRACE = struct({ size: size64, offset: size64, reference: u64, idx: s32, tid: s32, cpu: s32 });
const ERROR = struct({ type: u32, code: u32, cpu: s32, pid: s32, tid: s32, version: u32, ip: u64 });
const ERROR_GUEST = struct({ machinePid: s32, vcpu: s32 });
export const ERROR_MESSAGE_BYTES = 64;
const PT_OLDEST_WORDS = 10;
export const PT_FILTER_LENGTH_WORD = 16;

/** The count of words that hold a filter's text, with its NUL. */
export function ptFilterWords(length: number): number {
  return length === 0 ? 0 : Math.ceil((length + 1) / 8);
}

export function parseAuxtrace(record: RecordView): Auxtrace | undefined {
  return decodeBody(AUXTRACE, record);
}

export function parseAuxtraceInfo(record: RecordView): AuxtraceInfo | undefined {
  if (record.size < 16) return undefined;
  const bytes = new Uint8Array(record.bytes.subarray(record.at + 16, record.at + record.size));
  const words = new BigUint64Array(bytes.buffer, 0, bytes.length >> 3);
  return { type: record.view.getUint32(record.at + RecordSize.Header, true), words, bytes };
}

/** Undefined if the trace is of another type, or the words are too few. */
export function parseIntelPtInfo({ type, words, bytes }: AuxtraceInfo): IntelPtInfo | undefined {
  if (type !== AuxtraceType.IntelPt || words.length < PT_OLDEST_WORDS) return undefined;
  const word = (index: number): bigint => words[index] ?? 0n;
  const small = (index: number): number => Number(BigInt.asUintN(32, word(index)));
  const filterWord = PT_FILTER_LENGTH_WORD + 1;
  const afterFilter = filterWord + ptFilterWords(small(PT_FILTER_LENGTH_WORD));
  return {
    pmuType: small(0),
    timeShift: small(1),
    timeMult: small(2),
    timeZero: word(3),
    capUserTimeZero: word(4) !== 0n,
    tscBit: word(5),
    noRetCompBit: word(6),
    haveSchedSwitch: small(7),
    snapshotMode: word(8) !== 0n,
    perCpuMmaps: word(9) !== 0n,
    mtcBit: word(10),
    mtcFreqBits: word(11),
    tscCtcNumerator: small(12),
    tscCtcDenominator: small(13),
    cycBit: word(14),
    maxNonTurboRatio: small(15),
    filter: cString(asBuffer(bytes), 8 * filterWord, Math.min(8 * afterFilter, bytes.length)),
    capEventTrace: word(afterFilter) !== 0n,
  };
}

/** Version 0 has no time, version 1 adds it before the message, and version 2 adds the guest after the message. */
export function parseAuxtraceError(record: RecordView): AuxtraceError | undefined {
  const fields = decodeBody(ERROR, record);
  if (fields === undefined) return undefined;
  const { version, ...error } = fields;
  const reader = new FieldReader(record.bytes, record.at + RecordSize.Header + ERROR.span, record.at + record.size);
  const time = version >= 1 ? reader.u64() : 0n;
  const message = reader.text(Math.min(reader.left, ERROR_MESSAGE_BYTES));
  if (reader.failed) return undefined;
  const guest = version >= 2 && reader.left >= ERROR_GUEST.span && ERROR_GUEST.decode(record.bytes, reader.at);
  return { ...error, time, message, ...(guest && guest.machinePid !== 0 ? guest : {}) };
}

/** A whole record, in the oldest version that holds the error. The message is cut to the 63 bytes that perf allows. */
export function encodeAuxtraceError(error: AuxtraceError): Uint8Array {
  const messageAt = ERROR.span + 8;
  const body = Buffer.alloc(messageAt + ERROR_MESSAGE_BYTES + ERROR_GUEST.span);
  const inGuest = Boolean(error.machinePid);
  ERROR.encode({ ...error, version: inGuest ? 2 : 1 }, body);
  body.writeBigUInt64LE(error.time, ERROR.span);
  const messageEnd = messageAt + body.write(error.message, messageAt, ERROR_MESSAGE_BYTES - 1) + 1;
  if (inGuest) ERROR_GUEST.encode(error, body, messageAt + ERROR_MESSAGE_BYTES);
  return encodeRecord(RecordType.AuxtraceError, 0, inGuest ? body : body.subarray(0, messageEnd));
}
