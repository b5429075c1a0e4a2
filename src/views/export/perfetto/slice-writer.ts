import { grown } from "../../../../decoder/memory/columns.js";
import { varintOf } from "../varint.js";
import { EventType, Packet, SEQUENCE, Trace, TrackEvent } from "./packets.js";

const enum Wire {
  Varint = 0,
  Bytes = 2,
}

/** The low four bytes of a time stamp's varint hold this much. The others seldom change. */
const LOW_RANGE = 2 ** 28;
/** Lengths are written as one byte. */
const MAX_PACKET = 128;

/** Writes the two packets of each slice by hand: they are nearly all of a trace, and this allocates nothing. */
export class SliceWriter {
  /** Set this before `begin` and `end`. As an argument, a double might have to be allocated. */
  time = 0;
  private bytes = new Uint8Array(1 << 20);
  private view = new DataView(this.bytes.buffer);
  private at = 0;
  private rangeStart = Number.NaN;
  private readonly high = new DataView(new ArrayBuffer(8));
  private highLength = 0;

  constructor(private readonly timestampOf: (time: number) => bigint) {}

  get length(): number {
    return this.at;
  }

  /** Valid until more is written. */
  take(): Uint8Array {
    const written = this.bytes.subarray(0, this.at);
    this.at = 0;
    return written;
  }

  add(packet: Uint8Array): void {
    this.reserve(packet.length);
    this.bytes.set(packet, this.at);
    this.at += packet.length;
  }

  begin(track: number, nameId: number): void {
    const event = this.startEvent(EventType.Begin, track);
    this.bytes[this.at++] = (TrackEvent.NameId << 3) | Wire.Varint;
    this.addVarint(nameId);
    this.finishEvent(event);
  }

  /** `fields` are more fields of the event, at most 80 bytes. */
  end(track: number, fields?: Uint8Array): void {
    const event = this.startEvent(EventType.End, track);
    if (fields) this.add(fields);
    this.finishEvent(event);
  }

  /** Gives the place of the event's length. */
  private startEvent(type: EventType, track: number): number {
    this.reserve(MAX_PACKET);
    if (!(this.time >= this.rangeStart && this.time < this.rangeStart + LOW_RANGE)) this.moveRange();
    const { bytes, view, high } = this;
    const low = (this.time - this.rangeStart) | 0;
    const spread = (low & 0x7f) | ((low << 1) & 0x7f00) | ((low << 2) & 0x7f0000) | ((low << 3) & 0x7f000000);
    let at = this.at;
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
    this.at = at + 7;
    this.addVarint(track);
    return at + 3;
  }

  private finishEvent(eventLengthAt: number): void {
    const packetLengthAt = eventLengthAt - 9 - this.highLength;
    this.bytes[eventLengthAt] = this.at - eventLengthAt - 1;
    this.bytes[packetLengthAt] = this.at - packetLengthAt - 1;
  }

  private addVarint(value: number): void {
    let rest = value;
    for (; rest >= 0x80; rest >>>= 7) this.bytes[this.at++] = rest | 0x80;
    this.bytes[this.at++] = rest;
  }

  private moveRange(): void {
    const timestamp = this.timestampOf(this.time);
    this.rangeStart = this.time - Number(timestamp % BigInt(LOW_RANGE));
    const high = varintOf(timestamp / BigInt(LOW_RANGE));
    new Uint8Array(this.high.buffer).set(high);
    this.highLength = high.length;
  }

  private reserve(size: number): void {
    if (this.at + size <= this.bytes.length) return;
    this.bytes = grown(this.bytes, 2 * (this.at + size));
    this.view = new DataView(this.bytes.buffer);
  }
}
