import { closeSync, openSync, writeSync } from "node:fs";
import { ByteWriter } from "./byte-writer.js";
import { type Attr, encodeAttr } from "./perf-attrs.js";

export type Event = Attr & { ids: number[] };

const HEADER_SIZE = 104;
const FLUSH_SIZE = 1 << 20;

/** The path of a file, to which a recording of any size streams, or a buffer. */
export type Target = string | ByteWriter;

interface Output {
  write(bytes: Uint8Array, position: number): void;
  close(): void;
}

function fileOutput(path: string): Output {
  const fd = openSync(path, "w");
  return {
    write(bytes, position) {
      for (let done = 0; done < bytes.length; )
        done += writeSync(fd, bytes, done, bytes.length - done, position + done);
    },
    close: () => closeSync(fd),
  };
}

function bufferOutput(buffer: ByteWriter): Output {
  return {
    write: (bytes, position) =>
      buffer.fill(Math.max(position + bytes.length - buffer.length, 0)).bytes.set(bytes, position),
    close() {},
  };
}

/** The frame of a perf.data: header, attrs, data and features. */
export class PerfContainer {
  private readonly output: Output;
  private readonly pending = new ByteWriter();
  private readonly header = new ByteWriter();
  private readonly dataOffset: number;
  private flushed = 0;

  constructor(target: Target, events: Event[], attrSize: number) {
    this.output = typeof target === "string" ? fileOutput(target) : bufferOutput(target);
    const attrs = new ByteWriter();
    this.pending.fill(HEADER_SIZE);
    for (const event of events) {
      attrs.raw(encodeAttr(event, attrSize)).u64(this.position, 8 * event.ids.length);
      for (const id of event.ids) this.pending.u64(id);
    }
    this.header.raw(Buffer.from("PERFILE2")).u64(HEADER_SIZE, attrSize + 16, this.position, attrs.length);
    this.append(attrs.bytes);
    this.dataOffset = this.position;
  }

  get position() {
    return this.flushed + this.pending.length;
  }

  append(bytes: Uint8Array) {
    this.pending.raw(bytes);
    if (this.pending.length >= FLUSH_SIZE) this.flush();
  }

  /** Zeros that take no room on the disk. */
  hole(size: number) {
    this.flush();
    this.flushed += size;
  }

  record(type: number, misc: number, body: Uint8Array) {
    if (body.length + 8 > 0xffff) throw new Error(`a record cannot hold ${body.length} bytes`);
    this.pending.u32(type).u16(misc, body.length + 8);
    this.append(body);
  }

  /** Ends the data, and writes the features, which are keyed by their bit. */
  close(features: Record<number, Uint8Array | undefined>) {
    const present = Object.entries(features).flatMap(([bit, data]) => (data ? [{ bit: Number(bit), data }] : []));
    const bitmap = new Uint8Array(32);
    this.header.u64(this.dataOffset, this.position - this.dataOffset, 0, 0);
    let offset = this.position + 16 * present.length;
    for (const { bit, data } of present) {
      bitmap[bit >> 3] |= 1 << (bit & 7);
      this.pending.u64(offset, data.length);
      offset += data.length;
    }
    for (const { data } of present) this.append(data);
    this.flush();
    this.output.write(this.header.raw(bitmap).bytes, 0);
    this.output.close();
  }

  private flush() {
    this.output.write(this.pending.bytes, this.flushed);
    this.flushed = this.position;
    this.pending.length = 0;
  }
}
