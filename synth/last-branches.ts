import type { AddressSpace } from "../decoder/code.js";
import { BranchFlag } from "../decoder/row-layout.js";
import type { Site, SiteTable } from "../decoder/sites.js";
import type { Lists } from "./sample-batch.js";

/** The bits of a perf branch entry's flags. */
export const enum EntryFlag {
  Mispredicted = 1,
  Predicted = 2,
  InTransaction = 4,
  Abort = 8,
}

const enum Word {
  FromLow,
  FromHigh,
  ToLow,
  ToHigh,
  Flags,
  Count,
}

/** A thread's latest branches. It holds addresses, so that a copy of `words` can pass between workers. */
export class LastBranches {
  private readonly words: Int32Array;
  private newest = 0;
  private size = 0;

  constructor(
    private readonly sites: SiteTable,
    depth: number,
    saved?: Int32Array,
  ) {
    this.words = new Int32Array(depth * Word.Count);
    if (saved) this.words.set(saved);
    this.size = saved?.length ?? 0;
  }

  add(flags: number, from: Site, to: Site): void {
    const { words } = this;
    const { low, high } = this.sites;
    const at = (this.newest === 0 ? words.length : this.newest) - Word.Count;
    words[at + Word.FromLow] = low[from];
    words[at + Word.FromHigh] = high[from];
    words[at + Word.ToLow] = low[to];
    words[at + Word.ToHigh] = high[to];
    words[at + Word.Flags] = flags;
    this.newest = at;
    if (this.size < words.length) this.size += Word.Count;
  }

  clear(): void {
    this.size = 0;
  }

  /** How many of the latest branches the kernel took to handle an interrupt at `ip`. */
  countSinceInterruptAt(ip: Site): number {
    const { words, sites } = this;
    for (let count = 0; count * Word.Count < this.size; count++) {
      const at = (this.newest + count * Word.Count) % words.length;
      const isFromIp = words[at + Word.FromLow] === sites.low[ip] && words[at + Word.Flags] & BranchFlag.Async;
      if (isFromIp || words[at + Word.FromHigh] >= 0) return isFromIp || !sites.isKernel(ip) ? count : 0;
    }
    return 0;
  }

  /** Adds up to `count` entries, newest first, after leaving out the newest `skipped`. */
  copyTo(list: Lists, space: AddressSpace, count: number, skipped: number): void {
    const { words, sites } = this;
    const end = Math.min(this.size, (skipped + count) * Word.Count);
    let at = (this.newest + skipped * Word.Count) % words.length;
    for (let done = skipped * Word.Count; done < end; done += Word.Count) {
      const flags = words[at + Word.Flags];
      list.push(sites.find(space, words[at + Word.FromLow], words[at + Word.FromHigh]));
      list.push(sites.find(space, words[at + Word.ToLow], words[at + Word.ToHigh]));
      list.push(
        (flags & BranchFlag.InTransaction ? EntryFlag.InTransaction : 0) |
          (flags & BranchFlag.Abort ? EntryFlag.Abort : 0),
      );
      at = at + Word.Count === words.length ? 0 : at + Word.Count;
    }
  }

  /** The entries, newest first. */
  save(): Int32Array {
    return Int32Array.from({ length: this.size }, (_, i) => this.words[(this.newest + i) % this.words.length]);
  }
}
