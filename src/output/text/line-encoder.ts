import type { SampleBatch } from "../../../synth/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, Legend } from "../encoder.js";
import type { TextOptions } from "./fields.js";
import { LineLayout } from "./line-layout.js";
import { OtherLines } from "./other-lines.js";
import { type Piece, PiecePool } from "./pieces.js";
import { TimeText } from "./time-text.js";

interface EventLines {
  readonly layout: LineLayout;
  /** The start of the line for each context of the window. */
  heads: Piece[];
}

/** Prints samples as `perf script` does. */
export class LineEncoder implements Encoder {
  private readonly pool = new PiecePool();
  private readonly lines: (EventLines | undefined)[];
  private readonly times: TimeText;
  private readonly others: OtherLines;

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
    for (let item = 0; item < batch.length; ) {
      const end = this.queuePlainLines(batch, item);
      pool.writeQueue(out);
      if (end === item) this.writeItem(batch, item++, out);
      else item = end;
    }
  }

  endWindow(): void {
    for (const lines of this.lines) if (lines) lines.heads = [];
  }

  /** The hot loop. A plain line is three pieces that are ready, and the first changes only with the thread or the time. */
  private queuePlainLines(batch: SampleBatch, first: number): number {
    const { pool } = this;
    const { event, context, time, flags, ip, addr, period, length } = batch;
    let start: Piece = 0;
    let startHead: Piece = 0;
    let startTime = Number.NaN;
    let sample = first;
    for (; sample < length && event[sample] >= 0 && period[sample] === 1 && pool.hasRoom; sample++) {
      const lines = this.lines[event[sample]] ?? this.addLines(event[sample]);
      const { layout } = lines;
      if (!layout.isPlain) break;
      const head = lines.heads[context[sample]] ?? this.addHead(lines, context[sample], batch);
      if (layout.showsTime && (time[sample] !== startTime || head !== startHead)) {
        startHead = head;
        startTime = time[sample];
        start = pool.join(head, this.times.of(startTime));
      }
      const opening = layout.opening(ip[sample], flags[sample]);
      pool.queueLine(layout.showsTime ? start : head, opening, layout.closings.of(addr[sample]));
    }
    return sample;
  }

  private writeItem(batch: SampleBatch, item: number, out: ChunkWriter): void {
    const event = batch.event[item];
    if (event < 0) return this.others.write(batch, item, out);
    const lines = this.lines[event] ?? this.addLines(event);
    const { layout } = lines;
    if (layout.isHidden) return;
    this.pool.write(lines.heads[batch.context[item]] ?? this.addHead(lines, batch.context[item], batch), out);
    if (layout.showsTime) this.pool.write(this.times.of(batch.time[item]), out);
    for (const part of layout.parts) part(batch, item, out);
  }

  private addLines(event: number): EventLines {
    const lines = {
      layout: new LineLayout(this.legend.events[event], this.options, this.legend, this.pool),
      heads: [],
    };
    this.lines[event] = lines;
    return lines;
  }

  private addHead({ layout, heads }: EventLines, context: number, batch: SampleBatch): Piece {
    heads[context] = this.pool.share(layout.threadText(batch.contexts[context]));
    return heads[context];
  }
}
