import { NO_SITE, type Site } from "../../../decoder/sites.js";
import { Item, type Lists, type SampleBatch } from "../../../synth/sample-batch.js";
import { SampleType } from "../../perf-data/attr.js";
import { encodeAuxtraceError } from "../../perf-data/auxtrace.js";
import { CpuMode, encodeRecord, RecordSize, RecordType } from "../../perf-data/record.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, Legend } from "../encoder.js";

/** A reader sorts one round at a time, so this bounds its memory. */
const RECORDS_PER_ROUND = 8192;
export const FINISHED_ROUND = encodeRecord(RecordType.FinishedRound, 0);

const LISTS = SampleType.Callchain | SampleType.Raw | SampleType.BranchStack;
const MAX_FIXED_BYTES = 72;
const SIZE_OFFSET = 6;

/** The low halves of the call chain entries that say whose addresses follow. */
const enum ContextMarker {
  Kernel = -128,
  User = -512,
}

/** Writes samples as the records of a perf.data, in the layout that `withSynthesizedEvents` declares. */
export class RecordEncoder implements Encoder {
  private readonly idLow: Int32Array;
  private readonly idHigh: Int32Array;
  private readonly sampleTypes: Int32Array;
  private readonly timeWords = new Int32Array(2);
  private readonly timeView = new DataView(this.timeWords.buffer);
  private inRound = 0;

  constructor(private readonly legend: Legend) {
    const ids = legend.events.map((attr) => attr.ids[0] ?? 0n);
    this.idLow = Int32Array.from(ids, (id) => Number(BigInt.asIntN(32, id)));
    this.idHigh = Int32Array.from(ids, (id) => Number(id >> 32n));
    this.sampleTypes = Int32Array.from(legend.events, (attr) => attr.sampleType);
  }

  encode(batch: SampleBatch, out: ChunkWriter): void {
    for (let item = 0; item < batch.length; ) {
      const first = item;
      const event = batch.event[item];
      if (event < 0) this.writeOtherItem(batch, item++, out);
      else {
        const end =
          this.sampleTypes[event] & LISTS ? item + 1 : Math.min(batch.length, item + RECORDS_PER_ROUND - this.inRound);
        item = this.writeSamples(batch, item, end, out);
      }
      this.inRound += item - first;
      if (this.inRound === RECORDS_PER_ROUND) this.endWindow(out);
    }
  }

  endWindow(out: ChunkWriter): void {
    if (this.inRound > 0) out.write(FINISHED_ROUND);
    this.inRound = 0;
  }

  /**
   * The hot loop: samples of one layout and thread, as 32-bit stores straight into the chunk. Returns the index after
   * the last that it wrote. A sample with lists must be asked for alone.
   */
  private writeSamples(batch: SampleBatch, first: number, end: number, out: ChunkWriter): number {
    // The words must be aligned, which a record of an old recording may have spoilt.
    if (out.at % 4 !== 0) out.flush();
    out.reserve(RecordSize.Max + MAX_FIXED_BYTES * (end - first));
    const { words } = out;
    const { idLow, idHigh, sampleTypes, timeWords } = this;
    const { low, high } = this.legend.sites;
    const { event, context, time, flags, ip, addr, period } = batch;
    const type = sampleTypes[event[first]];
    const token = context[first];
    const { pid, tid, cpu } = batch.contexts[token];
    let lastTime = Number.NaN;
    let start = 0;
    let at = out.at >> 2;
    let sample = first;
    for (
      ;
      sample < end && context[sample] === token && event[sample] >= 0 && sampleTypes[event[sample]] === type;
      sample++
    ) {
      const from = ip[sample];
      const to = addr[sample];
      start = at;
      words[at + 2] = idLow[event[sample]];
      words[at + 3] = idHigh[event[sample]];
      words[at + 4] = low[from];
      words[at + 5] = high[from];
      words[at + 6] = pid;
      words[at + 7] = tid;
      at += 8;
      if (type & SampleType.Time) {
        if (time[sample] !== lastTime) this.legend.origin.write(this.timeView, 0, time[sample]);
        lastTime = time[sample];
        words[at++] = timeWords[0];
        words[at++] = timeWords[1];
      }
      words[at++] = low[to];
      words[at++] = high[to];
      words[at++] = flags[sample];
      words[at++] = 0;
      if (type & SampleType.Cpu) {
        words[at++] = cpu;
        words[at++] = 0;
      }
      words[at++] = period[sample];
      words[at++] = period[sample] * 2 ** -32;
      const cpuMode = high[from === NO_SITE ? to : from] < 0 ? CpuMode.Kernel : CpuMode.User;
      words[start] = RecordType.Sample;
      words[start + 1] = cpuMode | ((at - start) << 18);
    }
    out.at = 4 * at;
    if (type & LISTS) this.addLists(batch, first, 4 * start, out);
    return sample;
  }

  private addLists(batch: SampleBatch, sample: number, start: number, out: ChunkWriter): void {
    const { view } = out;
    const type = this.sampleTypes[batch.event[sample]];
    if (type & SampleType.Callchain) out.at = this.putCallchain(view, out.at, batch.callchains, sample);
    if (type & SampleType.Raw) out.at = putRaw(out, out.at, batch.details.get(sample)?.raw ?? new Uint8Array());
    if (type & SampleType.BranchStack) out.at = this.putBranchStack(view, out.at, batch.lastBranches, sample);
    view.setUint16(start + SIZE_OFFSET, out.at - start, true);
  }

  private putAddress(view: DataView, at: number, site: Site): number {
    const { sites } = this.legend;
    return putWord(view, at, sites.low[site], sites.high[site]);
  }

  private putCallchain(view: DataView, start: number, chains: Lists, sample: number): number {
    let at = start + 8;
    let marker = 0;
    for (let entry = chains.start[sample]; entry < chains.end[sample]; entry++) {
      const site = chains.words[entry];
      const needed = this.legend.sites.isKernel(site) ? ContextMarker.Kernel : ContextMarker.User;
      if (needed !== marker) at = putWord(view, at, needed, -1);
      marker = needed;
      at = this.putAddress(view, at, site);
    }
    putWord(view, start, (at - start) / 8 - 1, 0);
    return at;
  }

  private putBranchStack(view: DataView, start: number, { words, start: from, end }: Lists, sample: number): number {
    let at = putWord(view, start, (end[sample] - from[sample]) / 3, 0);
    for (let entry = from[sample]; entry < end[sample]; entry += 3) {
      at = this.putAddress(view, at, words[entry]);
      at = this.putAddress(view, at, words[entry + 1]);
      at = putWord(view, at, words[entry + 2], 0);
    }
    return at;
  }

  private writeOtherItem(batch: SampleBatch, item: number, out: ChunkWriter): void {
    const { record, error } = batch.details.get(item) ?? {};
    if (record) out.write(record);
    else if (error && batch.event[item] === Item.Error) {
      const { pid, tid, cpu } = batch.contexts[batch.context[item]];
      const { sites, origin } = this.legend;
      const place = { pid, tid, cpu, ip: sites.address(batch.ip[item]), time: origin.absolute(batch.time[item]) };
      out.write(encodeAuxtraceError({ ...error, ...place }));
    }
  }
}

function putWord(view: DataView, at: number, low: number, high: number): number {
  view.setInt32(at, low, true);
  view.setInt32(at + 4, high, true);
  return at + 8;
}

/** The payload is padded so that, with its size, it fills whole words. */
function putRaw({ bytes, view }: ChunkWriter, at: number, raw: Uint8Array): number {
  const end = at + ((4 + raw.length + 7) & ~7);
  view.setUint32(at, end - at - 4, true);
  bytes.fill(0, at + 4, end).set(raw, at + 4);
  return end;
}
