import { grown } from "../../decoder/memory/columns.js";

/** Payloads that lie end to end, as plain data. A sample without one starts where it ends. */
export interface PayloadList {
  readonly bytes: Uint8Array;
  readonly start: Int32Array;
  readonly end: Int32Array;
}

/** The raw payloads of a batch's trace events that are made from calls, which come by the million. */
export class Payloads implements PayloadList {
  bytes = new Uint8Array(0);
  view = new DataView(this.bytes.buffer);
  size = 0;

  constructor(
    readonly start: Int32Array,
    readonly end: Int32Array,
  ) {}

  /** Gives a sample the first `length` bytes of `source`. `length` is a multiple of 4. */
  add(sample: number, source: DataView, length: number): void {
    const start = this.size;
    this.size += length;
    if (this.size > this.bytes.length) {
      this.bytes = grown(this.bytes, 2 * this.size);
      this.view = new DataView(this.bytes.buffer);
    }
    for (let at = 0; at < length; at += 4) this.view.setInt32(start + at, source.getInt32(at, true), true);
    this.start[sample] = start;
    this.end[sample] = this.size;
  }

  /** For another thread. Undefined if there are none. */
  copy(samples: number): PayloadList | undefined {
    const { bytes, size, start, end } = this;
    if (size === 0) return undefined;
    return { bytes: bytes.slice(0, size), start: start.slice(0, samples), end: end.slice(0, samples) };
  }

  clear(samples: number): void {
    if (this.size === 0) return;
    this.size = 0;
    this.start.fill(0, 0, samples);
    this.end.fill(0, 0, samples);
  }
}

export function payloadOf(list: PayloadList | undefined, sample: number): Uint8Array | undefined {
  return list && list.end[sample] > 0 ? list.bytes.subarray(list.start[sample], list.end[sample]) : undefined;
}
