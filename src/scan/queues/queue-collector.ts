import { cached } from "../../../decoder/memory/cached.js";
import { countUpTo } from "../../../decoder/memory/columns.js";
import type { ByteSource } from "../../base/byte-source.js";
import { parseAuxtrace } from "../../perf-data/auxtrace.js";
import type { Identity } from "../../perf-data/event-table.js";
import { RecordType } from "../../perf-data/record.js";
import type { RecordCursor } from "../../perf-data/record-cursor.js";
import { AuxFlag, parseAux } from "../../perf-data/sideband.js";
import type { SampledBuffer, SampledRing } from "./aux-samples.js";
import { MAX_PADDING, OverlapFinder, type Segment } from "./overlap.js";
import { type FileRange, type Queue, QueueSource, ringKey } from "./queue.js";

interface AuxBuffer extends FileRange {
  /** Of its first byte, in all that was written to the ring buffer. */
  readonly ringOffset: number;
}

interface Ring {
  readonly cpu: number;
  readonly tid: number;
  readonly buffers: AuxBuffer[];
}

/** Gathers the AUX buffers of each ring buffer, and joins them into queues. */
export class QueueCollector {
  private readonly rings = new Map<number, Ring>();
  /** The ring offsets at which a buffer ran full. */
  private readonly losses: { cpu: number; tid: number; ringOffset: number }[] = [];

  get count(): number {
    return this.rings.size;
  }

  add(record: RecordCursor, { cpu, tid }: Identity): void {
    if (record.type === RecordType.Aux) {
      const aux = parseAux(record);
      if (aux && aux.flags & AuxFlag.Truncated) this.losses.push({ cpu, tid, ringOffset: aux.offset + aux.size });
    } else if (record.type === RecordType.Auxtrace) {
      const header = parseAuxtrace(record);
      if (!header || record.payloadSize === 0) return;
      const ring = cached(this.rings, header.idx, () => ({ cpu: header.cpu, tid: header.tid, buffers: [] }));
      ring.buffers.push({ offset: record.position + record.size, size: record.payloadSize, ringOffset: header.offset });
    }
  }

  finish(file: ByteSource, mayOverlap: boolean): Queue[] {
    const lossesByRing = new Map<string, number[]>();
    for (const { cpu, tid, ringOffset } of this.losses) {
      // The record does not say whether its ring is the processor's or the thread's.
      for (const key of new Set([ringKey(cpu, tid), ringKey(-1, tid)]))
        cached(lossesByRing, key, () => []).push(ringOffset);
    }
    const rings = [...this.rings].sort(([a], [b]) => a - b).map(([, ring]) => ring);
    return rings.map((ring) => {
      if (mayOverlap) return joinSnapshots(file, ring, new OverlapFinder(file));
      return joinBuffers(ring, lossesByRing.get(ringKey(ring.cpu, ring.tid)) ?? []);
    });
  }
}

/** The queues of an `aux-sample` recording. Without time stamps, only its sample says whose trace a buffer is. */
export function queuesOfSamples(file: ByteSource, rings: readonly SampledRing[], isTimed: boolean): Queue[] {
  const overlaps = new OverlapFinder(file);
  return rings.flatMap((ring) =>
    isTimed ? [joinSnapshots(file, ring, overlaps)] : splitBySample(file, ring, overlaps),
  );
}

class QueueBuilder {
  size = 0;
  readonly positions: number[] = [];
  private readonly offsets: number[] = [];
  private readonly gaps = new Set<number>();
  private lastGap = 0;

  append(offset: number, size: number): void {
    if (size <= 0) return;
    this.positions.push(this.size);
    this.offsets.push(offset);
    this.size += size;
  }

  dropPadding(count: number): void {
    this.size = Math.max(this.size - count, this.positions.at(-1) ?? 0);
  }

  addGap(position: number): void {
    this.gaps.add(position);
    this.lastGap = position;
  }

  /** It is valid until the next change. */
  lastSegment(file: ByteSource): Segment | undefined {
    const { size, positions, offsets, lastGap } = this;
    if (size === lastGap) return undefined;
    return { source: new QueueSource(file, { cpu: -1, tid: -1, size, positions, offsets, gaps: [] }), start: lastGap };
  }

  build({ cpu, tid }: Pick<Ring, "cpu" | "tid">): Queue {
    const { size, positions, offsets } = this;
    const gaps = [...this.gaps].filter((gap) => gap > 0 && gap < size).sort((a, b) => a - b);
    return { cpu, tid, size, positions, offsets, gaps };
  }
}

/** By how much a buffer seems to reach into the next. If the two adjoin, that is its padding. */
function excessOf(buffer: AuxBuffer, next: AuxBuffer): number {
  return buffer.ringOffset + buffer.size - next.ringOffset;
}

function joinBuffers(ring: Ring, losses: readonly number[]): Queue {
  const builder = new QueueBuilder();
  const { buffers } = ring;
  buffers.forEach((buffer, index) => {
    const excess = index > 0 ? excessOf(buffers[index - 1], buffer) : 0;
    // A packet may be split between two buffers, and must not have padding in its middle.
    if (excess > 0 && excess <= MAX_PADDING) builder.dropPadding(excess);
    else if (excess < 0) builder.addGap(builder.size);
    builder.append(buffer.offset, buffer.size);
  });
  const ringOffsets = buffers.map((buffer) => buffer.ringOffset);
  for (const loss of losses) {
    const index = countUpTo(ringOffsets, loss) - 1;
    if (index >= 0 && loss - ringOffsets[index] <= buffers[index].size)
      builder.addGap(builder.positions[index] + loss - ringOffsets[index]);
  }
  return builder.build(ring);
}

function joinSnapshots(file: ByteSource, ring: Ring | SampledRing, overlaps: OverlapFinder): Queue {
  const builder = new QueueBuilder();
  let previous: AuxBuffer | SampledBuffer | undefined;
  for (const buffer of ring.buffers) {
    // Until a ring has wrapped, each snapshot holds just what is new.
    const excess = previous && "ringOffset" in previous && "ringOffset" in buffer ? excessOf(previous, buffer) : -1;
    const { start, continues, unused } =
      excess >= 0 && excess <= MAX_PADDING
        ? { start: 0, continues: true, unused: excess }
        : overlaps.newPart(builder.lastSegment(file), buffer);
    if (start >= buffer.size) continue;
    if (continues) builder.dropPadding(unused);
    else builder.addGap(builder.size);
    builder.append(buffer.offset + start, buffer.size - start);
    previous = buffer;
  }
  return builder.build(ring);
}

/** A queue for each buffer, except that one which goes on where the same thread's last one ended joins it. */
function splitBySample(file: ByteSource, { cpu, buffers }: SampledRing, overlaps: OverlapFinder): Queue[] {
  const runs: { builder: QueueBuilder; last: SampledBuffer }[] = [];
  for (const buffer of buffers) {
    let run = runs.at(-1);
    const { start, continues, unused } = overlaps.newPart(run?.builder.lastSegment(file), buffer);
    if (start >= buffer.size) continue;
    if (run && continues && run.last.tid === buffer.tid) run.builder.dropPadding(unused);
    else {
      run = { builder: new QueueBuilder(), last: buffer };
      runs.push(run);
    }
    run.builder.append(buffer.offset + start, buffer.size - start);
    run.last = buffer;
  }
  return runs.map(({ builder, last }) => ({ ...builder.build({ cpu, tid: last.tid }), moment: last.moment }));
}
