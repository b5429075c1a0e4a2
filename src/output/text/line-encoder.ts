import { Item, NO_TIME, type SampleBatch, type ThreadContext, type TraceFault } from "../../../synth/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, Legend } from "../encoder.js";
import { escapeText } from "./escape.js";
import type { TextOptions } from "./fields.js";
import { LineLayout } from "./line-layout.js";
import { copyPiece, type Piece, PiecePool, writeText } from "./pieces.js";
import { hexOf } from "./places.js";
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
  private readonly nothing: Piece;

  constructor(
    private readonly options: TextOptions,
    private readonly legend: Legend,
  ) {
    this.lines = legend.events.map(() => undefined);
    this.times = new TimeText(this.pool, legend.origin.seconds, options.nanoseconds);
    this.nothing = this.pool.add("");
  }

  /** The hot loop. A plain line is four copies of text that is ready. */
  encode(batch: SampleBatch, out: ChunkWriter): void {
    const { pool, times } = this;
    const { event, context, time, flags, ip, addr, period, length } = batch;
    for (let sample = 0; sample < length; sample++) {
      if (event[sample] < 0) {
        this.writeOtherItem(batch, sample, out);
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

  private writeOtherItem(batch: SampleBatch, item: number, out: ChunkWriter): void {
    const error = batch.event[item] === Item.Error ? batch.details.get(item)?.error : undefined;
    if (!error) return;
    const ip = hexOf(this.legend.sites, batch.ip[item]);
    writeText(this.errorText(error, batch.contexts[batch.context[item]], batch.time[item], ip), out);
  }

  private errorText(
    { type, code, message }: TraceFault,
    { cpu, pid, tid }: ThreadContext,
    time: number,
    ip: string,
  ): string {
    const digits = String(this.legend.origin.absolute(time)).padStart(10, "0");
    const seconds = time === NO_TIME ? "0" : `${digits.slice(0, -9)}.${digits.slice(-9)}`;
    const where = `cpu ${cpu} pid ${pid} tid ${tid} ip ${ip === "0" ? "0" : `0x${ip}`}`;
    return ` ${type === 1 ? "instruction trace" : "unknown AUX"} error type ${type} time ${seconds} ${where} code ${code}: ${escapeText(message)}\n`;
  }
}
