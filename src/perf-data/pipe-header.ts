import { type FileSource, readBytes } from "../base/byte-source.js";
import { ItraceError } from "../base/errors.js";
import { decodeAttr, MIN_ATTR_SIZE } from "./attr.js";
import { type Contents, MAX_EVENTS } from "./contents.js";
import { BUILD_ID_ENTRY_PREFIX, Feature, isFlagFeature } from "./features.js";
import { FieldReader } from "./field-reader.js";
import { isCompressed, RecordSize, RecordType, type RecordView } from "./record.js";
import { RecordCursor } from "./record-cursor.js";

export const enum EventUpdate {
  Unit = 0,
  Scale = 1,
  Name = 2,
  Cpus = 3,
}

const MAX_TRACING_DATA_BYTES = 1 << 28;

/** Whether a record only holds what `attrs` and `features` do, so that a writer of those must not copy it as well. */
export function isHeaderRecord({ type, size, view, at }: RecordView): boolean {
  if (type === RecordType.EventUpdate) return size >= 16 && view.getUint32(at + 8, true) === EventUpdate.Name;
  return (type >= RecordType.HeaderAttr && type <= RecordType.HeaderBuildId) || type === RecordType.HeaderFeature;
}

/**
 * Gathers from a pipe's records what a file has in its header. They can be anywhere, as build ids are, so it walks them
 * all. It gives undefined on meeting a compressed record.
 */
export function readPipeHeader(source: FileSource, dataStart: number, end: number): Contents | undefined {
  const contents: Contents = { attrs: [], features: new Map(), dataStart, dataEnd: dataStart, damage: [] };
  const names = new Map<bigint, string>();
  const buildIds: Uint8Array[] = [];
  const cursor = new RecordCursor(source, dataStart, end);
  while (cursor.next()) {
    contents.dataEnd = cursor.position + cursor.size + cursor.payloadSize;
    if (isCompressed(cursor.type)) return undefined;
    if (!isHeaderRecord(cursor)) continue;
    const reader = new FieldReader(cursor.bytes, cursor.at + RecordSize.Header, cursor.at + cursor.size);
    if (cursor.type === RecordType.HeaderAttr) addAttr(reader, cursor, contents);
    else if (cursor.type === RecordType.HeaderFeature) addFeature(reader, contents);
    else if (cursor.type === RecordType.HeaderTracingData) addTracingData(source, cursor, contents);
    else if (cursor.type === RecordType.EventUpdate && reader.skip(8))
      names.set(reader.u64(), reader.text(reader.left));
    else if (cursor.type === RecordType.HeaderBuildId && reader.skip(BUILD_ID_ENTRY_PREFIX - RecordSize.Header)) {
      buildIds.push(new Uint8Array(cursor.bytes.subarray(cursor.at, cursor.at + cursor.size)));
    }
    if (reader.failed) contents.damage.push({ offset: cursor.position, message: "a header record is corrupt" });
    if (contents.attrs.length > MAX_EVENTS) {
      throw new ItraceError("LIMIT", `${source.name} has more than ${MAX_EVENTS} events`);
    }
  }
  // What follows the last record is left out of the data, so no later walk will report it.
  contents.damage.push(...cursor.damage.filter(({ offset }) => offset >= contents.dataEnd));
  if (buildIds.length > 0) contents.features.set(Feature.BuildId, Buffer.concat(buildIds));
  for (const attr of contents.attrs) attr.name = attr.ids.map((id) => names.get(id)).find(Boolean) ?? "";
  return contents;
}

function addAttr(reader: FieldReader, record: RecordView, { attrs }: Contents): void {
  const stated = reader.left >= MIN_ATTR_SIZE ? record.view.getUint32(reader.at + 4, true) : 0;
  const raw = reader.copy(Math.max(stated, MIN_ATTR_SIZE));
  if (!reader.failed) attrs.push(decodeAttr(raw, [...reader.words(reader.left >> 3)]));
}

function addFeature(reader: FieldReader, { features }: Contents): void {
  const bit = reader.size64();
  // The list ends with an empty feature whose number is one past the last that the writer knew.
  const isEndMark = reader.left === 0 && !isFlagFeature(bit);
  if (bit > 0 && bit < Feature.Limit && !isEndMark) features.set(bit, reader.copy(reader.left));
}

function addTracingData(source: FileSource, cursor: RecordCursor, { features }: Contents): void {
  if (cursor.payloadSize > MAX_TRACING_DATA_BYTES) {
    throw new ItraceError("LIMIT", `${source.name} has more than ${MAX_TRACING_DATA_BYTES} bytes of tracing data`);
  }
  features.set(Feature.TracingData, readBytes(source, cursor.position + cursor.size, cursor.payloadSize));
}
