// The few messages of Perfetto's trace format that itrace writes, apart from the slices.

import { PbfWriter } from "pbf";
import type { CallSource } from "../../../../synth/calls/call-events.js";
import { hexText } from "../../../base/escape.js";
import { append, varintOf } from "../varint.js";

export const enum Trace {
  Packet = 1,
}

export const enum Packet {
  Timestamp = 8,
  SequenceId = 10,
  TrackEvent = 11,
  InternedData = 12,
  SequenceFlags = 13,
  TrackDescriptor = 60,
}

export const enum TrackEvent {
  Annotation = 4,
  Type = 9,
  NameId = 10,
  Track = 11,
  Category = 22,
  Name = 23,
}

export const enum EventType {
  Begin = 1,
  End = 2,
  Instant = 3,
}

const enum Descriptor {
  Track = 1,
  Name = 2,
  Process = 3,
  Thread = 4,
  Parent = 5,
}

const enum Task {
  Pid = 1,
  Tid = 2,
  ThreadName = 5,
  ProcessName = 6,
}

const enum Annotation {
  Integer = 4,
  Text = 6,
  Name = 10,
}

const enum Interned {
  EventName = 2,
}

const enum Entry {
  Id = 1,
  Name = 2,
}

export const SEQUENCE = 1;
const INCREMENTAL_STATE_CLEARED = 1;
/** A clock that starts at 0 is moved on by this, because Perfetto has no time before 0 for inferred callers. */
const HEAD_START = 1_000_000n;

/** A field's number, and its value: a varint, text, or a message, which may be encoded already. */
export type Field = readonly [number, number | bigint | string | readonly Field[] | Uint8Array];

/** A new one would have to grow several times for each packet. */
const scratch = new PbfWriter();

export function encode(fields: readonly Field[]): Uint8Array {
  scratch.pos = 0;
  writeFields(fields, scratch);
  return Buffer.from(scratch.buf.subarray(0, scratch.pos));
}

function writeFields(fields: readonly Field[], writer: PbfWriter): void {
  for (const [number, value] of fields) {
    if (value instanceof Uint8Array) writer.writeBytesField(number, value);
    else if (typeof value === "object") writer.writeMessage(number, writeFields, value);
    else if (typeof value === "string") writer.writeStringField(number, value.replace(/\p{Surrogate}/gu, "\ufffd"));
    else if (typeof value === "number") writer.writeVarintField(number, value);
    else append(writer, [...varintOf(BigInt(number << 3)), ...varintOf(value)]);
  }
}

function packet(...fields: Field[]): Uint8Array {
  return encode([[Trace.Packet, [[Packet.SequenceId, SEQUENCE], ...fields]]]);
}

/** Starts a trace, and each window: the names before it are forgotten. */
export function firstPacket(): Uint8Array {
  return packet([Packet.SequenceFlags, INCREMENTAL_STATE_CLEARED]);
}

export function namePacket(id: number, name: string): Uint8Array {
  const entry: Field[] = [
    [Entry.Id, id],
    [Entry.Name, name],
  ];
  return packet([Packet.InternedData, [[Interned.EventName, entry]]]);
}

function trackPacket(track: number, ...fields: Field[]): Uint8Array {
  return packet([Packet.TrackDescriptor, [[Descriptor.Track, track], ...fields]]);
}

export function processPacket(track: number, pid: number, name: string | undefined): Uint8Array {
  const names: Field[] = name === undefined ? [] : [[Task.ProcessName, name]];
  return trackPacket(track, [Descriptor.Process, [[Task.Pid, pid], ...names]]);
}

export function threadPacket(track: number, pid: number, tid: number, name: string): Uint8Array {
  return trackPacket(track, [
    Descriptor.Thread,
    [
      [Task.Pid, pid],
      [Task.Tid, tid],
      [Task.ThreadName, name],
    ],
  ]);
}

export function namedTrackPacket(track: number, name: string, parent?: number): Uint8Array {
  const parents: Field[] = parent === undefined ? [] : [[Descriptor.Parent, parent]];
  return trackPacket(track, [Descriptor.Name, name], ...parents);
}

export interface NamedEvent {
  readonly category?: string;
  readonly name: string;
  readonly details?: readonly Field[];
}

/** An instant, or the start of a slice. */
export function eventPacket(type: EventType, track: number, time: bigint, event: NamedEvent): Uint8Array {
  const { category, name, details = [] } = event;
  const categories: Field[] = category === undefined ? [] : [[TrackEvent.Category, category]];
  const fields: Field[] = [[TrackEvent.Type, type], [TrackEvent.Track, track], ...categories, [TrackEvent.Name, name]];
  return packet([Packet.Timestamp, time], [Packet.TrackEvent, [...fields, ...details]]);
}

/** `fields` are more fields of the event. */
export function slicePacket(type: EventType, track: number, time: bigint, fields: Uint8Array): Uint8Array {
  const head = encode([
    [TrackEvent.Type, type],
    [TrackEvent.Track, track],
  ]);
  return packet([Packet.Timestamp, time], [Packet.TrackEvent, Buffer.concat([head, fields])]);
}

export function timestampOf(time: number, { hasTime, origin }: Pick<CallSource, "hasTime" | "origin">): bigint {
  const timestamp = (hasTime ? origin : HEAD_START) + BigInt(time);
  return timestamp < 0n ? 0n : timestamp;
}

/** One of the arguments that a slice or an instant shows. */
export function annotation(name: string, value: string | bigint): Field {
  const isInteger = typeof value === "bigint" && BigInt.asIntN(64, value) === value;
  const shown: Field = isInteger
    ? [Annotation.Integer, value]
    : [Annotation.Text, typeof value === "bigint" ? hexText(value) : value];
  return [TrackEvent.Annotation, [[Annotation.Name, name], shown]];
}
