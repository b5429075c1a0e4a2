// Numbers as a string, which is the smallest thing that V8 can hold, collect and send to another thread.
//
// A whole number takes seven bits a character, lowest first, and the high bit says that more follow. Its two lowest bits
// are a `Form`.

import { grown } from "../../decoder/memory/columns.js";

const enum Form {
  Positive,
  Negative,
  /** The value is the length of the number's text, which follows. */
  Text,
  Count = 4,
}

/** Nearly all numbers have only these bits, and need no floating-point arithmetic. */
const SMALL = 2 ** 28 - 1;
const MAX_WHOLE = 2 ** 50;
/** As many arguments as a function surely takes. */
const PIECE = 4096;

export class NumberPacker {
  private bytes = new Uint8Array(256);
  private length = 0;

  put(value: number): void {
    if ((value & SMALL) === value) {
      this.putSmall(value * Form.Count + Form.Positive);
    } else if (Number.isInteger(value) && Math.abs(value) < MAX_WHOLE) {
      this.putWhole(Math.abs(value) * Form.Count + (value < 0 ? Form.Negative : Form.Positive));
    } else {
      const text = String(value);
      this.putWhole(text.length * Form.Count + Form.Text);
      for (let at = 0; at < text.length; at++) this.putByte(text.charCodeAt(at));
    }
  }

  /** All that was put since the last time. */
  take(): string {
    let text = "";
    for (let at = 0; at < this.length; at += PIECE) {
      text += Reflect.apply(String.fromCharCode, undefined, this.bytes.subarray(at, Math.min(at + PIECE, this.length)));
    }
    this.length = 0;
    return text;
  }

  private putSmall(value: number): void {
    let rest = value;
    for (; rest >= 0x80; rest >>= 7) this.putByte(0x80 | rest);
    this.putByte(rest);
  }

  private putWhole(value: number): void {
    let rest = value;
    for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) this.putByte(0x80 | rest);
    this.putByte(rest);
  }

  private putByte(byte: number): void {
    if (this.length === this.bytes.length) this.bytes = grown(this.bytes, 2 * this.length);
    this.bytes[this.length++] = byte;
  }
}

export class NumberUnpacker {
  private at = 0;

  constructor(private readonly text: string) {}

  get hasMore(): boolean {
    return this.at < this.text.length;
  }

  next(): number {
    const first = this.text.charCodeAt(this.at++);
    let value = (first & 0x7f) >> 2;
    for (let byte = first, scale = 0x80 / Form.Count; byte >= 0x80; scale *= 0x80) {
      byte = this.text.charCodeAt(this.at++);
      value += (byte & 0x7f) * scale;
    }
    const form = first % Form.Count;
    if (form !== Form.Text) return form === Form.Negative ? -value : value;
    this.at += value;
    return Number(this.text.slice(this.at - value, this.at));
  }

  /** For a field of small integers, which V8 would otherwise turn into one of boxed doubles. */
  nextInteger(): number {
    return this.next() | 0;
  }
}
