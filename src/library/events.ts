import type { PacketPayload } from "../../synth/samples/packet-payloads.js";
import type { FieldValue } from "../ftrace/payload.js";
import type { InlinedFrame } from "../machine/dwarf/srclines.js";

/** Where an address lies. */
export interface Location {
  /** The path of the mapped file. */
  readonly file: string;
  readonly symbol: string | undefined;
  /** From the start of the symbol or, without one, of the file. */
  readonly offset: number;
  /** The address within the file, as `nm`, `objdump` and `addr2line` have it. Undefined unless that is an ELF file. */
  readonly address: bigint | undefined;
  /** As in `orders.cpp:87`. Debug information is read only when this or `inlined` is. */
  readonly srcline: string | undefined;
  /** In inlined code, its frames: innermost first, ending with the real function. */
  readonly inlined: readonly InlinedFrame[] | undefined;
}

export interface LocateOptions {
  /** Names a source file by its whole path. */
  readonly fullSourcePath?: boolean;
}

/** A sample, or a trace error. Ids that the recording does not give are -1, and a time that it does not give is 0. */
export interface TraceEvent {
  /** `branches`, `return`, `instructions` and so on; the name of a recorded event; or `error`. */
  readonly event: string;
  /** The id of the event, as in a perf.data. It is 0 for an error. */
  readonly id: bigint;
  readonly pid: number;
  readonly tid: number;
  readonly cpu: number;
  readonly comm: string;
  /** In nanoseconds. */
  readonly time: bigint;
  readonly ip: bigint;
  /** The target of a branch. */
  readonly addr: bigint;
  readonly period: number;
  /** `BranchFlags`. */
  readonly flags: number;
  /** Innermost first, starting with `ip`. Empty unless asked for with `g`, or recorded. */
  readonly callchain: readonly bigint[];
  /** Newest first. Empty unless asked for with `l`, or recorded. */
  readonly branchStack: readonly { readonly from: bigint; readonly to: bigint }[];
  /** Present if this is a trace error. The type and the code are those of perf's AUXTRACE_ERROR record. */
  readonly error: { readonly type: number; readonly code: number; readonly message: string } | undefined;
  /** Present for `ptwrite`, `cbr`, `psb` and the other events that are made from a packet. */
  readonly payload: PacketPayload | undefined;
  /** Present for a tracepoint: its fields by name. Integers of 8 bytes are bigints. */
  readonly fields: Readonly<Record<string, FieldValue>> | undefined;
  /** Looks up an address, by default `ip`, in what this thread had mapped at the time. */
  locate(address?: bigint, options?: LocateOptions): Location | undefined;
}

/** Events as columns. Their memory is reused: copy what must outlast the request for the next batch. */
export interface EventBatch {
  readonly length: number;
  /** The names that the values of `event` stand for. They are the same in all batches of a run. */
  readonly eventNames: readonly string[];
  readonly event: Int32Array;
  readonly pid: Int32Array;
  readonly tid: Int32Array;
  readonly cpu: Int32Array;
  readonly time: BigUint64Array;
  readonly ip: BigUint64Array;
  readonly addr: BigUint64Array;
  readonly period: Float64Array;
  readonly flags: Int32Array;
  /** One row with all that is known of it, as an object that may be kept. */
  at(index: number): TraceEvent;
}

/** The bits of `TraceEvent.flags`. They are those of perf. */
export const BranchFlags = Object.freeze({
  branch: 1,
  call: 2,
  return: 4,
  conditional: 8,
  system: 16,
  async: 32,
  interrupt: 64,
  abort: 128,
  traceBegin: 256,
  traceEnd: 512,
  inTransaction: 1024,
  vmEntry: 2048,
  vmExit: 4096,
  interruptsOff: 8192,
  interruptsToggled: 16384,
});
