import type { ChunkWriter } from "../../../output/chunk-writer.js";
import { varintOf } from "../varint.js";
import { EventType, encode, Packet, SEQUENCE, slicePacket, Trace, TrackEvent } from "./packets.js";

const enum Wire {
  Varint = 0,
  Bytes = 2,
}

/** The low four bytes of a time stamp's varint hold this much. The others seldom change. */
const LOW_RANGE = 2 ** 28;
/** Lengths are written as one byte where the further fields of an event take no more than this. */
const MAX_SHORT_FIELDS = 80;
const MAX_SHORT_PACKET = 128;

/** Writes the two packets of each slice by hand: they are nearly all of a trace, and this allocates nothing. */
export class SliceWriter {
  /** Set this before `begin` and `end`. As an argument, a double might have to be allocated. */
  time = 0;
  private rangeStart = Number.NaN;
  private readonly high = new DataView(new ArrayBuffer(8));
  private highLength = 0;

  constructor(
    private readonly out: ChunkWriter,
    private readonly timestampOf: (time: number) => bigint,
  ) {}

  /** `fields` are more fields of the event. */
  begin(track: number, nameId: number, fields?: Uint8Array): void {
    if (fields && fields.length > MAX_SHORT_FIELDS)
      return this.addLong(EventType.Begin, track, Buffer.concat([encode([[TrackEvent.NameId, nameId]]), fields]));
    const event = this.startEvent(EventType.Begin, track);
    this.addVarint((TrackEvent.NameId << 3) | Wire.Varint);
    this.addVarint(nameId);
    this.finishEvent(event, fields);
  }

  end(track: number, fields?: Uint8Array): void {
    if (fields && fields.length > MAX_SHORT_FIELDS) this.addLong(EventType.End, track, fields);
    else this.finishEvent(this.startEvent(EventType.End, track), fields);
  }

  private addLong(type: EventType, track: number, fields: Uint8Array): void {
    this.out.write(slicePacket(type, track, this.timestampOf(this.time), fields));
  }

  /** Gives the place of the event's length. */
  private startEvent(type: EventType, track: number): number {
    const { out, high } = this;
    out.reserve(MAX_SHORT_PACKET);
    if (!(this.time >= this.rangeStart && this.time < this.rangeStart + LOW_RANGE)) this.moveRange();
    const { bytes, view } = out;
    const low = (this.time - this.rangeStart) | 0;
    const spread = (low & 0x7f) | ((low << 1) & 0x7f00) | ((low << 2) & 0x7f0000) | ((low << 3) & 0x7f000000);
    let at = out.at;
    bytes[at] = (Trace.Packet << 3) | Wire.Bytes;
    bytes[at + 2] = (Packet.Timestamp << 3) | Wire.Varint;
    view.setInt32(at + 3, spread | 0x80808080, true);
    view.setInt32(at + 7, high.getInt32(0, true), true);
    view.setInt32(at + 11, high.getInt32(4, true), true);
    at += 7 + this.highLength;
    view.setInt32(
      at,
      (Packet.SequenceId << 3) | (SEQUENCE << 8) | (((Packet.TrackEvent << 3) | Wire.Bytes) << 16),
      true,
    );
    view.setInt32(at + 4, (TrackEvent.Type << 3) | (type << 8) | (TrackEvent.Track << 19), true);
    out.at = at + 7;
    this.addVarint(track);
    return at + 3;
  }

  private finishEvent(eventLengthAt: number, fields: Uint8Array | undefined): void {
    const { out } = this;
    const { bytes } = out;
    if (fields) for (let at = 0; at < fields.length; at++) bytes[out.at++] = fields[at];
    const packetLengthAt = eventLengthAt - 9 - this.highLength;
    bytes[eventLengthAt] = out.at - eventLengthAt - 1;
    bytes[packetLengthAt] = out.at - packetLengthAt - 1;
  }

  private addVarint(value: number): void {
    const { out } = this;
    let rest = value;
    for (; rest >= 0x80; rest >>>= 7) out.bytes[out.at++] = rest | 0x80;
    out.bytes[out.at++] = rest;
  }

  private moveRange(): void {
    const timestamp = this.timestampOf(this.time);
    this.rangeStart = this.time - Number(timestamp % BigInt(LOW_RANGE));
    const high = varintOf(timestamp / BigInt(LOW_RANGE));
    new Uint8Array(this.high.buffer).set(high);
    this.highLength = high.length;
  }
}
