import type { CalledFunction } from "../../../synth/calls/call-events.js";
import type { ThreadOnCpu } from "../../../synth/stacks/call-event-log.js";

/** Says where in a chunk some call events are, and what their numbers stand for. */
export interface CallEventNote {
  readonly at: number;
  readonly length: number;
  readonly owners: readonly ThreadOnCpu[];
  /** Names the encoder. Each numbers functions in its own way, and sends each only once. */
  readonly encoder: string;
  /** The functions that follow those of the encoder's earlier notes. */
  readonly functions: readonly CalledFunction[];
}

export interface CallEventColumns {
  readonly time: Float64Array;
  readonly instructions: Float64Array;
  readonly operand: Int32Array;
  readonly owner: Int32Array;
  readonly kind: Uint8Array;
  readonly detail: Uint8Array;
}

/** A multiple of 8, so that the next columns are aligned. */
export function columnBytes(length: number): number {
  return (26 * length + 7) & ~7;
}

export function callEventColumnsAt({ buffer, byteOffset }: Uint8Array, at: number, length: number): CallEventColumns {
  const start = byteOffset + at;
  return {
    time: new Float64Array(buffer, start, length),
    instructions: new Float64Array(buffer, start + 8 * length, length),
    operand: new Int32Array(buffer, start + 16 * length, length),
    owner: new Int32Array(buffer, start + 20 * length, length),
    kind: new Uint8Array(buffer, start + 24 * length, length),
    detail: new Uint8Array(buffer, start + 25 * length, length),
  };
}
