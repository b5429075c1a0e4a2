import { Page } from "../block-layout.js";
import type { SiteTable } from "../sites.js";
import { Word } from "./registers.js";

/** The code that the fast path builds blocks from, as a cache of pages in its arena. */
export class CodePages {
  private readonly entries: Int32Array;
  private readonly code: Uint8Array;

  constructor(private readonly sites: SiteTable) {
    this.entries = sites.registers.grown(new Int32Array(0), Page.Slots * Page.Words, Word.PagesAddress);
    this.code = sites.registers.grown(new Uint8Array(0), Page.Slots * Page.Bytes, Word.CodeAddress);
  }

  load(slot: number, region: number, page: number): void {
    const { entries } = this;
    const entry = slot * Page.Words;
    const into = this.code.subarray(slot * Page.Bytes, (slot + 1) * Page.Bytes);
    entries[entry + Page.Length] = this.sites.regionNumbered(region)?.read(into, page << Page.Shift) ?? 0;
    entries[entry + Page.Region] = region;
    entries[entry + Page.Number] = page;
  }
}
