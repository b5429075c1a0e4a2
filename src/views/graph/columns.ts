// The columns of the graph, written as bytes: a large recording has hundreds of millions of lines.

import type { CallingThread } from "../../../synth/calls/call-events.js";
import { escapeText } from "../../base/escape.js";
import type { ChunkWriter } from "../../output/chunk-writer.js";
import type { CallTables } from "../calls/call.js";

export const NO_DURATION = -1;

/** Deeper calls show their depth as a number, so that the text does not grow with the square of a recursion. */
const MAX_INDENT = 128;
/** More than all columns before the indentation take. */
const COLUMN_BYTES = 256;
const DURATION_WIDTH = 13;
/** The kernel's marks for long calls, by nanoseconds. */
const MARKS = Object.entries({ $: 1e9, "@": 1e8, "*": 1e7, "#": 1e6, "!": 1e5, "+": 1e4 });
const UNMARKED = 1e4;
const SECOND = 1e9;
const ZERO = 0x30;
const SPACES = 0x20202020;

/** Text that is encoded once. It is copied in words, which for short text is quicker than a native call. */
export class Phrase {
  readonly words: Int32Array;
  readonly length: number;

  constructor(text: string) {
    this.length = Buffer.byteLength(text);
    this.words = new Int32Array((this.length + 3) >> 2);
    Buffer.from(this.words.buffer).write(text);
  }
}

const BLANK_DURATION = new Phrase(`${" ".repeat(DURATION_WIDTH)} |  `);
const SHORT_DURATION = new Phrase(`${"  0.000 us".padEnd(DURATION_WIDTH)} |  `);

export function headingOf({ hasTime }: CallTables, digits: number): string {
  return `#${(hasTime ? "TIME" : "INSN").padStart(digits + 3)}        CPU  TASK/PID         DURATION        FUNCTION CALLS\n`;
}

/** The columns between the time and the duration. */
export function taskPhrase({ comm, tid }: CallingThread, cpu: number): Phrase {
  const task = tid < 0 ? "" : `${escapeText(comm.slice(0, 7)) || "<...>"}-${tid}`;
  const centred = task.padStart(task.length + ((14 - task.length) >> 1)).padEnd(14);
  return new Phrase(` | ${cpu < 0 ? "    " : `${cpu})`.padStart(4)} ${centred} | `);
}

export class GraphLines {
  /** Set these two before `start`. As an argument, a double might have to be allocated. */
  time = 0;
  duration = 0;
  private secondStart = Number.NaN;
  private second = new Phrase("");
  private readonly nanosecondsPerDigit: number;

  /** `digits` is how many the time has after its point: 6 or 9. */
  constructor(
    private readonly tables: CallTables,
    private readonly digits: number,
    private readonly out: ChunkWriter,
  ) {
    this.nanosecondsPerDigit = 10 ** (9 - digits);
  }

  /** Writes a line up to the end of its indentation. */
  start(task: Phrase, depth: number): void {
    const { out } = this;
    out.reserve(COLUMN_BYTES + 2 * MAX_INDENT);
    if (this.tables.hasTime) this.putTime();
    else this.addText(String(this.time).padStart(this.digits + 6));
    this.put(task);
    this.putDuration();
    const end = out.at + 2 * Math.min(depth, MAX_INDENT);
    for (let at = out.at; at < end; at += 4) out.view.setInt32(at, SPACES);
    out.at = end;
    if (depth > MAX_INDENT) this.addText(`[${depth}] `);
  }

  add(phrase: Phrase): void {
    this.out.reserve(phrase.length + 4);
    this.put(phrase);
  }

  /** For text that does not come again. */
  addText(text: string): void {
    this.out.write(Buffer.from(text));
  }

  private put({ words, length }: Phrase): void {
    const { view, at } = this.out;
    for (let word = 0; word < words.length; word++) view.setInt32(at + 4 * word, words[word], true);
    this.out.at = at + length;
  }

  private putTime(): void {
    const { time, digits, out } = this;
    if (!(time >= this.secondStart && time < this.secondStart + SECOND)) {
      const seconds = Math.floor(time / SECOND);
      this.secondStart = seconds * SECOND;
      this.second = new Phrase(`${String(Math.round(Number(this.tables.origin) / SECOND) + seconds).padStart(5)}.`);
    }
    this.put(this.second);
    putDigits(out.bytes, out.at, digits, ((time - this.secondStart) / this.nanosecondsPerDigit) | 0);
    out.at += digits;
  }

  private putDuration(): void {
    const { duration, out } = this;
    if (duration === NO_DURATION) return this.put(BLANK_DURATION);
    if (!this.tables.hasTime || duration >= UNMARKED) return this.addText(`${this.durationText()} |  `);
    const { bytes, at } = out;
    this.put(SHORT_DURATION);
    bytes[at + 2] = ZERO + ((duration / 1000) | 0);
    putDigits(bytes, at + 4, 3, (duration | 0) % 1000);
  }

  private durationText(): string {
    const { duration } = this;
    if (!this.tables.hasTime) return `${duration} insn`.padStart(DURATION_WIDTH);
    const mark = MARKS.find(([, least]) => duration > least)?.[0] ?? " ";
    const amount = duration < SECOND ? (duration / 1000).toFixed(3).slice(0, 8) : String(Math.floor(duration / 1000));
    return `${mark} ${amount} us`.padEnd(DURATION_WIDTH);
  }
}

function putDigits(bytes: Uint8Array, at: number, count: number, value: number): void {
  for (let place = at + count - 1, rest = value; place >= at; place--) {
    const tens = (rest / 10) | 0;
    bytes[place] = ZERO + rest - 10 * tens;
    rest = tens;
  }
}
