import { Item, NO_TIME, type SampleBatch } from "../../../synth/samples/sample-batch.js";
import { traceEventTypesOf } from "../../ftrace/recorded-events.js";
import { RecordType } from "../../perf-data/record.js";
import { parseComm, parseMmap, parseSwitch, parseTask } from "../../perf-data/sideband.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, EncoderContext } from "../encoder.js";
import { hexOf } from "../text/address-formatter.js";
import { fieldsFor, type TextOptions } from "../text/fields.js";
import { writeText } from "../text/fragments.js";
import { type ShownRecord, ShownRecordReader } from "../text/shown-records.js";
import { type Members, membersOf, sampleMembers } from "./members.js";

/** Long names could make one batch more text than a string holds. */
const ENOUGH_TEXT = 1 << 16;

const RECORDS = new Map<number, [name: string, parse: (record: ShownRecord["record"]) => object | undefined]>([
  [RecordType.Mmap, ["mmap", parseMmap]],
  [RecordType.Mmap2, ["mmap", parseMmap]],
  [RecordType.Comm, ["comm", parseComm]],
  [RecordType.Fork, ["fork", parseTask]],
  [RecordType.Exit, ["exit", parseTask]],
  [RecordType.Switch, ["switch", parseSwitch]],
  [RecordType.SwitchCpuWide, ["switch", parseSwitch]],
]);

/** Prints JSON Lines: an object for each sample, error and shown record. */
export class JsonEncoder implements Encoder {
  /** For each event. */
  private readonly members: Members[][];
  private readonly records: ShownRecordReader;

  constructor(
    private readonly options: TextOptions,
    private readonly encoding: EncoderContext,
  ) {
    const types = traceEventTypesOf(encoding.events, options.tracingData);
    const time: Members = (batch, sample) => membersOf({ time: this.timeOf(batch.time[sample]) });
    this.members = encoding.events.map((attr, event) =>
      sampleMembers({
        attr,
        type: types[event],
        fields: fieldsFor(attr, options, encoding.events),
        options,
        encoding,
        time,
      }),
    );
    this.records = new ShownRecordReader(encoding.events);
  }

  encode(batch: SampleBatch, out: ChunkWriter): void {
    let lines = "";
    for (let item = 0; item < batch.length; item++) {
      const members = this.membersOfItem(batch, item);
      if (members !== "") lines += `{${members.slice(1)}}\n`;
      if (lines.length < ENOUGH_TEXT) continue;
      writeText(lines, out);
      lines = "";
    }
    writeText(lines, out);
  }

  endWindow(): void {}

  private membersOfItem(batch: SampleBatch, item: number): string {
    const event = batch.event[item];
    if (event === Item.Error) return this.errorMembers(batch, item);
    if (event === Item.Record) return this.recordMembers(batch, item);
    let members = "";
    for (const part of this.members[event]) members += part(batch, item);
    return members;
  }

  private errorMembers(batch: SampleBatch, item: number): string {
    const { comm, pid, tid, cpu } = batch.contexts[batch.context[item]];
    const { type, code, message } = batch.details.get(item)?.error ?? {};
    const time = this.timeOf(batch.time[item]);
    const ip = `0x${hexOf(this.encoding.sites, batch.ip[item])}`;
    return membersOf({ event: "error", comm, pid, tid, cpu, time, ip, error: { type, code, message } });
  }

  private recordMembers(batch: SampleBatch, item: number): string {
    const shown = this.records.read(batch, item);
    const [event, parse] = (shown && RECORDS.get(shown.record.type)) ?? [];
    if (!shown || !parse) return "";
    return membersOf({ event, ...shown.who, time: this.timeOf(batch.time[item]), record: parse(shown.record) });
  }

  private timeOf(time: number): string | undefined {
    if (time === NO_TIME) return undefined;
    return String(
      this.options.timeSince
        ? this.encoding.earlierLines.elapsed(time, this.options)
        : this.encoding.origin.absolute(time),
    );
  }
}
