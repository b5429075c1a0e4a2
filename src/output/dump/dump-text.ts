import { parseAuxtrace } from "../../perf-data/auxtrace.js";
import { EventTable } from "../../perf-data/event-table.js";
import type { PerfData } from "../../perf-data/open.js";
import { RecordType } from "../../perf-data/record.js";
import { RecordCursor } from "../../perf-data/record-cursor.js";
import { AuxSamples } from "../../scan/queues/aux-samples.js";
import type { FileRange } from "../../scan/queues/queue.js";
import { PacketLines } from "./packet-lines.js";

interface AuxBuffer extends FileRange {
  readonly record: "AUXTRACE" | "SAMPLE";
  readonly cpu: number;
  readonly tid: number;
}

/** The packets of each AUX buffer as it lies in the file, with neither overlap removed nor buffers joined. */
export function* dumpText(data: PerfData, selects: (cpu: number, tid: number) => boolean): Generator<string> {
  const lines = new PacketLines();
  for (const buffer of buffersOf(data)) {
    const { record, offset, size, cpu, tid } = buffer;
    if (!selects(cpu, tid)) continue;
    yield `PERF_RECORD_${record} data at 0x${offset.toString(16)}  tid: ${tid}  cpu: ${cpu}\n`;
    yield `. ... Intel Processor Trace data: size ${size} bytes\n`;
    yield* lines.of(data.source, buffer);
    yield "\n";
  }
}

function buffersOf({ source, attrs, dataStart, dataEnd }: PerfData): AuxBuffer[] {
  const buffers: AuxBuffer[] = [];
  const samples = new AuxSamples(new EventTable(attrs));
  for (const cursor = new RecordCursor(source, dataStart, dataEnd); cursor.next(); ) {
    const header = cursor.type === RecordType.Auxtrace ? parseAuxtrace(cursor) : undefined;
    if (header)
      buffers.push({ ...header, record: "AUXTRACE", offset: cursor.position + cursor.size, size: cursor.payloadSize });
    else if (cursor.type === RecordType.IdIndex) samples.addIndex(cursor);
    else if (cursor.type === RecordType.Sample) samples.addSample(cursor, cursor.position);
  }
  const sampled = samples.rings.flatMap((ring) =>
    ring.buffers.map((it): AuxBuffer => ({ ...it, record: "SAMPLE", cpu: ring.cpu })),
  );
  return [...buffers, ...sampled].sort((a, b) => a.offset - b.offset);
}
