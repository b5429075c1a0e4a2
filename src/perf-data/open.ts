import { closeSync, existsSync, fstatSync, openSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { throwIfAborted } from "../base/abort.js";
import { FileSource, readBytes } from "../base/byte-source.js";
import { ItraceError, reading, systemCodeOf } from "../base/errors.js";
import { TemporaryFile } from "../base/files/temporary-file.js";
import { decodeAttr } from "./attr.js";
import { type ByteOrder, type Contents, LITTLE_ENDIAN, PIPE_HEADER_SIZE } from "./contents.js";
import { defaultEventName } from "./event-name.js";
import { eventDescriptionsOf, malformedFeatures } from "./features.js";
import { readFileHeader } from "./file-header.js";
import { readPipeHeader } from "./pipe-header.js";
import type { Damage } from "./record.js";
import { BIG_ENDIAN } from "./rewrite/big-endian-header.js";
import { swapRecords } from "./rewrite/big-endian-records.js";
import type { RewriteRange } from "./rewrite/copy-records.js";
import { expandRecords } from "./rewrite/expand-records.js";
import { spool, spoolPath } from "./rewrite/spool.js";
import { unwrap } from "./rewrite/unwrap.js";
import { SIGNATURE_BYTES, signatureOf } from "./signature.js";

type Input = string | Uint8Array | AsyncIterable<Uint8Array>;

/**
 * An open recording. Whatever the input was, `source` has plain little-endian records from `dataStart` to `dataEnd`.
 */
export interface PerfData extends Contents {
  source: FileSource;
  /** The descriptor of the input itself, even when `source` is a rewritten copy. An output must not replace it. */
  inputFd: number;
  wasPipe: boolean;
  /** The input, if it was a directory such as `perf record --kcore` writes. */
  directory: string | undefined;
  close(): void;
}

/**
 * Opens a path, bytes or a stream. It throws only if nothing can be had, and lists what was lost in `damage`. An input that
 * is not a plain little-endian file is first rewritten to a temporary one.
 */
export async function openPerfData(input: Input, signal?: AbortSignal): Promise<PerfData> {
  throwIfAborted(signal);
  const { source, directory } = await openInput(input, signal);
  const opener = new Opener(source, signal);
  try {
    return { ...(await opener.open()), directory };
  } catch (error) {
    opener.close();
    throw error;
  }
}

async function openInput(
  input: Input,
  signal: AbortSignal | undefined,
): Promise<Pick<PerfData, "source" | "directory">> {
  try {
    const directory = typeof input === "string" && statInput(input).isDirectory() ? input : undefined;
    return { source: await openSource(directory === undefined ? input : dataFileIn(directory), signal), directory };
  } catch (error) {
    const isDenied = error instanceof ItraceError && error.code === "READ_FAILED" && systemCodeOf(error) === "EACCES";
    if (!isDenied || typeof input !== "string") throw error;
    throw new ItraceError(error.code, `${error.message}; ${ownershipAdvice(input)}`, { cause: error.cause });
  }
}

/** What perf writes only its owner may read, and under sudo that is root. */
export function ownershipAdvice(recording: string): string {
  return `if it was recorded with sudo, make it yours: sudo chown -R $USER ${recording}`;
}

function statInput(path: string): Stats {
  return reading(path, () => statSync(path));
}

function dataFileIn(directory: string): string {
  const path = join(directory, "data");
  if (!reading(path, () => statSync(path, { throwIfNoEntry: false }))?.isFile()) {
    throw new ItraceError("NOT_PERF_DATA", `${directory} is a directory, and has no recording named data in it`);
  }
  if (existsSync(`${path}.0`)) {
    const advice = `join its parts with: perf inject -i ${directory} -o FILE`;
    throw new ItraceError("UNSUPPORTED", `${directory} was recorded with --threads; ${advice}`);
  }
  return path;
}

export async function openSource(input: Input, signal?: AbortSignal): Promise<FileSource> {
  // Workers read by a descriptor, so bytes go to a file too.
  if (input instanceof Uint8Array) return TemporaryFile.from("the input", async (file) => file.write(input));
  if (typeof input === "string" && statInput(input).isFile()) {
    const fd = reading(input, () => openSync(input, "r"));
    const { size, mtimeMs } = fstatSync(fd);
    return new FileSource(fd, size, input, mtimeMs);
  }
  if (typeof input !== "string" && !input?.[Symbol.asyncIterator]) {
    throw new ItraceError("USAGE", "bad input: expected a path, a Uint8Array or a stream of bytes");
  }
  return typeof input === "string" ? spoolPath(input, signal) : spool(input, "the input", signal);
}

/** Takes an input through whichever rewritings it needs. It owns the descriptors of the input and of the last copy. */
class Opener {
  private source: FileSource;
  private order = LITTLE_ENDIAN;
  private readonly damage: Damage[] = [];
  private closed = false;

  constructor(
    private readonly input: FileSource,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.source = input;
  }

  async open(): Promise<Omit<PerfData, "directory">> {
    this.order = await this.unwrap();
    const head = readBytes(this.source, 0, PIPE_HEADER_SIZE);
    const wasPipe = head.length === PIPE_HEADER_SIZE && this.order.words(head).readUInt32LE(8) === PIPE_HEADER_SIZE;
    const contents = wasPipe ? await this.readPipe() : await this.readFile();
    const damage = [...this.damage, ...contents.damage, ...dropMalformedFeatures(contents)];
    nameEvents(contents);
    if (contents.attrs.length === 0) {
      const cause = damage.length > 0 ? `: ${damage[0].message} (at offset ${damage[0].offset})` : "";
      throw new ItraceError("CORRUPT", `${this.input.name} describes no events, so it cannot be read${cause}`);
    }
    return { ...contents, damage, source: this.source, inputFd: this.input.fd, wasPipe, close: () => this.close() };
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.replaceSource(this.input);
    closeSync(this.input.fd);
  }

  private replaceSource(source: FileSource): void {
    if (this.source !== this.input) closeSync(this.source.fd);
    this.source = source;
  }

  /** Takes off gzip, zstd or xz, and tells the byte order of what is inside. */
  private async unwrap(): Promise<ByteOrder> {
    const { name } = this.input;
    const signature = signatureOf(readBytes(this.source, 0, SIGNATURE_BYTES), name);
    if (signature === "little-endian") return LITTLE_ENDIAN;
    if (signature === "big-endian") return BIG_ENDIAN;
    if (this.source !== this.input) throw new ItraceError("UNSUPPORTED", `${name} is compressed twice over`);
    this.replaceSource(await unwrap(this.source, signature, this.damage, this.signal));
    return this.unwrap();
  }

  private async readFile(): Promise<Contents> {
    const { compressed, ...contents } = readFileHeader(this.source, this.order);
    if (contents.attrs.length === 0) {
      const described = eventDescriptionsOf(contents.features) ?? [];
      contents.attrs = described.map(({ raw, name, ids }) => ({ ...decodeAttr(raw, ids), name }));
    }
    if (compressed) contents.dataEnd = await this.expand(contents.dataStart, contents.dataEnd);
    if (!this.order.littleEndian)
      contents.dataEnd = await this.swap(contents.dataStart, contents.dataEnd, contents.attrs);
    return contents;
  }

  private async readPipe(): Promise<Contents> {
    const read = (): Contents | undefined => readPipeHeader(this.source, PIPE_HEADER_SIZE, this.source.size);
    const plain = this.order.littleEndian ? read() : undefined;
    if (plain !== undefined) return plain;
    const end = await this.expand(PIPE_HEADER_SIZE, this.source.size);
    if (!this.order.littleEndian) await this.swap(PIPE_HEADER_SIZE, end, []);
    const rewritten = read();
    if (rewritten !== undefined) return rewritten;
    throw new ItraceError("CORRUPT", `${this.input.name} has compressed records inside compressed records`);
  }

  /** This and `swap` give the new end of the records. */
  private async expand(start: number, end: number): Promise<number> {
    this.replaceSource(await expandRecords(this.range(start, end)));
    return this.source.size;
  }

  private async swap(start: number, end: number, attrs: Contents["attrs"]): Promise<number> {
    this.replaceSource(await swapRecords(this.range(start, end), attrs));
    return this.source.size;
  }

  private range(start: number, end: number): RewriteRange {
    const { source, damage, signal } = this;
    return { source, start, end, littleEndian: this.order.littleEndian, damage, signal };
  }
}

/** perf refuses a file that has a malformed feature, so none may be passed on. */
function dropMalformedFeatures({ features, dataEnd }: Contents): Damage[] {
  return malformedFeatures(features).map(({ bit, name, soundPart }) => {
    if (soundPart.length > 0) features.set(bit, soundPart);
    else features.delete(bit);
    return { offset: dataEnd, message: `the feature that holds the ${name} is corrupt` };
  });
}

function nameEvents({ attrs, features }: Contents): void {
  const described = eventDescriptionsOf(features) ?? [];
  const byId = new Map(described.map((event) => [event.ids[0], event.name]));
  attrs.forEach((attr, index) => {
    const name = attr.ids.length > 0 ? byId.get(attr.ids[0]) : undefined;
    attr.name ||= name || (described.length === attrs.length && described[index].name) || defaultEventName(attr);
  });
}
