import { type ByteSource, readBytes } from "../../base/byte-source.js";
import { ItraceError } from "../../base/errors.js";

/** A function that is at an address from some time on. Its code stays in the file. */
export interface JitCode {
  readonly time: bigint;
  readonly name: string;
  readonly address: bigint;
  readonly size: number;
  /** Where its bytes are in the jitdump file. */
  readonly codePosition: number;
}

export interface Jitdump {
  /** Times are TSC values, not nanoseconds of the recording's clock. */
  readonly usesTsc: boolean;
  /** Loads and moves, in the order of the file. */
  readonly code: readonly JitCode[];
  /** The position of the first record that is cut short or damaged. What precedes it is good. */
  readonly damagedAt: number | undefined;
}

const enum RecordType {
  Load = 0,
  Move = 1,
  Close = 3,
}

const MAGIC = 0x4a695444;
const HEADER_SIZE = 40;
const FLAG_TSC = 1n;
const RECORD_HEADER_SIZE = 16;
const LOAD_SIZE = 56;
const MOVE_SIZE = 64;
const MAX_NAME_LENGTH = 1 << 16;
const MAX_FUNCTIONS = 1 << 21;

/** Some bytes of the file, in its byte order. */
class Fields {
  constructor(
    readonly bytes: Buffer,
    private readonly isLittleEndian: boolean,
  ) {}

  u32(at: number): number {
    return this.isLittleEndian ? this.bytes.readUInt32LE(at) : this.bytes.readUInt32BE(at);
  }

  u64(at: number): bigint {
    return this.isLittleEndian ? this.bytes.readBigUInt64LE(at) : this.bytes.readBigUInt64BE(at);
  }
}

/** Reads the `jit-PID.dump` of a JIT runtime; `fileName` is for messages. */
export function parseJitdump(source: ByteSource, fileName: string): Jitdump {
  const bytes = readBytes(source, 0, HEADER_SIZE);
  const isLittleEndian = bytes[0] === (MAGIC & 0xff);
  const header = new Fields(bytes, isLittleEndian);
  if (bytes.length < HEADER_SIZE || header.u32(0) !== MAGIC || header.u32(8) < HEADER_SIZE) {
    throw new ItraceError("CORRUPT", `${fileName} is not a jitdump file`);
  }
  const records = new RecordReader(source, isLittleEndian, fileName);
  const damagedAt = records.readFrom(header.u32(8));
  return { usesTsc: (header.u64(32) & FLAG_TSC) !== 0n, code: records.code, damagedAt };
}

class RecordReader {
  readonly code: JitCode[] = [];
  private readonly loadsByIndex = new Map<bigint, JitCode>();
  private readonly name = Buffer.alloc(MAX_NAME_LENGTH);

  constructor(
    private readonly source: ByteSource,
    private readonly isLittleEndian: boolean,
    private readonly fileName: string,
  ) {}

  /** Returns the position of damage, if it meets any. */
  readFrom(start: number): number | undefined {
    let position = start;
    const record = new Fields(Buffer.alloc(MOVE_SIZE), this.isLittleEndian);
    while (position < this.source.size) {
      const size = this.source.read(record.bytes, position) < RECORD_HEADER_SIZE ? 0 : record.u32(4);
      if (size < RECORD_HEADER_SIZE || position + size > this.source.size) return position;
      const type = record.u32(0);
      if (type === RecordType.Close) return undefined;
      if (type === RecordType.Load && !this.addLoad(record, position, size)) return position;
      if (type === RecordType.Move && !this.addMove(record, size)) return position;
      if (this.code.length > MAX_FUNCTIONS)
        throw new ItraceError("LIMIT", `${this.fileName} has more than ${MAX_FUNCTIONS} functions`);
      position += size;
    }
    return position === this.source.size ? undefined : this.source.size;
  }

  private addLoad(record: Fields, position: number, recordSize: number): boolean {
    if (recordSize < LOAD_SIZE) return false;
    const size = Number(record.u64(40));
    const room = Math.min(recordSize - LOAD_SIZE - size, MAX_NAME_LENGTH);
    const text = this.name.subarray(0, Math.max(room, 0));
    this.source.read(text, position + LOAD_SIZE);
    const nameLength = text.indexOf(0);
    if (nameLength < 0) return false;
    // The code follows the name at once; a record may have padding after it.
    const codePosition = position + LOAD_SIZE + nameLength + 1;
    const name = text.toString("utf8", 0, nameLength);
    const load = { time: record.u64(8), name, address: record.u64(32), size, codePosition };
    this.loadsByIndex.set(record.u64(48), load);
    this.code.push(load);
    return true;
  }

  private addMove(record: Fields, recordSize: number): boolean {
    if (recordSize < MOVE_SIZE) return false;
    const load = this.loadsByIndex.get(record.u64(56));
    if (load) this.code.push({ ...load, time: record.u64(8), address: record.u64(40) });
    return true;
  }
}
