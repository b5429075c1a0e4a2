import type { ByteSource } from "../../base/byte-source.js";

const PAGE_SIZE = 1 << 14;
const MAX_PAGES = 1024;

/** Spares the system calls of many small reads, as of one basic block after another. Large reads pass through. */
export class PageCache implements ByteSource {
  readonly size: number;
  private readonly pages = new Map<number, Uint8Array>();

  constructor(private readonly source: ByteSource) {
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
    let page = this.pages.get(start);
    if (!page) {
      if (this.pages.size === MAX_PAGES) this.pages.clear();
      // Not a Buffer, whose `subarray` is slow.
      page = new Uint8Array(Math.min(PAGE_SIZE, this.size - start));
      this.source.read(page, start);
      this.pages.set(start, page);
    }
    return page;
  }
}
