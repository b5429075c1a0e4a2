import { TextDecoder } from "node:util";
import { ItraceError } from "../../base/errors.js";
import { EntryCorrector } from "./mislabelled-entries.js";
import { parseTraceLine } from "./trace-line.js";
import { CallTracker, type TracerEvent } from "./tracer-events.js";

/** The kernel prints at most a page or two for an event. */
const MAX_LINE = 65_536;
const MAX_LINES_BEFORE_TRACE = 1000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a web page adds no-break spaces, and a terminal colours
const PASTED = /\u00a0|\x1b\[[\d;]{0,20}m/g;

/** Reads the text of the function_graph and function tracers, in pieces of any size. */
export class TraceTextParser {
  /** The lines that were not understood, and the number of the first. */
  readonly skipped = { count: 0, firstLine: 0 };
  private readonly tracker = new CallTracker();
  private readonly corrector = new EntryCorrector((line) => this.tracker.add(line));
  private decoder: TextDecoder | undefined;
  private head = Buffer.alloc(0);
  private unfinished = "";
  private lineNumber = 0;
  private inComment = false;
  private sawTrace = false;

  /** The events of all the input, a batch for each chunk that has any. */
  async *read(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncGenerator<TracerEvent[]> {
    for await (const chunk of chunks) {
      this.addText(this.decode(chunk));
      const events = this.tracker.take();
      if (events.length > 0) yield events;
    }
    this.addText(`${this.decoder?.decode() ?? this.head.toString()}\n`);
    this.corrector.flush();
    const events = this.tracker.take();
    if (this.skipped.count > 0 && !this.sawTrace) throw this.notTraceText();
    if (events.length > 0) yield events;
  }

  private decode(chunk: Uint8Array): string {
    if (this.decoder) return this.decoder.decode(chunk, { stream: true });
    this.head = Buffer.concat([this.head, chunk]);
    if (this.head.length < 2) return "";
    const mark = this.head.readUInt16BE();
    this.decoder = new TextDecoder(mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8");
    return this.decode(this.head);
  }

  private addText(text: string): void {
    // A CR at the very end waits for the next chunk, which may start with its LF.
    const lines = (this.unfinished + text).split(/\r?\n|\r(?!$)/);
    this.unfinished = lines.pop() ?? "";
    for (const line of lines) this.addLine(line);
    if (this.unfinished.length > MAX_LINE) this.addLine(this.unfinished);
  }

  private addLine(raw: string): void {
    this.lineNumber++;
    if (raw.length > MAX_LINE) {
      throw new ItraceError("LIMIT", `line ${this.lineNumber} of the trace text is longer than ${MAX_LINE} characters`);
    }
    const text = raw.replace(PASTED, (found) => (found.length === 1 ? " " : "")).trimEnd();
    if (text === "") return;
    const line = parseTraceLine(text);
    if (line) {
      this.inComment = line.kind === "remark" && line.open;
      this.sawTrace ||= line.kind !== "remark";
      this.corrector.add(line);
    } else if (this.inComment) {
      this.inComment = !text.endsWith("*/");
    } else {
      this.skipped.firstLine ||= this.lineNumber;
      if (++this.skipped.count > MAX_LINES_BEFORE_TRACE && !this.sawTrace) throw this.notTraceText();
    }
  }

  private notTraceText(): ItraceError {
    const problem = `this is not the text of the function_graph or function tracer: see line ${this.skipped.firstLine}`;
    return new ItraceError("CORRUPT", problem);
  }
}
