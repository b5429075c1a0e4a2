import { countUpTo } from "../../../decoder/memory/columns.js";
import type { TraceSource } from "../../../decoder/packets/trace-buffer.js";
import type { ByteSource } from "../../base/byte-source.js";
import type { Moment } from "../../machine/history.js";

/** Where in the file the trace of one ring buffer is. Positions count the queue's own bytes. */
export interface Queue {
  /** -1 for a queue that follows a thread. */
  readonly cpu: number;
  readonly tid: number;
  readonly size: number;
  /** The position and the file offset of each AUX buffer. */
  readonly positions: readonly number[];
  readonly offsets: readonly number[];
  /** The positions before which trace is missing, ascending. */
  readonly gaps: readonly number[];
  /** For timeless trace that came inside a sample: that sample's place among the records. */
  readonly moment?: Moment;
}

/** Trace that lies in one piece in the file. */
export interface FileRange {
  readonly offset: number;
  readonly size: number;
}

/** Names a ring buffer: it belongs to a processor or else to a thread. */
export function ringKey(cpu: number, tid: number): string {
  return cpu >= 0 ? `cpu ${cpu}` : `thread ${tid}`;
}

export function sourceOfRange(file: ByteSource, { offset, size }: FileRange): QueueSource {
  return new QueueSource(file, { cpu: -1, tid: -1, size, positions: [0], offsets: [offset], gaps: [] });
}

export class QueueSource implements TraceSource {
  readonly size: number;

  constructor(
    private readonly file: ByteSource,
    private readonly queue: Queue,
  ) {
    this.size = queue.size;
  }

  read(into: Uint8Array, position: number): void {
    const { positions, offsets } = this.queue;
    for (let done = 0, buffer = countUpTo(positions, position) - 1; done < into.length; buffer++) {
      const length = Math.min(into.length - done, (positions[buffer + 1] ?? this.size) - position - done);
      this.file.read(into.subarray(done, done + length), offsets[buffer] + position + done - positions[buffer]);
      done += length;
    }
  }

  segmentEnd(position: number): number {
    const { gaps } = this.queue;
    return gaps[countUpTo(gaps, position)] ?? this.size;
  }
}
