import { Item, NO_TIME, type SampleBatch, type ThreadContext, type TraceFault } from "../../../synth/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Legend } from "../encoder.js";
import { escapeText } from "./escape.js";
import type { TextOptions } from "./fields.js";
import { writeText } from "./pieces.js";
import { hexOf } from "./places.js";

/** Prints the items that are no samples. */
export class OtherLines {
  constructor(
    readonly options: TextOptions,
    private readonly legend: Legend,
  ) {}

  write(batch: SampleBatch, item: number, out: ChunkWriter): void {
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
