import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import type { EventAttr } from "../../perf-data/attr.js";
import { createIdentity, EventTable } from "../../perf-data/event-table.js";
import type { RecordView } from "../../perf-data/record.js";
import type { Who } from "./line-start.js";
import { recordText } from "./record-text.js";

export interface ShownRecord {
  /** The event whose fields start the line. */
  readonly attr: EventAttr;
  readonly who: Who;
  readonly record: RecordView;
  readonly text: string;
}

/** Reads the sideband records in a batch. The context of each is that of the thread that it is about. */
export class ShownRecordReader {
  private readonly events: EventTable;
  private readonly identity = createIdentity();

  constructor(attrs: readonly EventAttr[]) {
    this.events = new EventTable(attrs);
  }

  read(batch: SampleBatch, item: number): ShownRecord | undefined {
    const bytes = batch.details.get(item)?.record;
    const record = bytes && viewOf(bytes);
    const text = record && recordText(record);
    if (!record || text === undefined) return undefined;
    const { identity, events } = this;
    events.readIdentity(record, identity);
    const attr = events.attrs[Math.max(identity.attr, 0)];
    const subject = batch.contexts[batch.context[item]];
    const { pid, tid, cpu } = attr.sampleIdAll ? identity : { ...subject, cpu: 0 };
    return { attr, who: { comm: subject.comm, pid, tid, cpu }, record, text };
  }
}

function viewOf({ buffer, byteOffset, length: size }: Uint8Array): RecordView {
  const view = new DataView(buffer, byteOffset, size);
  const [type, misc] = [view.getUint32(0, true), view.getUint16(4, true)];
  return { type, misc, size, position: 0, bytes: Buffer.from(buffer, byteOffset, size), view, at: 0 };
}
