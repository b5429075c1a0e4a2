import type { Site } from "../../../decoder/code/sites.js";
import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { isBranchEvent } from "../../perf-data/event-kinds.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, EncoderContext } from "../encoder.js";
import type { NamedRange } from "./address-formatter.js";
import type { TextOptions } from "./fields.js";
import { type Fragment, FragmentPool } from "./fragments.js";
import { LineLayout } from "./line-layout.js";
import { OtherLines } from "./other-lines.js";
import { type AddressSource, PlainLines } from "./plain-lines.js";
import { TimeText } from "./time-text.js";
import { Style } from "./wasm/registers.js";

/** Lines that are not plain, such as errors, and still leave a batch quick to write. */
const FEW_LINES = 64;

interface EventLines {
  readonly layout: LineLayout;
  readonly style: number;
  /** The start of the line for each context of the window. */
  heads: Fragment[];
}

/** Prints samples as `perf script` does. */
export class LineEncoder implements Encoder, AddressSource {
  private readonly pool: FragmentPool;
  private readonly lines: (EventLines | undefined)[];
  private readonly times: TimeText;
  private readonly others: OtherLines;
  private readonly plain: PlainLines;
  /** The first lines that show both ends of a branch. WebAssembly formats addresses only in their style. */
  private described: EventLines | undefined;

  constructor(
    private readonly options: TextOptions,
    private readonly encoding: EncoderContext,
  ) {
    const { arena } = encoding.blocks;
    this.pool = new FragmentPool(arena);
    this.plain = new PlainLines(arena, this.pool, this, encoding.events.length, options.nanoseconds ? 1 : 1000);
    this.lines = encoding.events.map(() => undefined);
    this.times = new TimeText(this.pool, encoding.origin.seconds, options.nanoseconds);
    this.others = new OtherLines(options, encoding);
  }

  encode(batch: SampleBatch, out: ChunkWriter): void {
    for (let item = 0; item < batch.length; ) {
      const lines = this.plain.wasm && this.plainLinesOf(batch, item);
      if (lines) item = this.writePlainLines(lines, batch, item, out);
      else this.writeItem(batch, item++, out);
    }
  }

  prepare(batch: SampleBatch): boolean {
    let slowLines = 0;
    this.plain.load(batch, this.encoding.sites);
    for (let item = 0; item < batch.length; ) {
      const lines = this.plain.wasm && this.plainLinesOf(batch, item);
      if (!lines) slowLines++;
      item = lines ? this.preparePlainLines(lines, batch, item) : item + 1;
    }
    return slowLines <= FEW_LINES;
  }

  endWindow(): void {
    for (const lines of this.lines) if (lines) lines.heads = [];
    this.plain.forgetHeads();
  }

  leadOf(event: number, flags: number): Fragment | undefined {
    const lines = this.lines[event];
    if (!lines || lines.style !== this.described?.style) return undefined;
    return flags === Style.Target ? lines.layout.targetLead : lines.layout.sourceLead(flags);
  }

  rangeAt(site: Site): NamedRange | undefined {
    return this.described?.layout.formatter.rangeAt(site);
  }

  private plainLinesOf(batch: SampleBatch, sample: number): EventLines | undefined {
    const event = batch.event[sample];
    if (event < 0 || batch.period[sample] !== 1) return undefined;
    const lines = this.lines[event] ?? this.addLines(event);
    return lines.layout.isPlain ? lines : undefined;
  }

  /** Writes the line of `first`, which is one of `lines`, and as many more as WebAssembly can. Returns the next. */
  private writePlainLines(lines: EventLines, batch: SampleBatch, first: number, out: ChunkWriter): number {
    const { plain } = this;
    const { layout } = lines;
    const stamp = layout.showsTime ? this.times.of(batch.time[first]) : undefined;
    plain.load(batch, this.encoding.sites);
    plain.learnStart(batch, first, this.headOf(lines, batch, first), stamp);
    const stop = plain.write(first, batch.length, out);
    if (stop > first) return stop;
    this.learnAddresses(lines, batch, first);
    return plain.write(first, batch.length, out);
  }

  /** As `writePlainLines`, for their fragments alone. */
  private preparePlainLines(lines: EventLines, batch: SampleBatch, first: number): number {
    const stop = this.plain.prepare(first, batch.length);
    if (stop === first) this.learnAddresses(lines, batch, first);
    return Math.max(stop, first + 1);
  }

  private learnAddresses({ layout }: EventLines, batch: SampleBatch, sample: number): void {
    const source = layout.source(batch.ip[sample], batch.flags[sample]);
    this.plain.learnAddresses(batch, sample, source, layout.targets.of(batch.addr[sample]));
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
    const { events } = this.encoding;
    const attr = events[event];
    // Such events differ in nothing that is printed but their names, as `branches` and `return` do.
    const twin = events.findIndex(
      (other) =>
        other.type === attr.type &&
        other.config === attr.config &&
        other.sampleType === attr.sampleType &&
        isBranchEvent(other) === isBranchEvent(attr),
    );
    const lines = { layout: new LineLayout(attr, this.options, this.encoding, this.pool), style: twin + 1, heads: [] };
    this.lines[event] = lines;
    if (lines.layout.isPlain) this.plain.learnStyle(event, lines.style, lines.layout.showsTime);
    if (lines.layout.showsBothEnds) this.described ??= lines;
    return lines;
  }

  private headOf({ layout, heads }: EventLines, batch: SampleBatch, sample: number): Fragment {
    const context = batch.context[sample];
    heads[context] ??= this.pool.share(layout.threadText(batch.contexts[context]));
    return heads[context];
  }
}
