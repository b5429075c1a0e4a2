import { cached } from "../../../decoder/memory/cached.js";
import { type ByteSource, readBytes } from "../../base/byte-source.js";
import { ItraceError } from "../../base/errors.js";
import { Leb128Reader } from "../elf/leb128.js";

const PAGE_SIZE = 1 << 14;
const MAX_PAGES = 1024;
const MAX_STRING_BYTES = 1 << 20;
const LENGTH_OF_64_BIT_FORMAT = 0xffffffff;
const NO_BYTES: Buffer = Buffer.alloc(0);

/** Bytes in pages of one size. A reader looks into a page, and so copies nothing. */
export interface Pages {
  readonly pageSize: number;
  page(index: number): Buffer;
}

/** A `PageCache` copies what is read from it. Whole pages pass through one, so nothing is kept twice. */
export function pagesOfFile(file: ByteSource): Pages {
  const pages = new Map<number, Buffer>();
  return {
    pageSize: PAGE_SIZE,
    page: (index) => cached(pages, index, () => readBytes(file, index * PAGE_SIZE, PAGE_SIZE), MAX_PAGES),
  };
}

/** A debug section, of which only the pages that a reader comes to are read. */
export class DebugSection {
  static of(name: string, bytes = NO_BYTES): DebugSection {
    return new DebugSection(name, { pageSize: bytes.length, page: () => bytes }, 0, bytes.length);
  }

  /** `start` is its position in the pages. */
  constructor(
    readonly name: string,
    readonly pages: Pages,
    readonly start: number,
    readonly size: number,
  ) {}

  part(offset: number, size: number): DebugSection {
    if (offset + size > this.size) throw this.damaged("is shorter than its index says");
    return new DebugSection(this.name, this.pages, this.start + offset, size);
  }

  at(position: number, end = this.size): Reader {
    return new Reader(this, position, Math.min(end, this.size));
  }

  damaged(how: string): ItraceError {
    return new ItraceError("CORRUPT", `${this.name} ${how}`);
  }
}

/** Reads the values of a section in order, and throws an ItraceError at `end`. */
export class Reader extends Leb128Reader {
  private page = NO_BYTES;
  /** The position of the page's first byte. */
  private pageStart: number;
  private next = 0;
  private limit = 0;

  constructor(
    readonly section: DebugSection,
    position: number,
    public end: number,
  ) {
    super();
    this.pageStart = position;
  }

  get position(): number {
    return this.pageStart + this.next;
  }

  get hasMore(): boolean {
    return this.position < this.end;
  }

  skip(count: number): void {
    if (count < 0 || count > this.end - this.position) throw this.overrun();
    if (count <= this.limit - this.next) this.next += count;
    else this.leavePage(this.position + count);
  }

  byte(): number {
    if (this.next === this.limit) this.turnPage();
    return this.page[this.next++];
  }

  /**
   * A little-endian number. One of eight bytes is taken as signed, which keeps the kernel's addresses exact. Of a hash,
   * 53 bits remain.
   */
  fixed(size: number): number {
    if (size === 8) return this.fixed(4) + (this.fixed(4) | 0) * 2 ** 32;
    let value = 0;
    for (let shift = 0; shift < 8 * size; shift += 8) value |= this.byte() << shift;
    return value >>> 0;
  }

  string(): string {
    const parts: Buffer[] = [];
    for (const start = this.position; this.position - start < MAX_STRING_BYTES; this.next = this.limit) {
      if (this.next === this.limit) this.turnPage();
      const { page, next, limit } = this;
      const end = page.indexOf(0, next);
      if (end < 0 || end >= limit) {
        parts.push(page.subarray(next, limit));
        continue;
      }
      this.next = end + 1;
      if (parts.length === 0) return page.toString("utf8", next, end);
      return Buffer.concat([...parts, page.subarray(next, end)]).toString();
    }
    throw this.section.damaged("has a string without an end");
  }

  hex(count: number): string {
    if (count > MAX_STRING_BYTES) throw this.overrun();
    return Buffer.from(Array.from({ length: count }, () => this.byte())).toString("hex");
  }

  /** Reads the length that starts a unit or a table, and ends where that does. Returns the size of its offsets. */
  enterUnit(): 4 | 8 {
    const stated = this.fixed(4);
    const length = stated === LENGTH_OF_64_BIT_FORMAT ? this.fixed(8) : stated;
    if (length < 0 || length > this.end - this.position) throw this.overrun();
    this.end = this.position + length;
    this.leavePage(this.position);
    return stated === LENGTH_OF_64_BIT_FORMAT ? 8 : 4;
  }

  protected endless(): never {
    throw this.section.damaged("has a number without an end");
  }

  private leavePage(position: number): void {
    this.pageStart = position;
    this.next = this.limit = 0;
  }

  private turnPage(): void {
    const { position } = this;
    if (!(position >= 0 && position < this.end)) throw this.overrun();
    const { pages, start } = this.section;
    const index = Math.floor((start + position) / pages.pageSize);
    this.page = pages.page(index);
    this.pageStart = index * pages.pageSize - start;
    this.next = position - this.pageStart;
    this.limit = Math.min(this.page.length, this.end - this.pageStart);
    if (this.next >= this.limit) throw this.section.damaged("is cut short");
  }

  private overrun(): ItraceError {
    return this.section.damaged(this.section.size === 0 ? "is missing" : "is damaged");
  }
}
