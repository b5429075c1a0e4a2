import type { BlockTable } from "../decoder/blocks.js";
import type { AddressSpace } from "../decoder/code.js";
import { BranchFlag } from "../decoder/flow.js";
import { NO_SITE, type Site } from "../decoder/sites.js";
import type { Lists } from "./sample-batch.js";

const MAX_DEPTH = 65536;

/** A thread's return addresses. */
export class CallStack {
  /** The halves of each address, outermost first. */
  private readonly halves: number[];

  constructor(
    private readonly blocks: BlockTable,
    saved: readonly number[] = [],
  ) {
    this.halves = [...saved];
  }

  follow(flags: number, from: Site, to: Site): void {
    const { halves } = this;
    const { low, high } = this.blocks.sites;
    if (to === NO_SITE) return;
    if (flags & BranchFlag.Call) {
      const returnLow = (low[from] + (flags & BranchFlag.Async ? 0 : this.blocks.sizeAt(from))) | 0;
      if (returnLow !== low[to] && halves.length < 2 * MAX_DEPTH) halves.push(returnLow, high[from]);
    } else if (flags & BranchFlag.Return) {
      let at = halves.length - 2;
      while (at >= 0 && (halves[at] !== low[to] || halves[at + 1] !== high[to])) at -= 2;
      if (at >= 0) halves.length = at;
    }
  }

  /** Adds up to `depth` callers, innermost first. */
  copyTo(list: Lists, space: AddressSpace, depth: number): void {
    const { halves } = this;
    const stop = Math.max(0, halves.length - 2 * depth);
    for (let at = halves.length - 2; at >= stop; at -= 2)
      list.push(this.blocks.sites.find(space, halves[at], halves[at + 1]));
  }

  save(): number[] {
    return [...this.halves];
  }
}
