// The letters G and L give the recorded samples a call chain and a branch stack from the trace.

import type { SiteTable } from "../../../decoder/code/sites.js";
import type { ItraceOptions } from "../../../synth/itrace-options.js";
import type { Lists, SampleBatch } from "../../../synth/samples/sample-batch.js";
import { BranchSampleType, deriveAttr, type EventAttr, ReadFormat, SampleType } from "../../perf-data/attr.js";
import { isDummy } from "../../perf-data/event-kinds.js";
import { encodeRecord, RecordSize, RecordType } from "../../perf-data/record.js";
import type { Sample } from "../../perf-data/sample.js";
import { ContextMarker } from "./context-marker.js";

/** Stacks that an event has of its own stay as they are. */
export function withAddedStacks(attr: EventAttr, options: ItraceOptions): EventAttr {
  const wanted =
    (options.addedCallchainDepth > 0 ? SampleType.Callchain : 0) |
    (options.addedLastBranchDepth > 0 ? SampleType.BranchStack : 0);
  const added = wanted & ~attr.sampleType;
  if (added === 0 || isDummy(attr)) return attr;
  const branchSampleType = added & SampleType.BranchStack ? BranchSampleType.Any : attr.branchSampleType;
  return deriveAttr(attr, { name: attr.name, ids: attr.ids, sampleType: attr.sampleType | added, branchSampleType });
}

/** A sample record, and what it is to gain. */
export interface Gain {
  readonly record: Uint8Array;
  readonly parsed: Sample;
  /** The size of the record's header and of its words up to the period. */
  readonly leadingSize: number;
  readonly readFormat: number;
  /** `SampleType`s. */
  readonly added: number;
}

/** The record with the stacks of `batch`'s `sample`. They are left empty if the record would outgrow its size field. */
export function recordWithStacks(gain: Gain, batch: SampleBatch, sample: number, sites: SiteTable): Uint8Array {
  const { record, parsed, leadingSize, added } = gain;
  const chain = callchainWords(batch.callchains, sample, sites);
  const branches = branchWords(batch.lastBranches, sample, sites);
  // Beside the two lists, the record gains their counts and perhaps an id.
  const fits = record.length + 8 * (chain.length + branches.length + 3) <= RecordSize.Max;
  const listOf = (type: SampleType, words: bigint[], count: number): Uint8Array =>
    new Uint8Array(BigUint64Array.from(added & type ? (fits ? [BigInt(count), ...words] : [0n]) : []).buffer);
  const chainAt = leadingSize + counterBytes(parsed, gain.readFormat);
  const branchesAt =
    chainAt + (parsed.callchain ? 8 + parsed.callchain.byteLength : 0) + (parsed.raw ? 4 + parsed.raw.length : 0);
  return encodeRecord(
    RecordType.Sample,
    record[4] | (record[5] << 8),
    record.subarray(RecordSize.Header, chainAt),
    listOf(SampleType.Callchain, chain, chain.length),
    record.subarray(chainAt, branchesAt),
    listOf(SampleType.BranchStack, branches, branches.length / 3),
    record.subarray(branchesAt),
  );
}

function callchainWords({ words, start, end }: Lists, sample: number, sites: SiteTable): bigint[] {
  const chain = [...words.subarray(start[sample], end[sample])];
  return chain.flatMap((site, at) => {
    const isKernel = sites.isKernel(site);
    const needsMarker = at === 0 || isKernel !== sites.isKernel(chain[at - 1]);
    return [
      ...(needsMarker ? [BigInt(isKernel ? ContextMarker.Kernel : ContextMarker.User)] : []),
      sites.address(site),
    ];
  });
}

function branchWords({ words, start, end }: Lists, sample: number, sites: SiteTable): bigint[] {
  const entries = words.subarray(start[sample], end[sample]);
  return Array.from(entries, (word, at) => (at % 3 === 2 ? BigInt(word >>> 0) : sites.address(word)));
}

function counterBytes({ read }: Sample, readFormat: number): number {
  if (!read) return 0;
  const words = [
    read.timeEnabled,
    read.timeRunning,
    ...read.values.flatMap(({ value, id, lost }) => [value, id, lost]),
  ];
  return 8 * words.filter((word) => word !== undefined).length + (readFormat & ReadFormat.Group ? 8 : 0);
}
