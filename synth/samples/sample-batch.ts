import type { AddressSpace } from "../../decoder/code/address-space.js";
import type { Site } from "../../decoder/code/sites.js";
import type { Arena } from "../../decoder/memory/arena.js";
import { grown } from "../../decoder/memory/columns.js";
import { CallEventLog } from "../stacks/call-event-log.js";
import { Capacity, Column } from "./batch-layout.js";
import { Payloads, payloadOf } from "./payloads.js";

/** A thread on a processor, with its name and its mappings as they were at the time. Unknown ids are -1. */
export interface ThreadContext {
  readonly pid: number;
  readonly tid: number;
  readonly cpu: number;
  readonly comm: string;
  readonly space: AddressSpace;
  /** A moment at which all this held. */
  readonly moment: number;
  /** False if a filter excludes it. */
  readonly isSelected: boolean;
}

/** What stands in a batch's `event` column for an item that is no sample. */
export const enum Item {
  /** A trace error: see `SampleDetail.error`. */
  Error = -1,
  /** A record of the input that is passed on as it is: see `SampleDetail.record`. */
  Record = -2,
}

export interface TraceFault {
  readonly type: number;
  readonly code: number;
  readonly message: string;
}

/** What only few items have. */
export interface SampleDetail {
  readonly error?: TraceFault;
  /** The PERF_SAMPLE_RAW payload. */
  readonly raw?: Uint8Array;
  /** The record of the input that the item came from. */
  readonly record?: Uint8Array;
}

/** The time of an item that has none. */
export const NO_TIME = Number.NEGATIVE_INFINITY;

/** Samples in time order, as reused columns. */
export class SampleBatch {
  length = 0;
  /** Where the columns lie in the arena, as `Column` says. */
  readonly address: number;
  /** An index into the run's events, or an `Item`. */
  readonly event: Int32Array;
  /** An index into `contexts`. */
  readonly context: Int32Array;
  /** Nanoseconds since the recording's origin. */
  readonly time: Float64Array;
  readonly flags: Int32Array;
  readonly ip: Int32Array;
  readonly addr: Int32Array;
  readonly period: Float64Array;
  /** With `ItraceOptions.depths`, for a branch: the frames on the stack, with the one that it calls or returns from. */
  readonly depth: Int32Array;
  /** With call events, for a branch: how many of the batch's came before it. */
  readonly callEventsBefore: Int32Array;
  /** Each sample's call chain, innermost first, as sites. */
  readonly callchains: Lists;
  /** Each sample's last branches, newest first, as three words: two sites and the low half of perf's flags. */
  readonly lastBranches: Lists;
  /** Empty unless a job asks for them. */
  readonly callEvents: CallEventLog;
  /** Of the trace events that are made from calls. */
  readonly payloads: Payloads;
  readonly details = new Map<number, SampleDetail>();
  contexts: readonly ThreadContext[] = [];

  /** `arena` is that of the rows and the output, so that WebAssembly can reach all three. */
  constructor(
    arena: Arena,
    /** It is full at so many samples, at most `Capacity.Samples`. */
    private readonly limit: number = Capacity.UsualSamples,
  ) {
    const length = limit + Capacity.Spare;
    const { buffer, byteOffset } = arena.allocate<Uint8Array>(Uint8Array, Column.End);
    const words = (column: Column): Int32Array => new Int32Array(buffer, byteOffset + column, length);
    const doubles = (column: Column): Float64Array => new Float64Array(buffer, byteOffset + column, length);
    this.address = byteOffset;
    this.callEvents = new CallEventLog(arena);
    this.event = words(Column.Event);
    this.context = words(Column.Context);
    this.time = doubles(Column.Time);
    this.flags = words(Column.Flags);
    this.ip = words(Column.Source);
    this.addr = words(Column.Target);
    this.period = doubles(Column.Period);
    // Few jobs use these, and in the arena they take no memory until they are used.
    const column = (): Int32Array => arena.allocate<Int32Array>(Int32Array, length);
    this.depth = column();
    this.callEventsBefore = column();
    this.callchains = new Lists(column(), column());
    this.lastBranches = new Lists(column(), column());
    this.payloads = new Payloads(column(), column());
  }

  get isFull(): boolean {
    if (this.callEvents.length >= Capacity.CallEvents || this.payloads.size >= Capacity.PayloadBytes) return true;
    return this.length >= this.limit || this.callchains.size + this.lastBranches.size >= Capacity.StackWords;
  }

  /** How many more rows may surely be turned into one plain sample each. */
  get room(): number {
    return this.limit - this.length;
  }

  /** Returns the new sample's index. */
  add(event: number, context: number, time: number, flags: number, ip: Site, addr: Site, period: number): number {
    const index = this.length++;
    this.event[index] = event;
    this.context[index] = context;
    this.time[index] = time;
    this.flags[index] = flags;
    this.ip[index] = ip;
    this.addr[index] = addr;
    this.period[index] = period;
    return index;
  }

  /** The PERF_SAMPLE_RAW payload. It is valid as long as the batch. */
  rawOf(sample: number): Uint8Array | undefined {
    return payloadOf(this.payloads, sample) ?? (this.details.size > 0 ? this.details.get(sample)?.raw : undefined);
  }

  clear(contexts: readonly ThreadContext[]): void {
    this.callchains.clear(this.length);
    this.lastBranches.clear(this.length);
    this.payloads.clear(this.length);
    this.callEvents.clear();
    this.length = 0;
    if (this.details.size > 0) this.details.clear();
    this.contexts = contexts;
  }
}

/** A list of words for each sample, empty unless it is begun. */
export class Lists {
  words = new Int32Array(256);
  size = 0;
  private current = 0;

  constructor(
    readonly start: Int32Array,
    readonly end: Int32Array,
  ) {}

  begin(sample: number): void {
    this.current = sample;
    this.start[sample] = this.size;
    this.end[sample] = this.size;
  }

  push(word: number): void {
    if (this.size === this.words.length) this.words = grown(this.words, this.size * 2);
    this.words[this.size++] = word;
    this.end[this.current] = this.size;
  }

  clear(samples: number): void {
    if (this.size === 0) return;
    this.size = 0;
    this.start.fill(0, 0, samples);
    this.end.fill(0, 0, samples);
  }
}
