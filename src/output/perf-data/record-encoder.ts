import { NO_SITE, type Site } from "../../../decoder/code/sites.js";
import { Item, type Lists, type SampleBatch } from "../../../synth/samples/sample-batch.js";
import { SampleType } from "../../perf-data/attr.js";
import { encodeAuxtraceError } from "../../perf-data/auxtrace.js";
import { CpuMode, encodeRecord, RecordSize, RecordType } from "../../perf-data/record.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, EncoderContext } from "../encoder.js";
import { BranchRecords, isPlainBranchEvent } from "./branch-records.js";
import { ContextMarker } from "./context-marker.js";

/** A reader sorts one round at a time, so this bounds its memory. */
const RECORDS_PER_ROUND = 8192;
export const FINISHED_ROUND = encodeRecord(RecordType.FinishedRound, 0);

/** Writes samples as the records of a perf.data, in the layout that `withSynthesizedEvents` declares. */
export class RecordEncoder implements Encoder {
  private readonly idLow: Int32Array;
  private readonly idHigh: Int32Array;
  private readonly sampleTypes: Int32Array;
  private readonly isPlainBranch: boolean[];
  private readonly branches: BranchRecords | undefined;
  private inRound = 0;

  constructor(private readonly encoding: EncoderContext) {
    const ids = encoding.events.map((attr) => attr.ids[0] ?? 0n);
    this.idLow = Int32Array.from(ids, (id) => Number(BigInt.asIntN(32, id)));
    this.idHigh = Int32Array.from(ids, (id) => Number(id >> 32n));
    this.sampleTypes = Int32Array.from(encoding.events, (attr) => attr.sampleType);
    this.isPlainBranch = encoding.events.map(isPlainBranchEvent);
    this.branches = BranchRecords.create(encoding);
  }

  encode(batch: SampleBatch, out: ChunkWriter): void {
    const { branches } = this;
    branches?.load(batch);
    for (let item = 0; item < batch.length; ) {
      const first = item;
      const event = batch.event[item];
      if (branches && event >= 0 && this.isPlainBranch[event])
        item = branches.write(item, Math.min(batch.length, item + RECORDS_PER_ROUND - this.inRound), out);
      if (event < 0) this.writeOtherItem(batch, item++, out);
      else if (item === first) this.writeSample(batch, item++, out);
      this.inRound += item - first;
      if (this.inRound === RECORDS_PER_ROUND) this.endRound(out);
    }
  }

  /** Records have nothing to learn. Without WebAssembly, or with stacks, they are too slow to wait for their turn. */
  prepare({ length, callchains, lastBranches }: SampleBatch): boolean {
    return length === 0 || (this.branches !== undefined && callchains.size + lastBranches.size === 0);
  }

  endWindow(out: ChunkWriter): void {
    this.endRound(out);
    this.branches?.forgetContexts();
  }

  private endRound(out: ChunkWriter): void {
    if (this.inRound > 0) out.write(FINISHED_ROUND);
    this.inRound = 0;
  }

  /** In 32-bit stores, since a BigInt for each word would cost many times as much. */
  private writeSample(batch: SampleBatch, sample: number, out: ChunkWriter): void {
    out.reserve(RecordSize.Max);
    const { view, at: start } = out;
    const { sites, origin } = this.encoding;
    const event = batch.event[sample];
    const type = this.sampleTypes[event];
    const { pid, tid, cpu } = batch.contexts[batch.context[sample]];
    const ip = batch.ip[sample];
    const addr = batch.addr[sample];
    const period = batch.period[sample];
    let at = putWord(view, start + RecordSize.Header, this.idLow[event], this.idHigh[event]);
    at = this.putAddress(view, at, ip);
    at = putWord(view, at, pid, tid);
    if (type & SampleType.Time) {
      origin.write(view, at, batch.time[sample]);
      at += 8;
    }
    at = this.putAddress(view, at, addr);
    at = putWord(view, at, batch.flags[sample], 0);
    if (type & SampleType.Cpu) at = putWord(view, at, cpu, 0);
    if (type & SampleType.Period) at = putWord(view, at, period, period * 2 ** -32);
    if (type & SampleType.Callchain) at = this.putCallchain(view, at, batch.callchains, sample);
    if (type & SampleType.Raw) at = putRaw(out, at, batch, sample);
    if (type & SampleType.BranchStack) at = this.putBranchStack(view, at, batch.lastBranches, sample);
    const cpuMode = sites.isKernel(ip === NO_SITE ? addr : ip) ? CpuMode.Kernel : CpuMode.User;
    putWord(view, start, RecordType.Sample, cpuMode | ((at - start) << 16));
    out.at = at;
  }

  private putAddress(view: DataView, at: number, site: Site): number {
    const { sites } = this.encoding;
    return putWord(view, at, sites.low[site], sites.high[site]);
  }

  private putCallchain(view: DataView, start: number, chains: Lists, sample: number): number {
    let at = start + 8;
    let marker = 0;
    for (let entry = chains.start[sample]; entry < chains.end[sample]; entry++) {
      const site = chains.words[entry];
      const needed = this.encoding.sites.isKernel(site) ? ContextMarker.Kernel : ContextMarker.User;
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
      const { sites, origin } = this.encoding;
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
function putRaw({ bytes, view }: ChunkWriter, at: number, batch: SampleBatch, sample: number): number {
  const { payloads } = batch;
  const start = payloads.start[sample];
  const size = payloads.end[sample] - start;
  if (size > 0) {
    view.setUint32(at, size, true);
    for (let done = 0; done < size; done += 4) view.setInt32(at + 4 + done, payloads.view.getInt32(start + done));
    return at + 4 + size;
  }
  const raw = batch.rawOf(sample) ?? new Uint8Array();
  const end = at + ((4 + raw.length + 7) & ~7);
  view.setUint32(at, end - at - 4, true);
  bytes.fill(0, at + 4, end).set(raw, at + 4);
  return end;
}
