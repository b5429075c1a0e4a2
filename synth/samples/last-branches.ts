import type { AddressSpace } from "../../decoder/code/address-space.js";
import { BranchFlag } from "../../decoder/code/branch-flags.js";
import type { Site, SiteTable } from "../../decoder/code/sites.js";
import type { Lists } from "./sample-batch.js";

/** The bits of a perf branch entry's flags. */
export const enum EntryFlag {
  Mispredicted = 1,
  Predicted = 2,
  InTransaction = 4,
  Abort = 8,
}

const enum Entry {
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
    this.words = new Int32Array(depth * Entry.Count);
    if (saved) this.words.set(saved);
    this.size = saved?.length ?? 0;
  }

  add(flags: number, from: Site, to: Site): void {
    const { words } = this;
    const { low, high } = this.sites;
    const at = (this.newest === 0 ? words.length : this.newest) - Entry.Count;
    words[at + Entry.FromLow] = low[from];
    words[at + Entry.FromHigh] = high[from];
    words[at + Entry.ToLow] = low[to];
    words[at + Entry.ToHigh] = high[to];
    words[at + Entry.Flags] = flags;
    this.newest = at;
    if (this.size < words.length) this.size += Entry.Count;
  }

  clear(): void {
    this.size = 0;
  }

  /** How many of the latest branches the kernel took to handle an interrupt at `ip`. */
  countSinceInterruptAt(ip: Site): number {
    const { words, sites } = this;
    for (let count = 0; count * Entry.Count < this.size; count++) {
      const at = (this.newest + count * Entry.Count) % words.length;
      const isFromIp = words[at + Entry.FromLow] === sites.low[ip] && words[at + Entry.Flags] & BranchFlag.Async;
      if (isFromIp || words[at + Entry.FromHigh] >= 0) return isFromIp || !sites.isKernel(ip) ? count : 0;
    }
    return 0;
  }

  /** Adds up to `count` entries, newest first, after leaving out the newest `skipped`. */
  copyTo(list: Lists, space: AddressSpace, count: number, skipped: number): void {
    const { words, sites } = this;
    const end = Math.min(this.size, (skipped + count) * Entry.Count);
    let at = (this.newest + skipped * Entry.Count) % words.length;
    for (let done = skipped * Entry.Count; done < end; done += Entry.Count) {
      const flags = words[at + Entry.Flags];
      list.push(sites.find(space, words[at + Entry.FromLow], words[at + Entry.FromHigh]));
      list.push(sites.find(space, words[at + Entry.ToLow], words[at + Entry.ToHigh]));
      list.push(
        (flags & BranchFlag.InTransaction ? EntryFlag.InTransaction : 0) |
          (flags & BranchFlag.Abort ? EntryFlag.Abort : 0),
      );
      at = at + Entry.Count === words.length ? 0 : at + Entry.Count;
    }
  }

  /** The entries, newest first. */
  save(): Int32Array {
    return Int32Array.from({ length: this.size }, (_, i) => this.words[(this.newest + i) % this.words.length]);
  }
}
