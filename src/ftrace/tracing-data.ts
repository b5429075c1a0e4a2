import { type EventFormat, eventId, parseEventFormat } from "./event-format.js";
import { type FieldValue, Payload } from "./payload.js";
import type { Printer, PrintOptions, PrintScope } from "./print/context.js";
import { compilePrinter } from "./print/event-printer.js";
import { unescapeC } from "./print/expression.js";
import { type FormatFile, readTracingSections, type TracingSections } from "./tracing-sections.js";

/** The event formats of a recording: the HEADER_TRACING_DATA feature or, in pipe mode, the record of that name. */
export class TracingData {
  readonly sections: TracingSections;
  private readonly files = new Map<number, FormatFile>();
  private readonly types = new Map<number, TraceEventType>();
  private kernelStrings: Map<bigint, string> | undefined;

  /** Keeps `bytes`, and parses a format only when it is first asked for. */
  constructor(bytes: Uint8Array) {
    this.sections = readTracingSections(bytes);
    for (const file of this.sections.formats) {
      const id = eventId(file.bytes.toString("latin1", 0, 512));
      if (id !== undefined) this.files.set(id, file);
    }
  }

  get ids(): number[] {
    return [...this.files.keys()];
  }

  /** The type whose id is a tracepoint attr's `config`. Throws CORRUPT if its format is damaged. */
  eventType(id: number): TraceEventType | undefined {
    const known = this.types.get(id);
    const file = this.files.get(id);
    if (known || !file) return known;
    const { littleEndian, longSize } = this.sections;
    const format = parseEventFormat(file.bytes.toString(), file.system, longSize);
    const type = new TraceEventType({ format, longSize, stringAt: (address) => this.stringAt(address) }, littleEndian);
    this.types.set(id, type);
    return type;
  }

  private stringAt(address: bigint): string | undefined {
    this.kernelStrings ??= parseKernelStrings(this.sections.printkFormats.toString());
    return this.kernelStrings.get(address);
  }
}

/** Decodes and prints the payloads (PERF_SAMPLE_RAW) of one event. No payload makes either throw. */
export class TraceEventType {
  readonly format: EventFormat;
  /** As in `sched:sched_switch`. */
  readonly name: string;
  private printer: Printer | undefined;

  constructor(
    private readonly scope: PrintScope,
    private readonly littleEndian: boolean,
  ) {
    this.format = scope.format;
    this.name = `${scope.format.system}:${scope.format.name}`;
  }

  /** The event's own fields, without the `common_*` ones. */
  decode(bytes: Uint8Array): Record<string, FieldValue> {
    const payload = new Payload(bytes, this.littleEndian);
    return Object.fromEntries(this.format.fields.map((field) => [field.name, payload.decode(field)]));
  }

  /** What `perf script` prints after the event's name. A stack adds a line for each frame. */
  print(bytes: Uint8Array, options: PrintOptions = {}): string {
    this.printer ??= compilePrinter(this.scope);
    return this.printer(new Payload(bytes, this.littleEndian), options);
  }
}

/** Events may hold the address of a constant string, which `printk_formats` lists as `0xffff… : "text"`. */
function parseKernelStrings(text: string): Map<bigint, string> {
  const lines = text.matchAll(/^(0x[0-9a-f]{1,16}) : "(.*)"$/gm);
  return new Map(Array.from(lines, (line) => [BigInt(line[1]), unescapeC(line[2].replace(/\\n$/, ""))]));
}
