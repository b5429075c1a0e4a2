// The few messages of Perfetto's trace format that itrace writes, apart from the slices.

import { PbfWriter } from "pbf";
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

/** A field's number, and its value: a varint, text, or a message. */
export type Field = readonly [number, number | bigint | string | readonly Field[]];

export function encode(fields: readonly Field[]): Uint8Array {
  const writer = new PbfWriter();
  writeFields(fields, writer);
  return writer.finish();
}

function writeFields(fields: readonly Field[], writer: PbfWriter): void {
  for (const [number, value] of fields) {
    if (typeof value === "object") writer.writeMessage(number, writeFields, value);
    else if (typeof value === "string") writer.writeStringField(number, value.replace(/\p{Surrogate}/gu, "\ufffd"));
    else if (typeof value === "number") writer.writeVarintField(number, value);
    else append(writer, [...varintOf(BigInt(number << 3)), ...varintOf(value)]);
  }
}

function packet(...fields: Field[]): Uint8Array {
  return encode([[Trace.Packet, [[Packet.SequenceId, SEQUENCE], ...fields]]]);
}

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

export function processPacket(track: number, pid: number, name: string): Uint8Array {
  return trackPacket(track, [
    Descriptor.Process,
    [
      [Task.Pid, pid],
      [Task.ProcessName, name],
    ],
  ]);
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

export function instantPacket(
  track: number,
  time: bigint,
  category: string,
  name: string,
  details: Field[],
): Uint8Array {
  const event: Field[] = [
    [TrackEvent.Type, EventType.Instant],
    [TrackEvent.Track, track],
    [TrackEvent.Category, category],
    [TrackEvent.Name, name],
  ];
  return packet([Packet.Timestamp, time], [Packet.TrackEvent, [...event, ...details]]);
}

/** One of the arguments that a slice or an instant shows. */
export function annotation(name: string, value: string | bigint): Field {
  const isInteger = typeof value === "bigint" && BigInt.asIntN(64, value) === value;
  const shown: Field = isInteger
    ? [Annotation.Integer, value]
    : [Annotation.Text, typeof value === "bigint" ? `0x${value.toString(16)}` : value];
  return [TrackEvent.Annotation, [[Annotation.Name, name], shown]];
}
