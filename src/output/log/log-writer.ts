import type { Switches } from "../../../synth/itrace-options.js";
import { OutputFile } from "../../base/files/output-file.js";
import type { ChunkWriter } from "../chunk-writer.js";

const LOG_FILE = "intel_pt.log";
/** How much of what led to an error `+e` keeps, as in perf. */
const KEPT_LENGTH = 16384;
const WRITE_AT = 4 * KEPT_LENGTH;

/** Sends the lines of the debug log where its flags say: to its file or, with `+o`, among the job's text. */
export class LogWriter {
  private readonly file: OutputFile | undefined;
  private readonly onlyErrors: boolean;
  private readonly kept = new Map<string, string>();
  private text = "";
  /** Whose lines came last. */
  private heading = "";

  constructor(
    flags: Switches,
    private readonly out: ChunkWriter,
    input: number,
  ) {
    this.onlyErrors = flags.on.includes("e");
    // It shows as much of the programs as the recording does.
    this.file = flags.on.includes("o") ? undefined : OutputFile.create(LOG_FILE, [input], { mode: 0o600 });
  }

  /** `heading` is written whenever it changes. With `+e`, each heading keeps only its latest lines. */
  add(heading: string, lines: string): void {
    if (lines === "") return;
    if (this.onlyErrors) this.keep(heading, lines);
    else this.append(heading, lines);
  }

  /** Call after the line of an error. */
  markError(heading: string): void {
    if (!this.onlyErrors) return;
    this.heading = "";
    this.append(heading, lastLines(this.kept.get(heading) ?? ""));
    this.kept.delete(heading);
  }

  close(): void {
    if (!this.file) return;
    this.flush();
    this.file.commit();
  }

  private keep(heading: string, lines: string): void {
    const text = (this.kept.get(heading) ?? "") + lines;
    this.kept.set(heading, text.length > WRITE_AT ? lastLines(text) : text);
  }

  private append(heading: string, lines: string): void {
    this.text += heading === this.heading ? lines : `${heading}\n${lines}`;
    this.heading = heading;
    if (!this.file || this.text.length > WRITE_AT) this.flush();
  }

  private flush(): void {
    const bytes = Buffer.from(this.text);
    this.text = "";
    if (bytes.length > 0) (this.file ?? this.out).write(bytes);
  }
}

function lastLines(text: string): string {
  return text.length <= KEPT_LENGTH ? text : text.slice(text.indexOf("\n", text.length - KEPT_LENGTH - 1) + 1);
}
