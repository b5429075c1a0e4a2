import { Returns } from "./block-layout.js";
import { NO_SITE, type Site } from "./sites.js";

/**
 * The processor's own record of the last near calls, against which it compresses returns. Every near return pops it.
 * It belongs to a processor, not to a thread, and is no call stack. A pop erases its entry, so no depth need be kept.
 */
export class ReturnStack {
  top = 0;

  /** `links` has room for `Returns.Slots`. */
  constructor(readonly links: Int32Array) {
    this.clear();
  }

  get isEmpty(): boolean {
    return this.links[this.top] === NO_SITE;
  }

  clear(): void {
    this.links.fill(NO_SITE);
  }

  push(link: Site): void {
    this.top = (this.top + Returns.Spacing) % Returns.Slots;
    this.links[this.top] = link;
  }

  pop(): Site {
    const link = this.links[this.top];
    this.links[this.top] = NO_SITE;
    this.top = (this.top + Returns.Slots - Returns.Spacing) % Returns.Slots;
    return link;
  }

  /** Makes every entry a link that is looked up again, as other code may be mapped there now. */
  unlink(): void {
    const { links } = this;
    for (let slot = 0; slot < Returns.Slots; slot += Returns.Spacing) if (links[slot] > 0) links[slot] = ~links[slot];
  }
}
