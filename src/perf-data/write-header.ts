// What goes around the records of a new recording. Features should first go through `featuresFor`.

import { ItraceError } from "../base/errors.js";
import { type EventAttr, encodeAttr, MIN_ATTR_SIZE, resizeAttr } from "./attr.js";
import { FILE_HEADER_SIZE, MAGIC, PIPE_HEADER_SIZE, SECTION_SIZE } from "./contents.js";
import { eventDescriptionsOf, Feature, type Features, isFlagFeature, splitBuildIds } from "./features.js";
import { FILE_HEADER } from "./file-header.js";
import { alignUp, paddedText, u32s, u64s } from "./layout.js";
import { EventUpdate } from "./pipe-header.js";
import { encodeRecord, RecordSize, RecordType } from "./record.js";

/** From a pipe, perf copies an attr at the size that it knows, so the ids after a shorter one would become fields. */
const PIPE_ATTR_SIZE = 128;
const FEATURE_RECORD_PREFIX = 16;

/** The features of a recording, made true for a plain copy of it that has `attrs` and no AUX data. */
export function featuresFor(attrs: readonly EventAttr[], original: Features): Map<number, Uint8Array> {
  const features = new Map(original);
  for (const bit of [Feature.Auxtrace, Feature.Compressed, Feature.DirFormat]) features.delete(bit);
  // Groups name their events by index.
  const keptInPlace = eventDescriptionsOf(original)?.every((old, index) => old.ids[0] === attrs[index]?.ids[0]);
  if (!keptInPlace) features.delete(Feature.GroupDesc);
  return features.set(Feature.EventDesc, encodeEventDescriptions(attrs));
}

function encodeEventDescriptions(attrs: readonly EventAttr[]): Uint8Array {
  const { encoded, attrSize } = encodeAtOneSize(attrs);
  const events = attrs.flatMap(({ name, ids }, index) => {
    const text = paddedText(name);
    return [encoded[index], u32s(ids.length, text.length), text, u64s(ids)];
  });
  return Buffer.concat([u32s(attrs.length, attrSize), ...events]);
}

/** All that comes before the records of a file. As it stands, it describes a file whose writer did not finish. */
export function filePrologue(attrs: readonly EventAttr[]): Uint8Array {
  const { table, ...places } = layOutAttrs(attrs);
  return Buffer.concat([encodeFileHeader(places, 0, []), table]);
}

/** To finish a file after `dataSize` bytes of records: append `trailer`, then write `header` at offset 0. */
export function fileEpilogue(
  attrs: readonly EventAttr[],
  features: Features,
  dataSize: number,
): { trailer: Uint8Array; header: Uint8Array } {
  const { table, ...places } = layOutAttrs(attrs);
  const sorted = inOrder(features);
  let offset = places.dataOffset + dataSize + SECTION_SIZE * sorted.length;
  const sections = sorted.map(([, bytes]) => {
    offset += bytes.length;
    return u64s(offset - bytes.length, bytes.length);
  });
  const bits = sorted.map(([bit]) => bit);
  const trailer = Buffer.concat([...sections, ...sorted.map(([, bytes]) => bytes)]);
  return { trailer, header: encodeFileHeader(places, dataSize, bits) };
}

interface Places {
  attrEntrySize: number;
  attrsOffset: number;
  attrsSize: number;
  dataOffset: number;
}

function layOutAttrs(attrs: readonly EventAttr[]): Places & { table: Buffer } {
  const { encoded, attrSize } = encodeAtOneSize(attrs);
  const ids = attrs.map((attr) => u64s(attr.ids));
  let offset = FILE_HEADER_SIZE;
  const entries = ids.flatMap(({ length }, index) => {
    offset += length;
    return [encoded[index], u64s(offset - length, length)];
  });
  const attrEntrySize = attrSize + SECTION_SIZE;
  const attrsSize = attrEntrySize * attrs.length;
  const table = Buffer.concat([...ids, ...entries]);
  return { table, attrEntrySize, attrsOffset: offset, attrsSize, dataOffset: offset + attrsSize };
}

function encodeFileHeader(places: Places, dataSize: number, featureBits: number[]): Buffer {
  const header = Buffer.alloc(FILE_HEADER_SIZE);
  header.write(MAGIC, "latin1");
  FILE_HEADER.encode({ ...places, size: FILE_HEADER_SIZE, dataSize }, header);
  for (const bit of featureBits) header[FILE_HEADER.span + (bit >> 3)] |= 1 << (bit & 7);
  return header;
}

/** All that comes before the records of a pipe. Records for which `isHeaderRecord` holds must not follow it. */
export function pipePrologue(attrs: readonly EventAttr[], features: Features): Uint8Array {
  return Buffer.concat([
    Buffer.from(MAGIC, "latin1"),
    u64s(PIPE_HEADER_SIZE),
    ...attrs.map(attrRecord),
    ...inOrder(features).flatMap(([bit, bytes]) => featureRecords(bit, bytes)),
    ...attrs.filter(({ ids }) => ids.length > 0).map(nameRecord),
  ]);
}

function attrRecord(attr: EventAttr): Uint8Array {
  const encoded = encodeAttr(attr);
  const body = Buffer.concat([resizeAttr(encoded, Math.max(encoded.length, PIPE_ATTR_SIZE)), u64s(attr.ids)]);
  if (RecordSize.Header + body.length > RecordSize.Max) {
    throw new ItraceError("LIMIT", `an event has ${attr.ids.length} ids, too many for a pipe; write a file instead`);
  }
  return encodeRecord(RecordType.HeaderAttr, 0, body);
}

function nameRecord({ ids, name }: EventAttr): Uint8Array {
  return encodeRecord(RecordType.EventUpdate, 0, u64s(EventUpdate.Name, ids[0]), paddedText(name.slice(0, 4096)));
}

function featureRecords(bit: number, bytes: Uint8Array): Uint8Array[] {
  if (bit === Feature.BuildId) {
    return splitBuildIds(bytes).map((entry) => Buffer.concat([u32s(RecordType.HeaderBuildId), entry.subarray(4)]));
  }
  if (bit === Feature.TracingData) {
    const payload = Buffer.concat([bytes], alignUp(bytes.length, 8));
    return [encodeRecord(RecordType.HeaderTracingData, 0, u32s(payload.length)), payload];
  }
  if (bit >= Feature.FirstOwn) return [];
  const size = FEATURE_RECORD_PREFIX + bytes.length;
  // A pipe has no way to carry a larger feature, and perf gives up on an empty one there, though not in a file.
  if (size > RecordSize.Max || (bytes.length === 0 && !isFlagFeature(bit))) return [];
  // It is not padded, because perf tells the versions of some features apart by their size.
  return [u32s(RecordType.HeaderFeature, size * 0x10000), u64s(bit), bytes];
}

/** A table has one size for all its attrs. */
function encodeAtOneSize(attrs: readonly EventAttr[]): { encoded: Uint8Array[]; attrSize: number } {
  const smallest = attrs.map((attr) => encodeAttr(attr));
  const attrSize = Math.max(MIN_ATTR_SIZE, ...smallest.map(({ length }) => length));
  return { encoded: smallest.map((bytes) => resizeAttr(bytes, attrSize)), attrSize };
}

function inOrder(features: Features): [number, Uint8Array][] {
  return [...features].sort(([a], [b]) => a - b);
}
