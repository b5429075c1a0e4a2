import { asksFor, type TextOptions } from "./fields.js";

const COLUMN_STEP = 32;
const COLUMN_MARGIN = 4;
const MOST_SLACK = 52;

/** Whether a line depends on those before it, so that one thread must print them all. */
export function dependsOnEarlierLines(options: TextOptions): boolean {
  if (options.timeSince !== undefined) return true;
  return !options.json && (asksFor("callindent", options) || asksFor("srccode", options));
}

/** What the lines that are already printed mean for the next. */
export class EarlierLines {
  private reference: number | undefined;
  private column = 0;
  private readonly sourceLines = new Map<number, string>();

  /** The nanoseconds since the first or the previous line. It is 0 for a line without a time. */
  elapsed(time: number, { timeSince }: TextOptions): number {
    if (!Number.isFinite(time)) return 0;
    const reference = this.reference ?? time;
    this.reference = timeSince === "first" ? reference : time;
    return time - reference;
  }

  /** Whether a source line is another than the last that a thread has shown. */
  movesTo(tid: number, sourceLine: string): boolean {
    const isNew = this.sourceLines.get(tid) !== sourceLine;
    if (isNew) this.sourceLines.set(tid, sourceLine);
    return isNew;
  }

  /** The spaces that follow an indented name. Its column moves in large steps, and so seldom. */
  paddingAfter(length: number): number {
    const isOutOfRange = length > this.column || (length > 0 && this.column - length > MOST_SLACK);
    if (isOutOfRange) this.column = COLUMN_STEP * Math.ceil((length + COLUMN_MARGIN) / COLUMN_STEP);
    return this.column - length;
  }
}
