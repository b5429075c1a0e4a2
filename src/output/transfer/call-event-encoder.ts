import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import type { CallEventLog } from "../../../synth/stacks/call-event-log.js";
import { ownerOf } from "../../../synth/threads.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, EncoderContext } from "../encoder.js";
import { type CallEventNote, callEventColumnsAt, columnBytes } from "./call-event-layout.js";

/** Well below what a chunk holds. */
const MAX_EVENTS_PER_NOTE = 1 << 15;

/**
 * Sends the stack engine's call events to a `CallEventReader`, which makes their numbers the same whoever encoded them.
 */
export class CallEventEncoder implements Encoder {
  private readonly name = crypto.randomUUID();
  private sentFunctions = 0;

  constructor(private readonly encoding: EncoderContext) {}

  encode({ callEvents }: SampleBatch, out: ChunkWriter): void {
    for (let start = 0; start < callEvents.length; start += MAX_EVENTS_PER_NOTE) {
      this.encodePart(callEvents, start, Math.min(callEvents.length, start + MAX_EVENTS_PER_NOTE), out);
    }
  }

  endWindow(): void {}

  private encodePart(callEvents: CallEventLog, start: number, end: number, out: ChunkWriter): void {
    const length = end - start;
    out.reserve(columnBytes(length));
    const columns = callEventColumnsAt(out.bytes, out.at, length);
    for (const column of ["time", "instructions", "operand", "owner", "kind", "detail"] as const) {
      columns[column].set(callEvents[column].subarray(start, end));
    }
    const functions = this.encoding.functionTable.functions.slice(this.sentFunctions);
    const note: CallEventNote = {
      at: out.at,
      length,
      owners: callEvents.owners.map(ownerOf),
      encoder: this.name,
      functions,
    };
    out.note(note);
    out.at += columnBytes(length);
    this.sentFunctions += functions.length;
  }
}
