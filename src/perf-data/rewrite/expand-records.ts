import type { FileSource } from "../../base/byte-source.js";
import { startsZstdFrame, ZstdStream } from "../../base/compression/zstd.js";
import { ItraceError } from "../../base/errors.js";
import type { TemporaryFile } from "../../base/files/temporary-file.js";
import { readSize64 } from "../layout.js";
import { isCompressed, RecordSize, RecordType, type RecordView } from "../record.js";
import { copyRecords, type RewriteRange } from "./copy-records.js";
import { checkExpansion } from "./spool.js";

/** Replaces the COMPRESSED and COMPRESSED2 records by the records inside them. */
export async function expandRecords(range: RewriteRange): Promise<FileSource> {
  const expander = new Expander(range);
  const expanded = await copyRecords(range, (record, file) => {
    if (isCompressed(record.type)) expander.expand(record, file);
    else file.write(record.bytes.subarray(record.at, record.at + record.size));
  });
  expander.finish();
  return expanded;
}

/** All the compressed records form one zstd stream, and a record inside it may span several of them. */
class Expander {
  private stream: ZstdStream | undefined;
  private started = false;
  /** The start of an inner record. It is held back, or a plain record could land in the midst of it. */
  private partial = Buffer.alloc(0);

  constructor(private readonly range: RewriteRange) {}

  expand(record: RecordView, file: TemporaryFile): void {
    const data = this.dataOf(record);
    // After damage, the rest of the frame is lost, since it refers back to what came before.
    if (!this.started || startsZstdFrame(data)) this.stream ??= new ZstdStream(this.range.source.name);
    this.started = true;
    try {
      for (const block of this.stream?.push(data) ?? []) {
        this.writeWholeRecords(Buffer.concat([this.partial, block]), file);
        checkExpansion(this.range.source, file.size);
      }
    } catch (error) {
      if (error instanceof ItraceError) throw error;
      const message = "a compressed record is corrupt, and those that depend on it are lost";
      if (this.range.damage.at(-1)?.message !== message) this.range.damage.push({ offset: record.position, message });
      this.stream = undefined;
      this.partial = Buffer.alloc(0);
    }
  }

  finish(): void {
    if (this.partial.length === 0) return;
    this.range.damage.push({ offset: this.range.end, message: "the compressed data ends inside a record" });
  }

  private dataOf({ type, size, bytes, view, at }: RecordView): Buffer {
    const body = bytes.subarray(at + RecordSize.Header, at + size);
    if (type === RecordType.Compressed || body.length < 8) return body;
    // The second kind is padded to whole words, so it states the size of its data.
    return body.subarray(8, 8 + readSize64(view, at + RecordSize.Header, this.range.littleEndian));
  }

  private writeWholeRecords(bytes: Buffer<ArrayBuffer>, file: TemporaryFile): void {
    let end = 0;
    while (end + RecordSize.Header <= bytes.length) {
      const stated = this.range.littleEndian ? bytes.readUInt16LE(end + 6) : bytes.readUInt16BE(end + 6);
      // A corrupt header is passed on, for the cursor that reads the result to report.
      const size = Math.max(stated, RecordSize.Header);
      if (end + size > bytes.length) break;
      end += size;
    }
    file.write(bytes.subarray(0, end));
    this.partial = bytes.subarray(end);
  }
}
