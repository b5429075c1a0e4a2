import { ItraceError } from "../base/errors.js";

export interface FormatFile {
  readonly system: string;
  readonly bytes: Buffer;
}

/** The tracing data of a perf.data as it is stored: mostly copies of tracefs files. */
export interface TracingSections {
  readonly littleEndian: boolean;
  readonly longSize: number;
  readonly pageSize: number;
  readonly headerPage: Buffer;
  readonly headerEvent: Buffer;
  readonly formats: readonly FormatFile[];
  readonly kallsyms: Buffer;
  readonly printkFormats: Buffer;
  readonly savedCommands: Buffer;
}

const MAGIC = Buffer.from("\x17\x08\x44tracing", "latin1");
const MAX_FORMATS = 65_536;

export function readTracingSections(bytes: Uint8Array): TracingSections {
  const reader = new SectionReader(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  if (!reader.take(MAGIC.length).equals(MAGIC)) throw reader.damaged("has a wrong signature");
  const version = reader.string();
  if (version !== "0.5" && version !== "0.6") {
    throw new ItraceError("UNSUPPORTED", `tracing data of version ${JSON.stringify(version.slice(0, 16))}`);
  }
  const [bigEndian, longSize] = reader.take(2);
  if (longSize !== 4 && longSize !== 8) throw reader.damaged(`says that a long has ${longSize} bytes`);
  reader.littleEndian = bigEndian === 0;
  return {
    littleEndian: reader.littleEndian,
    longSize,
    pageSize: reader.u32(),
    headerPage: reader.namedFile("header_page"),
    headerEvent: reader.namedFile("header_event"),
    formats: readFormats(reader),
    kallsyms: reader.take(reader.u32()),
    printkFormats: reader.take(reader.u32()),
    savedCommands: version === "0.5" ? Buffer.alloc(0) : reader.file(),
  };
}

function readFormats(reader: SectionReader): FormatFile[] {
  const formats: FormatFile[] = [];
  const readSystem = (system: string): void => {
    for (let left = reader.u32(); left > 0; left--) {
      if (formats.push({ system, bytes: reader.file() }) > MAX_FORMATS) {
        throw new ItraceError("LIMIT", `the tracing data has more than ${MAX_FORMATS} event formats`);
      }
    }
  };
  readSystem("ftrace");
  for (let left = reader.u32(); left > 0; left--) readSystem(reader.string());
  return formats;
}

class SectionReader {
  littleEndian = true;
  private offset = 0;

  constructor(private readonly bytes: Buffer) {}

  take(length: number): Buffer {
    if (length > this.bytes.length - this.offset) throw this.damaged("is cut short");
    this.offset += length;
    return this.bytes.subarray(this.offset - length, this.offset);
  }

  u32(): number {
    return this.littleEndian ? this.take(4).readUInt32LE() : this.take(4).readUInt32BE();
  }

  string(): string {
    const end = this.bytes.indexOf(0, this.offset);
    if (end < 0) throw this.damaged("is cut short");
    return this.take(end + 1 - this.offset)
      .subarray(0, -1)
      .toString();
  }

  file(): Buffer {
    const size = this.take(8);
    return this.take(Number(this.littleEndian ? size.readBigUInt64LE() : size.readBigUInt64BE()));
  }

  namedFile(name: string): Buffer {
    if (this.string() !== name) throw this.damaged(`lacks its ${name}`);
    return this.file();
  }

  damaged(problem: string): ItraceError {
    return new ItraceError("CORRUPT", `the tracing data ${problem} (at byte ${this.offset} of ${this.bytes.length})`);
  }
}

export function writeTracingSections(sections: TracingSections): Buffer {
  const integer = (value: number, size: number): Buffer => {
    const bytes = Buffer.alloc(size);
    bytes.writeUInt32LE(value);
    return sections.littleEndian ? bytes : bytes.reverse();
  };
  const string = (text: string): Buffer => Buffer.from(`${text}\0`);
  const sized = (bytes: Buffer, size: number): Buffer[] => [integer(bytes.length, size), bytes];
  const counted = (files: Buffer[]): Buffer[] => [integer(files.length, 4), ...files.flatMap((file) => sized(file, 8))];
  const { ftrace, others } = groupBySystem(sections.formats);
  return Buffer.concat([
    MAGIC,
    string("0.6"),
    Buffer.of(sections.littleEndian ? 0 : 1, sections.longSize),
    integer(sections.pageSize, 4),
    string("header_page"),
    ...sized(sections.headerPage, 8),
    string("header_event"),
    ...sized(sections.headerEvent, 8),
    ...counted(ftrace),
    integer(others.size, 4),
    ...[...others].flatMap(([system, files]) => [string(system), ...counted(files)]),
    ...sized(sections.kallsyms, 4),
    ...sized(sections.printkFormats, 4),
    ...sized(sections.savedCommands, 8),
  ]);
}

function groupBySystem(formats: readonly FormatFile[]): { ftrace: Buffer[]; others: Map<string, Buffer[]> } {
  const others = new Map<string, Buffer[]>();
  for (const { system, bytes } of formats) {
    const files = others.get(system) ?? [];
    files.push(bytes);
    others.set(system, files);
  }
  const ftrace = others.get("ftrace") ?? [];
  others.delete("ftrace");
  return { ftrace, others };
}
