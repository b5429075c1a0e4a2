import type { SampleBatch } from "../../../synth/sample-batch.js";
import { isBranchEvent } from "../../perf-data/event-kinds.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, Legend } from "../encoder.js";
import type { TextOptions } from "./fields.js";
import { LineLayout } from "./line-layout.js";
import { OtherLines } from "./other-lines.js";
import { type LineKernel, type Piece, PiecePool } from "./pieces.js";
import { type PlainLine, PlainLines } from "./plain-lines.js";
import { TimeText } from "./time-text.js";

interface EventLines {
  readonly layout: LineLayout;
  readonly style: number;
  /** The start of the line for each context of the window. */
  heads: Piece[];
}

/** Prints samples as `perf script` does. */
export class LineEncoder implements Encoder {
  private readonly pool = new PiecePool();
  private readonly lines: (EventLines | undefined)[];
  private readonly times: TimeText;
  private readonly others: OtherLines;
  private plain: PlainLines | undefined;

  constructor(
    private readonly options: TextOptions,
    private readonly legend: Legend,
  ) {
    this.lines = legend.events.map(() => undefined);
    this.times = new TimeText(this.pool, legend.origin.seconds, options.nanoseconds);
    this.others = new OtherLines(options, legend);
  }

  encode(batch: SampleBatch, out: ChunkWriter): void {
    const { pool } = this;
    pool.attach(out);
    let loaded: PlainLines | undefined;
    for (let item = 0; item < batch.length; ) {
      const line = pool.kernel && this.plainLine(batch, item);
      if (!line || !pool.kernel) this.writeItem(batch, item++, out);
      else {
        loaded ??= this.load(batch, pool.kernel, out);
        loaded.learn(batch, item, line, pool);
        item = loaded.write(item, batch.length, pool, out);
      }
    }
  }

  endWindow(): void {
    for (const lines of this.lines) if (lines) lines.heads = [];
    this.plain?.forgetHeads();
  }

  private load(batch: SampleBatch, kernel: LineKernel, { arena }: ChunkWriter): PlainLines {
    const { events, sites } = this.legend;
    this.plain ??= PlainLines.emptyIn(arena, kernel, events.length, this.options.nanoseconds ? 1 : 1000);
    this.plain.load(batch, sites.count);
    return this.plain;
  }

  private plainLine(batch: SampleBatch, sample: number): PlainLine | undefined {
    const event = batch.event[sample];
    if (event < 0 || batch.period[sample] !== 1) return undefined;
    const lines = this.lines[event] ?? this.addLines(event);
    const { layout, style } = lines;
    if (!layout.isPlain) return undefined;
    return {
      style,
      head: this.headOf(lines, batch, sample),
      stamp: layout.showsTime ? this.times.of(batch.time[sample]) : undefined,
      opening: layout.opening(batch.ip[sample], batch.flags[sample]),
      closing: layout.closings.of(batch.addr[sample]),
    };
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
    return lines;
  }

  private headOf({ layout, heads }: EventLines, batch: SampleBatch, sample: number): Piece {
    const context = batch.context[sample];
    heads[context] ??= this.pool.share(layout.threadText(batch.contexts[context]));
    return heads[context];
  }
}
