import type { Site } from "../../../decoder/sites.js";
import type { SampleBatch } from "../../../synth/sample-batch.js";
import { isBranchEvent } from "../../perf-data/event-kinds.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, Legend } from "../encoder.js";
import type { TextOptions } from "./fields.js";
import { LineLayout } from "./line-layout.js";
import { Style } from "./line-registers.js";
import { OtherLines } from "./other-lines.js";
import { type Piece, PiecePool } from "./pieces.js";
import type { NamedStretch } from "./places.js";
import { type PlaceSource, PlainLines } from "./plain-lines.js";
import { TimeText } from "./time-text.js";

interface EventLines {
  readonly layout: LineLayout;
  readonly style: number;
  /** The start of the line for each context of the window. */
  heads: Piece[];
}

/** Prints samples as `perf script` does. */
export class LineEncoder implements Encoder, PlaceSource {
  private readonly pool: PiecePool;
  private readonly lines: (EventLines | undefined)[];
  private readonly times: TimeText;
  private readonly others: OtherLines;
  private readonly plain: PlainLines;
  /** The first lines that show both ends of a branch. The kernel words the addresses of their style alone. */
  private described: EventLines | undefined;

  constructor(
    private readonly options: TextOptions,
    private readonly legend: Legend,
  ) {
    const { arena } = legend.blocks;
    this.pool = new PiecePool(arena);
    this.plain = new PlainLines(arena, this.pool, this, legend.events.length, options.nanoseconds ? 1 : 1000);
    this.pool.copy = this.plain.kernel?.copy;
    this.lines = legend.events.map(() => undefined);
    this.times = new TimeText(this.pool, legend.origin.seconds, options.nanoseconds);
    this.others = new OtherLines(options, legend);
  }

  encode(batch: SampleBatch, out: ChunkWriter): void {
    for (let item = 0; item < batch.length; ) {
      const lines = this.plain.kernel && this.plainLinesOf(batch, item);
      if (lines) item = this.writePlainLines(lines, batch, item, out);
      else this.writeItem(batch, item++, out);
    }
  }

  endWindow(): void {
    for (const lines of this.lines) if (lines) lines.heads = [];
    this.plain.forgetHeads();
  }

  leadOf(event: number, flags: number): Piece | undefined {
    const lines = this.lines[event];
    if (!lines || lines.style !== this.described?.style) return undefined;
    return flags === Style.Closing ? lines.layout.targetLead : lines.layout.sourceLead(flags);
  }

  stretchAt(site: Site): NamedStretch | undefined {
    return this.described?.layout.places.stretchAt(site);
  }

  private plainLinesOf(batch: SampleBatch, sample: number): EventLines | undefined {
    const event = batch.event[sample];
    if (event < 0 || batch.period[sample] !== 1) return undefined;
    const lines = this.lines[event] ?? this.addLines(event);
    return lines.layout.isPlain ? lines : undefined;
  }

  /** Writes the line of `first`, which is one of `lines`, and as many more as the kernel can. Returns the next. */
  private writePlainLines(lines: EventLines, batch: SampleBatch, first: number, out: ChunkWriter): number {
    const { plain } = this;
    const { layout, style } = lines;
    const stamp = layout.showsTime ? this.times.of(batch.time[first]) : undefined;
    plain.load(batch, this.legend.sites.count);
    plain.learnStart(batch, first, { style, head: this.headOf(lines, batch, first), stamp });
    const stop = plain.write(first, batch.length, out);
    if (stop > first) return stop;
    const opening = layout.opening(batch.ip[first], batch.flags[first]);
    plain.learnPlaces(batch, first, opening, layout.closings.of(batch.addr[first]));
    return plain.write(first, batch.length, out);
  }

  private writeItem(batch: SampleBatch, item: number, out: ChunkWriter): void {
    const event = batch.event[item];
    if (event < 0) return this.others.write(batch, item, out);
    const lines = this.lines[event] ?? this.addLines(event);
    const { layout } = lines;
    if (layout.isHidden) return;
    this.pool.write(this.headOf(lines, batch, item), out);
    if (layout.showsTime) this.pool.write(this.times.of(batch.time[item]), out);
    for (const part of layout.parts) part(batch, item, out);
  }

  private addLines(event: number): EventLines {
    const { events } = this.legend;
    const attr = events[event];
    // Such events differ in nothing that is printed but their names, as `branches` and `return` do.
    const twin = events.findIndex(
      (other) =>
        other.type === attr.type &&
        other.config === attr.config &&
        other.sampleType === attr.sampleType &&
        isBranchEvent(other) === isBranchEvent(attr),
    );
    const lines = { layout: new LineLayout(attr, this.options, this.legend, this.pool), style: twin + 1, heads: [] };
    this.lines[event] = lines;
    if (lines.layout.showsBothEnds) this.described ??= lines;
    return lines;
  }

  private headOf({ layout, heads }: EventLines, batch: SampleBatch, sample: number): Piece {
    const context = batch.context[sample];
    heads[context] ??= this.pool.share(layout.threadText(batch.contexts[context]));
    return heads[context];
  }
}
