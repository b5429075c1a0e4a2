import { parseAuxtrace } from "../../perf-data/auxtrace.js";
import { EventTable } from "../../perf-data/event-table.js";
import type { PerfData } from "../../perf-data/open.js";
import { RecordType } from "../../perf-data/record.js";
import { RecordCursor } from "../../perf-data/record-cursor.js";
import { AuxSamples } from "../../session/aux-samples.js";
import type { Span } from "../../session/overlap.js";
import { PacketLines } from "./packet-lines.js";

interface Piece extends Span {
  readonly record: "AUXTRACE" | "SAMPLE";
  readonly cpu: number;
  readonly tid: number;
}

/** The packets of each piece of trace as it lies in the file, with neither overlap removed nor pieces joined. */
export function* dumpText(data: PerfData, selects: (cpu: number, tid: number) => boolean): Generator<string> {
  const lines = new PacketLines();
  for (const piece of piecesOf(data)) {
    const { record, offset, size, cpu, tid } = piece;
    if (!selects(cpu, tid)) continue;
    yield `PERF_RECORD_${record} data at 0x${offset.toString(16)}  tid: ${tid}  cpu: ${cpu}\n`;
    yield `. ... Intel Processor Trace data: size ${size} bytes\n`;
    yield* lines.of(data.source, piece);
    yield "\n";
  }
}

function piecesOf({ source, attrs, dataStart, dataEnd }: PerfData): Piece[] {
  const pieces: Piece[] = [];
  const samples = new AuxSamples(new EventTable(attrs));
  for (const cursor = new RecordCursor(source, dataStart, dataEnd); cursor.next(); ) {
    const header = cursor.type === RecordType.Auxtrace ? parseAuxtrace(cursor) : undefined;
    if (header)
      pieces.push({ ...header, record: "AUXTRACE", offset: cursor.position + cursor.size, size: cursor.payloadSize });
    else if (cursor.type === RecordType.IdIndex) samples.addIndex(cursor);
    else if (cursor.type === RecordType.Sample) samples.addSample(cursor, cursor.position);
  }
  const sampled = samples.rings.flatMap((ring) =>
    ring.pieces.map((it): Piece => ({ ...it, record: "SAMPLE", cpu: ring.cpu })),
  );
  return [...pieces, ...sampled].sort((a, b) => a.offset - b.offset);
}
