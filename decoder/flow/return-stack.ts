import { Returns } from "../code/block-layout.js";
import type { Site } from "../code/sites.js";

/**
 * The processor's own record of the last near calls, against which it compresses returns. Every near return pops it.
 * It belongs to a processor, not to a thread, and is no call stack.
 */
export class ReturnStack {
  depth = 0;
  top = 0;

  /** `links` has room for `Returns.Entries`. */
  constructor(readonly links: Int32Array) {}

  push(link: Site): void {
    this.top = (this.top + 1) % Returns.Entries;
    this.links[this.top] = link;
    if (this.depth < Returns.Entries) this.depth++;
  }

  /** Needs `depth > 0`. */
  pop(): Site {
    const link = this.links[this.top];
    this.top = (this.top + Returns.Entries - 1) % Returns.Entries;
    this.depth--;
    return link;
  }

  /** Makes every entry a link that is looked up again, as other code may be mapped there now. */
  unlink(): void {
    for (let i = 0; i < this.depth; i++) {
      const slot = (this.top + Returns.Entries - i) % Returns.Entries;
      if (this.links[slot] >= 0) this.links[slot] = ~this.links[slot];
    }
  }
}
