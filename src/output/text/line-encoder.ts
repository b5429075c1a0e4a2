import type { SampleBatch } from "../../../synth/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, Legend } from "../encoder.js";
import type { TextOptions } from "./fields.js";
import { LineLayout } from "./line-layout.js";
import { OtherLines } from "./other-lines.js";
import { copyPiece, type Piece, PiecePool } from "./pieces.js";
import { TimeText } from "./time-text.js";

/** Room for any plain line, whose three variable pieces are each limited in length. */
const LONGEST_PLAIN_LINE = 160 * 1024;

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
  private readonly nothing: Piece;

  constructor(
    private readonly options: TextOptions,
    private readonly legend: Legend,
  ) {
    this.lines = legend.events.map(() => undefined);
    this.times = new TimeText(this.pool, legend.origin.seconds, options.nanoseconds);
    this.others = new OtherLines(options, legend);
    this.nothing = this.pool.add("");
  }

  /** The hot loop. A plain line is four copies of text that is ready. */
  encode(batch: SampleBatch, out: ChunkWriter): void {
    const { pool, times } = this;
    const { event, context, time, flags, ip, addr, period, length } = batch;
    for (let sample = 0; sample < length; sample++) {
      if (event[sample] < 0) {
        this.others.write(batch, sample, out);
        continue;
      }
      const lines = this.lines[event[sample]] ?? this.addLines(event[sample]);
      const { layout } = lines;
      const head = lines.heads[context[sample]] ?? this.addHead(lines, context[sample], batch);
      const stamp = layout.showsTime ? times.of(time[sample]) : this.nothing;
      if (layout.isPlain && period[sample] === 1) {
        const opening = layout.opening(ip[sample], flags[sample]);
        const closing = layout.closings.of(addr[sample]);
        out.reserve(LONGEST_PLAIN_LINE);
        const from = pool.view;
        const to = out.view;
        const afterTime = copyPiece(from, stamp, to, copyPiece(from, head, to, out.at));
        out.at = copyPiece(from, closing, to, copyPiece(from, opening, to, afterTime));
      } else if (!layout.isHidden) {
        pool.write(head, out);
        pool.write(stamp, out);
        for (const part of layout.parts) part(batch, sample, out);
      }
    }
  }

  endWindow(): void {
    for (const lines of this.lines) if (lines) lines.heads = [];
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
