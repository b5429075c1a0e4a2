// A recording of a single event may have no ids in its records. Once events are added to it, every record needs one.

import { deriveAttr, type EventAttr, SampleType } from "../../perf-data/attr.js";
import { encodeRecord, RecordSize, RecordType, type RecordView } from "../../perf-data/record.js";

export function withIdentifier(attr: EventAttr, spareId: bigint): EventAttr {
  if (attr.sampleType & SampleType.Identifier) return attr;
  const ids = attr.ids.length > 0 ? attr.ids : [spareId];
  return deriveAttr(attr, { name: attr.name, ids, sampleType: attr.sampleType | SampleType.Identifier });
}

/** The record as `attr` now has it: the id comes first in a sample, and last in any other record of the kernel. */
export function recordWithIdentifier(record: Uint8Array, { type, misc }: RecordView, attr: EventAttr): Uint8Array {
  const body = record.subarray(RecordSize.Header);
  const id = new Uint8Array(BigUint64Array.of(attr.ids[0]).buffer);
  if (type === RecordType.Sample) return encodeRecord(type, misc, id, body);
  return attr.sampleIdAll ? encodeRecord(type, misc, body, id) : encodeRecord(type, misc, body);
}
