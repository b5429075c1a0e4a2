import { ByteWriter, type Integer } from "./byte-writer.js";

/** Bits of `sample_type`. */
export const SAMPLE = {
  ip: 1 << 0,
  tid: 1 << 1,
  time: 1 << 2,
  addr: 1 << 3,
  callchain: 1 << 5,
  id: 1 << 6,
  cpu: 1 << 7,
  period: 1 << 8,
  streamId: 1 << 9,
  raw: 1 << 10,
  branchStack: 1 << 11,
  identifier: 1 << 16,
};

const FLAG_BITS = {
  disabled: 0,
  inherit: 1,
  excludeUser: 4,
  excludeKernel: 5,
  excludeHv: 6,
  mmap: 8,
  comm: 9,
  freq: 10,
  task: 13,
  sampleIdAll: 18,
  mmap2: 23,
  commExec: 24,
  contextSwitch: 26,
  ksymbol: 29,
  auxOutput: 31,
  textPoke: 33,
  buildId: 34,
};

export type AttrFlag = keyof typeof FLAG_BITS;

export interface Attr {
  name: string;
  type: number;
  config: Integer;
  period: Integer;
  sampleType: number;
  flags: AttrFlag[];
  branchSampleType?: number;
  auxAction?: number;
}

export function encodeAttr(attr: Attr, size: number) {
  const READ_FORMAT_ID = 4;
  const AUX_ACTION_OFFSET = 116;
  const flags = attr.flags.reduce((all, flag) => all | (1n << BigInt(FLAG_BITS[flag])), 0n);
  const out = new ByteWriter().u32(attr.type, size);
  out.u64(attr.config, attr.period, attr.sampleType, READ_FORMAT_ID, flags, 0, 0, 0, attr.branchSampleType ?? 0);
  out.fill(AUX_ACTION_OFFSET - out.length).u32(attr.auxAction ?? 0);
  return out.fill(size).bytes.subarray(0, size);
}

/** The terms of `perf record -e intel_pt/…/`, and the bit of `config` at which each starts. */
export const PT_TERM_BITS = {
  pt: 0,
  cyc: 1,
  pwr_evt: 4,
  fup_on_ptw: 5,
  mtc: 9,
  tsc: 10,
  noretcomp: 11,
  ptw: 12,
  branch: 13,
  mtc_period: 14,
  cyc_thresh: 19,
  psb_period: 24,
  event: 31,
  notnt: 55,
};

export type PtTerms = Partial<Record<keyof typeof PT_TERM_BITS, number | boolean>>;

export function ptConfig(terms: PtTerms) {
  let config = 0n;
  for (const term of Object.keys(terms) as (keyof PtTerms)[])
    config |= BigInt(terms[term] ?? 0) << BigInt(PT_TERM_BITS[term]);
  return config;
}

/** When, where and in which thread a record is written. */
export interface Origin {
  time?: Integer;
  cpu?: number;
  pid?: number;
  tid?: number;
}

export interface Sample extends Origin {
  ip: bigint;
  addr?: bigint;
  period?: Integer;
  callchain?: bigint[];
  raw?: Uint8Array;
  branchStack?: { from: bigint; to: bigint; flags?: Integer }[];
  /** The encoded fields that come after the branch stack. */
  rest?: Uint8Array;
}

export function encodeSample(type: number, id: number, sample: Sample & Required<Origin>) {
  const { callchain = [], raw = new Uint8Array(), branchStack = [] } = sample;
  const out = new ByteWriter();
  if (type & SAMPLE.identifier) out.u64(id);
  if (type & SAMPLE.ip) out.u64(sample.ip);
  if (type & SAMPLE.tid) out.u32(sample.pid, sample.tid);
  if (type & SAMPLE.time) out.u64(sample.time);
  if (type & SAMPLE.addr) out.u64(sample.addr ?? 0);
  if (type & SAMPLE.id) out.u64(id);
  if (type & SAMPLE.streamId) out.u64(id);
  if (type & SAMPLE.cpu) out.u32(sample.cpu, 0);
  if (type & SAMPLE.period) out.u64(sample.period ?? 1);
  if (type & SAMPLE.callchain) out.u64(callchain.length, ...callchain);
  // The size of raw data counts the padding that aligns the next field.
  if (type & SAMPLE.raw) out.u32(Math.ceil((raw.length + 4) / 8) * 8 - 4).raw(raw);
  out.align(8);
  if (type & SAMPLE.branchStack) {
    out.u64(branchStack.length, ...branchStack.flatMap(({ from, to, flags = 0 }) => [from, to, flags]));
  }
  return out.raw(sample.rest ?? []).bytes;
}
