import type { Site } from "./sites.js";

const enum Size {
  Entries = 64,
  Mask = Entries - 1,
}

/**
 * The processor's own record of the last near calls, against which it compresses returns. Every near return pops it.
 * It belongs to a processor, not to a thread, and is no call stack.
 */
export class ReturnStack {
  depth = 0;
  private top = 0;
  private readonly links = new Int32Array(Size.Entries);

  push(link: Site): void {
    this.top = (this.top + 1) & Size.Mask;
    this.links[this.top] = link;
    if (this.depth < Size.Entries) this.depth++;
  }

  /** Needs `depth > 0`. */
  pop(): Site {
    const link = this.links[this.top];
    this.top = (this.top - 1) & Size.Mask;
    this.depth--;
    return link;
  }

  /** Makes every entry a link that is looked up again, as other code may be mapped there now. */
  unlink(): void {
    for (let i = 0; i < this.depth; i++) {
      const slot = (this.top - i) & Size.Mask;
      if (this.links[slot] >= 0) this.links[slot] = ~this.links[slot];
    }
  }
}
