import type { Site } from "../../../decoder/code/sites.js";
import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, EncoderContext } from "../encoder.js";
import { type ColumnNote, type Columns, columnBytes, columnsAt } from "./column-layout.js";

/** Lays batches out as columns of plain values, which mean the same in any thread. */
export class ColumnEncoder implements Encoder {
  private sentContexts = 0;

  constructor(private readonly encoding: EncoderContext) {}

  encode(batch: SampleBatch, out: ChunkWriter): void {
    const { length } = batch;
    if (length === 0) return;
    const stackWords = batch.callchains.size + batch.lastBranches.size;
    out.reserve(columnBytes(length, stackWords));
    const note: ColumnNote = {
      at: out.at,
      length,
      stackWords,
      firstContext: this.sentContexts,
      contexts: batch.contexts.slice(this.sentContexts).map(({ comm, moment }) => ({ comm, moment })),
      details: new Map([...batch.details].map(([item, { error, raw }]) => [item, { error, raw }])),
      payloads: batch.payloads.copy(length),
    };
    const columns = columnsAt(out.bytes, note);
    this.fillFixed(batch, columns);
    this.fillStacks(batch, columns);
    out.note(note);
    out.at += columnBytes(length, stackWords);
    this.sentContexts = batch.contexts.length;
  }

  endWindow(): void {
    this.sentContexts = 0;
  }

  private fillFixed(batch: SampleBatch, columns: Columns): void {
    const { length } = batch;
    const [time, ip, addr] = [columns.time, columns.ip, columns.addr].map(viewOf);
    columns.event.set(batch.event.subarray(0, length));
    columns.flags.set(batch.flags.subarray(0, length));
    columns.period.set(batch.period.subarray(0, length));
    columns.context.set(batch.context.subarray(0, length));
    for (let sample = 0; sample < length; sample++) {
      const { pid, tid, cpu } = batch.contexts[batch.context[sample]];
      columns.pid[sample] = pid;
      columns.tid[sample] = tid;
      columns.cpu[sample] = cpu;
      this.encoding.origin.write(time, 8 * sample, batch.time[sample]);
      this.putAddress(ip, sample, batch.ip[sample]);
      this.putAddress(addr, sample, batch.addr[sample]);
    }
  }

  private fillStacks({ length, callchains, lastBranches }: SampleBatch, columns: Columns): void {
    const stacks = viewOf(columns.stacks);
    for (let sample = 0, word = 0; sample < length; sample++) {
      for (let at = callchains.start[sample]; at < callchains.end[sample]; at++)
        this.putAddress(stacks, word++, callchains.words[at]);
      columns.callchainEnd[sample] = word;
      for (let at = lastBranches.start[sample]; at < lastBranches.end[sample]; at += 3) {
        this.putAddress(stacks, word++, lastBranches.words[at]);
        this.putAddress(stacks, word++, lastBranches.words[at + 1]);
        stacks.setInt32(8 * word, lastBranches.words[at + 2], true);
        stacks.setInt32(8 * word++ + 4, 0, true);
      }
      columns.branchesEnd[sample] = word;
    }
  }

  private putAddress(column: DataView, index: number, site: Site): void {
    const { low, high } = this.encoding.sites;
    column.setInt32(8 * index, low[site], true);
    column.setInt32(8 * index + 4, high[site], true);
  }
}

function viewOf({ buffer, byteOffset, byteLength }: BigUint64Array): DataView {
  return new DataView(buffer, byteOffset, byteLength);
}
