import { cached } from "../../../decoder/memory/cached.js";
import type { ByteSource } from "../../base/byte-source.js";
import type { SharedTables } from "../shared-tables.js";

const PAGE_SIZE = 1 << 14;
const MAX_PAGES = 1024;
/** Pages leave the rest of the shared memory to tables. */
const MAX_SHARED_BYTES = 1 << 26;
/** /proc/kcore has terabytes, too many to list their pages. */
const MAX_SHARED_FILE = 2 ** 32;

/** The memory that workers share, and the name of a file in it. */
interface Sharing {
  readonly shared: SharedTables;
  readonly key: string;
}

/** Spares the system calls of many small reads, as of one basic block after another. Large reads pass through. */
export class PageCache implements ByteSource {
  readonly size: number;
  private readonly pages = new Map<number, Uint8Array>();

  /** By page: where a worker has put it in the shared memory, or 0. */
  private places: Int32Array | undefined;

  constructor(
    private readonly source: ByteSource,
    private readonly sharing?: Sharing,
  ) {
    this.size = source.size;
  }

  read(into: Uint8Array, position: number): number {
    if (!(position >= 0 && position < this.size)) return 0;
    if (into.length >= PAGE_SIZE) return this.source.read(into, position);
    const wanted = Math.min(into.length, this.size - position);
    for (let done = 0; done < wanted; ) {
      const within = (position + done) % PAGE_SIZE;
      const part = this.pageAt(position + done - within).subarray(within, within + wanted - done);
      into.set(part, done);
      done += part.length;
    }
    return wanted;
  }

  private pageAt(start: number): Uint8Array {
    const load = (): Uint8Array => this.sharedPageAt(start) ?? this.filled(new Uint8Array(this.lengthAt(start)), start);
    return cached(this.pages, start, load, MAX_PAGES);
  }

  /** Two workers may read a page at once. Then the copy of the later one stays. */
  private sharedPageAt(start: number): Uint8Array | undefined {
    if (!this.sharing || this.size > MAX_SHARED_FILE) return undefined;
    const { shared, key } = this.sharing;
    const count = Math.ceil(this.size / PAGE_SIZE);
    this.places ??= shared.table(`pages of ${key}, ${this.size} bytes`, () => ({
      places: new Int32Array(count),
    })).places;
    const known = Atomics.load(this.places, start / PAGE_SIZE);
    const place = known || shared.allocate(this.lengthAt(start), MAX_SHARED_BYTES);
    if (place === 0) return undefined;
    const page = shared.bytesAt(place, this.lengthAt(start));
    if (!known) Atomics.store(this.places, start / PAGE_SIZE, this.filled(page, start).byteOffset);
    return page;
  }

  private lengthAt(start: number): number {
    return Math.min(PAGE_SIZE, this.size - start);
  }

  private filled(page: Uint8Array, start: number): Uint8Array {
    this.source.read(page, start);
    return page;
  }
}
