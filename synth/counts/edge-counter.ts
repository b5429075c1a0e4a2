import { BranchFlag } from "../../decoder/code/branch-flags.js";
import { NO_SITE, type Site } from "../../decoder/code/sites.js";
import type { Arena } from "../../decoder/memory/arena.js";
import { Item, type SampleBatch, type ThreadContext } from "../samples/sample-batch.js";
import { EdgeTable } from "./edge-table.js";
import { bytes } from "./wasm/known-edges.wasm.js";

interface Exports {
  addKnown(batch: number, first: number, length: number, keys: number, sums: number, shift: number): number;
}

/** The two ends of one queue's branches in a window, by which it is joined to the windows around it. */
export interface QueueEnds<Position = Site> {
  /** The first branch, unless an error came before it. Its straight code began earlier, so it is not in the table. */
  first?: { readonly from: Position; readonly to: Position; readonly flags: number; readonly time: number };
  /** Where the last branch went, and when. It is nowhere if an error has come since. */
  to: Position;
  time: number;
}

/**
 * Sums the edges of one window, from samples of all its branches and errors. The kind of an edge is its `BranchFlag`s.
 * Its time means nothing unless it has a start, and the trace has time stamps.
 */
export class EdgeCounter {
  readonly edges: EdgeTable;
  /** By `queueKeyOf`. */
  readonly ends = new Map<number, QueueEnds>();
  private readonly wasm: Exports | undefined;

  constructor(
    /** That of the batches. */
    arena: Arena,
    /** For each event, whether its samples are branches from the trace. */
    private readonly isBranch: readonly boolean[],
  ) {
    this.edges = new EdgeTable(arena);
    this.wasm = arena.instantiate<Exports>(bytes);
  }

  add(batch: SampleBatch): void {
    for (let sample = 0; sample < batch.length; ) {
      const event = batch.event[sample];
      const queue = queueKeyOf(batch.contexts[batch.context[sample]]);
      const ends = this.ends.get(queue);
      const time = batch.time[sample];
      if (event === Item.Error) {
        // Nothing tells how far the code ran between the last branch and an error.
        this.ends.set(queue, { first: ends?.first, to: NO_SITE, time });
        sample++;
      } else if (event < 0 || !this.isBranch[event]) sample++;
      else if (ends) sample = this.addBranches(batch, sample, ends);
      else {
        const first = { from: batch.ip[sample], to: batch.addr[sample], flags: batch.flags[sample], time };
        this.ends.set(queue, { first, to: nextStart(first.flags, first.to), time });
        sample++;
      }
    }
  }

  /** Takes the samples from `first` on that have its event and context, and returns where they end. */
  private addBranches(batch: SampleBatch, first: number, ends: QueueEnds): number {
    const { event, context, flags, ip, addr, time, length } = batch;
    const { edges, wasm } = this;
    let sample = first;
    while (sample < length && context[sample] === context[first] && event[sample] === event[first]) {
      edges.add(ends.to, ip[sample], addr[sample], flags[sample], 1, time[sample] - ends.time);
      sample++;
      if (wasm && !(flags[sample - 1] & BranchFlag.TraceEnd))
        sample = wasm.addKnown(
          batch.address,
          sample,
          length,
          edges.keys.byteOffset,
          edges.sums.byteOffset,
          edges.shift,
        );
      ends.to = nextStart(flags[sample - 1], addr[sample - 1]);
      ends.time = time[sample - 1];
    }
    return sample;
  }
}

function nextStart(flags: number, to: Site): Site {
  return flags & BranchFlag.TraceEnd ? NO_SITE : to;
}

/** A queue is that of a processor or, where samples name none, of a thread. */
function queueKeyOf({ cpu, tid }: ThreadContext): number {
  return cpu >= 0 ? -2 - cpu : tid;
}
