import {
  Item,
  NO_TIME,
  type SampleBatch,
  type ThreadContext,
  type TraceFault,
} from "../../../synth/samples/sample-batch.js";
import { escapeText } from "../../base/escape.js";
import { type EventAttr, SampleType } from "../../perf-data/attr.js";
import { isDummy } from "../../perf-data/event-kinds.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { EncoderContext } from "../encoder.js";
import { hexOf } from "./address-formatter.js";
import { type Field, fieldsFor, showsCallchain, type TextOptions } from "./fields.js";
import { writeText } from "./fragments.js";
import { secondsText, whenText, whoText } from "./line-start.js";
import { ShownRecordReader } from "./shown-records.js";

/** Prints the items that are no samples. */
export class OtherLines {
  private readonly records: ShownRecordReader;

  constructor(
    private readonly options: TextOptions,
    private readonly encoding: EncoderContext,
  ) {
    this.records = new ShownRecordReader(encoding.events);
  }

  write(batch: SampleBatch, item: number, out: ChunkWriter): void {
    if (batch.event[item] === Item.Record) return writeText(this.recordLine(batch, item), out);
    const error = batch.details.get(item)?.error;
    if (!error) return;
    const ip = hexOf(this.encoding.sites, batch.ip[item]);
    writeText(this.errorText(error, batch.contexts[batch.context[item]], batch.time[item], ip), out);
  }

  private recordLine(batch: SampleBatch, item: number): string {
    const shown = this.records.read(batch, item);
    if (!shown) return "";
    const fields = this.fieldsOfRecords(shown.attr);
    const who = whoText(shown.who, fields, fields.has("ip") && showsCallchain(shown.attr, this.options));
    return `${who}${fields.has("time") ? this.timeText(batch.time[item]) : ""}PERF_RECORD_${shown.text}\n`;
  }

  /** perf gives the records of its dummy event a processor even where they have none. */
  private fieldsOfRecords(attr: EventAttr): Set<Field> {
    return fieldsFor(
      isDummy(attr) ? { ...attr, sampleType: attr.sampleType | SampleType.Cpu } : attr,
      this.options,
      this.encoding.events,
    );
  }

  private timeText(time: number): string {
    const { options, encoding } = this;
    const absolute = encoding.origin.absolute(time);
    const isElapsed = options.timeSince && absolute > 0n;
    return whenText(isElapsed ? this.encoding.earlierLines.elapsed(time, options) : absolute, options.nanoseconds);
  }

  private errorText(
    { type, code, message }: TraceFault,
    { cpu, pid, tid }: ThreadContext,
    time: number,
    ip: string,
  ): string {
    const seconds = time === NO_TIME ? "0" : secondsText(this.encoding.origin.absolute(time));
    const where = `cpu ${cpu} pid ${pid} tid ${tid} ip ${ip === "0" ? "0" : `0x${ip}`}`;
    return ` ${type === 1 ? "instruction trace" : "unknown AUX"} error type ${type} time ${seconds} ${where} code ${code}: ${escapeText(message)}\n`;
  }
}
