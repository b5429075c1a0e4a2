import { filled } from "../../decoder/memory/columns.js";
import type { FrameDetail } from "../../synth/calls/call-events.js";
import type { SampleBatch } from "../../synth/samples/sample-batch.js";
import type { Changes, WindowState } from "../../synth/window-state.js";
import type { ChunkWriter } from "./chunk-writer.js";
import type { EncoderContext } from "./encoder.js";

/**
 * Sums up windows where they are decoded. The main thread gets the parts in the order of the windows, and merges them.
 * `Settings` and `Part` are plain data.
 */
export interface Reducer<Settings, Part> {
  /** By which a worker finds it: see session/reducers.ts. */
  readonly name: string;
  /** Whether its batches get call events. */
  readonly readsCallEvents?: boolean;
  /** Whether those need to be in order only within each thread, which is much quicker where processors are busy at once. */
  readonly ignoresThreadOrder?: boolean;
  /** Comes again whenever the sites start afresh, which is between two windows. */
  create(settings: Settings, context: ReducerContext<Part>): WindowReducer;
}

export interface ReducerContext<Part> extends Omit<EncoderContext, "earlierLines"> {
  /** As the windows before the current one left it. */
  readonly windowState: WindowState;
  /** For output that is too large to hold. */
  readonly out: ChunkWriter;
  /** The main thread gets the part after the bytes so far. It may be sent later, so it must not change any more. */
  send(part: Part): void;
}

/** Takes one window after another. What it gives for a window must not depend on which others it has seen. */
export interface WindowReducer {
  reduce(batch: SampleBatch): void;
  endWindow(isLast: boolean): void;
  /**
   * For a reducer with window state of its own. A worker shows it all the batches of a window in this way before it
   * reduces any, and the next window waits for that. So it should do no more than `saveTo` needs.
   */
  preview?(batch: SampleBatch): void;
  /** As that of an `Encoder`. */
  prepare?(batch: SampleBatch): boolean;
  /** Comes once for each window: after it has been previewed, or else after it has been reduced. */
  saveTo?(changes: Changes): void;
}

/** A reducer as part of a job. */
export interface ReducerSpec {
  readonly format: "reduced";
  readonly name: string;
  readonly settings: unknown;
  readonly readsCallEvents: boolean;
  readonly ignoresThreadOrder: boolean;
  readonly frameDetail?: FrameDetail;
}

export function specOf<Settings>(reducer: Reducer<Settings, unknown>, settings: Settings): ReducerSpec {
  const { name, readsCallEvents = false, ignoresThreadOrder = false } = reducer;
  return { format: "reduced", name, settings, readsCallEvents, ignoresThreadOrder };
}

/**
 * A copy of a column for the next part, which is valid only as long as the bytes that come with that. It lies among
 * them if there is room, and so is neither copied again nor left for the collector.
 */
export function lentColumn<Column extends Int32Array | Float64Array>(out: ChunkWriter, column: Column): Column {
  if (out.limit === 0) out.reserve(1);
  const start = 8 * Math.ceil(out.at / 8);
  if (start + column.byteLength > out.limit) return column.slice() as Column;
  const Kind = column.constructor as new (buffer: ArrayBufferLike, at: number, length: number) => Column;
  out.at = start + column.byteLength;
  return filled(new Kind(out.bytes.buffer, out.bytes.byteOffset + start, column.length), column);
}

/** Attaches a part to the output. It takes up a chunk, so a worker can be only so many parts ahead of the reader. */
export function sendPart(out: ChunkWriter, part: unknown): void {
  if (out.limit === 0) out.reserve(1);
  out.note(part);
  out.flush();
}
