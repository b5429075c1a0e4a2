import { Item, type SampleBatch } from "../../../synth/samples/sample-batch.js";
import { traceEventTypesOf } from "../../ftrace/recorded-events.js";
import { RecordType } from "../../perf-data/record.js";
import { parseComm, parseMmap, parseSwitch, parseTask } from "../../perf-data/sideband.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, EncoderContext } from "../encoder.js";
import { hexOf } from "../text/address-formatter.js";
import { type Field, fieldsFor, type TextOptions } from "../text/fields.js";
import { FragmentPool, writeText } from "../text/fragments.js";
import type { Part } from "../text/parts.js";
import { type Piece, Pieces } from "../text/pieces.js";
import { type ShownRecord, ShownRecordReader } from "../text/shown-records.js";
import { close, membersOf, objectOf } from "./json-text.js";
import { JsonTime } from "./json-time.js";
import { headMembers, sampleMembers } from "./members.js";

const OPENING_BRACE = 0x7b;

const RECORDS = new Map<number, [name: string, parse: (record: ShownRecord["record"]) => object | undefined]>([
  [RecordType.Mmap, ["mmap", parseMmap]],
  [RecordType.Mmap2, ["mmap", parseMmap]],
  [RecordType.Comm, ["comm", parseComm]],
  [RecordType.Fork, ["fork", parseTask]],
  [RecordType.Exit, ["exit", parseTask]],
  [RecordType.Switch, ["switch", parseSwitch]],
  [RecordType.SwitchCpuWide, ["switch", parseSwitch]],
]);

interface EventObjects {
  readonly fields: ReadonlySet<Field>;
  readonly parts: readonly Part[];
  /** The start of the object for each context of the window. */
  heads: Piece[];
}

/** Prints JSON Lines: an object for each sample, error and shown record. */
export class JsonEncoder implements Encoder {
  private readonly pieces: Pieces;
  private readonly time: JsonTime;
  private readonly objects: readonly EventObjects[];
  private readonly records: ShownRecordReader;

  constructor(
    options: TextOptions,
    private readonly encoding: EncoderContext,
  ) {
    const types = traceEventTypesOf(encoding.events, options.tracingData);
    const pool = new FragmentPool(encoding.blocks.arena);
    const pieces = new Pieces(pool);
    const time = new JsonTime(pool, options, encoding);
    this.pieces = pieces;
    this.time = time;
    this.objects = encoding.events.map((attr, event) => {
      const fields = fieldsFor(attr, options, encoding.events);
      const parts = sampleMembers({ attr, type: types[event], fields, options, encoding, pieces, time });
      return { fields, parts, heads: [] };
    });
    this.records = new ShownRecordReader(encoding.events);
  }

  encode(batch: SampleBatch, out: ChunkWriter): void {
    for (let item = 0; item < batch.length; item++) {
      const event = batch.event[item];
      if (event >= 0) this.writeSample(batch, item, out);
      else {
        const members = event === Item.Error ? this.errorMembers(batch, item) : this.recordMembers(batch, item);
        if (members !== "") writeText(`${objectOf(members)}\n`, out);
      }
    }
  }

  endWindow(): void {
    for (const objects of this.objects) objects.heads = [];
  }

  private writeSample(batch: SampleBatch, sample: number, out: ChunkWriter): void {
    const event = batch.event[sample];
    const context = batch.context[sample];
    const { fields, parts, heads } = this.objects[event];
    heads[context] ??= this.pieces.share(
      `{${headMembers(this.encoding.events[event], fields, batch.contexts[context])}`,
    );
    this.pieces.write(heads[context], out);
    for (const part of parts) part(batch, sample, out);
    // An object without members is left out.
    if (out.bytes[out.at - 1] === OPENING_BRACE) out.at--;
    else close("}\n", out);
  }

  private errorMembers(batch: SampleBatch, item: number): string {
    const { comm, pid, tid, cpu } = batch.contexts[batch.context[item]];
    const { type, code, message } = batch.details.get(item)?.error ?? {};
    const time = this.time.textOf(batch.time[item]);
    const ip = `0x${hexOf(this.encoding.sites, batch.ip[item])}`;
    return membersOf({ event: "error", comm, pid, tid, cpu, time, ip, error: { type, code, message } });
  }

  private recordMembers(batch: SampleBatch, item: number): string {
    const shown = this.records.read(batch, item);
    const [event, parse] = (shown && RECORDS.get(shown.record.type)) ?? [];
    if (!shown || !parse) return "";
    return membersOf({ event, ...shown.who, time: this.time.textOf(batch.time[item]), record: parse(shown.record) });
  }
}
