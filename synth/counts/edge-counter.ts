import { BranchFlag } from "../../decoder/code/branch-flags.js";
import { NO_SITE, type Site } from "../../decoder/code/sites.js";
import { Item, type SampleBatch, type ThreadContext } from "../samples/sample-batch.js";
import { EdgeTable } from "./edge-table.js";

/** The two ends of one queue's branches in a window, by which it is joined to the windows around it. */
export interface QueueEnds {
  /** The first branch, if the straight code that led to it began in an earlier window. It is not in the table. */
  first?: { readonly from: Site; readonly to: Site; readonly flags: number; readonly time: number };
  /** Where the last branch went, and when. `NO_SITE` if the trace has paused or failed since. */
  to: Site;
  time: number;
}

/** Stands for the start of straight code that began before the window. */
const EARLIER: Site = -1;
const KEPT_FLAGS = ~(BranchFlag.InTransaction | BranchFlag.InterruptsOff | BranchFlag.InterruptsToggled);

/** Sums the edges of one window, from samples of all its branches and errors. */
export class EdgeCounter {
  readonly edges = new EdgeTable();
  /** By `queueKeyOf`. */
  readonly ends = new Map<number, QueueEnds>();

  /** `isBranch` tells for each event whether its samples are branches from the trace. */
  constructor(private readonly isBranch: readonly boolean[]) {}

  add(batch: SampleBatch): void {
    for (let sample = 0; sample < batch.length; ) {
      const event = batch.event[sample];
      if (event >= 0 && this.isBranch[event]) sample = this.addBranches(batch, sample);
      else {
        // Nothing tells how far the code ran between the last branch and an error.
        if (event === Item.Error) this.endsOf(batch.contexts[batch.context[sample]]).to = NO_SITE;
        sample++;
      }
    }
  }

  clear(): void {
    this.edges.clear();
    this.ends.clear();
  }

  /** Takes the samples from `first` on that have its event and context, and returns where they end. */
  private addBranches(batch: SampleBatch, first: number): number {
    const { event, context, flags, ip, addr, time, length } = batch;
    const ends = this.endsOf(batch.contexts[context[first]]);
    let { to: start, time: before } = ends;
    let sample = first;
    for (; sample < length && context[sample] === context[first] && event[sample] === event[first]; sample++) {
      const bits = flags[sample] & KEPT_FLAGS;
      const now = time[sample];
      if (bits & BranchFlag.TraceBegin) this.edges.add(NO_SITE, NO_SITE, addr[sample], bits, 1, 0);
      else if (start === EARLIER) ends.first = { from: ip[sample], to: addr[sample], flags: bits, time: now };
      else this.edges.add(start, ip[sample], addr[sample], bits, 1, start === NO_SITE ? 0 : elapsed(before, now));
      start = bits & BranchFlag.TraceEnd ? NO_SITE : addr[sample];
      before = now;
    }
    ends.to = start;
    ends.time = before;
    return sample;
  }

  private endsOf(context: ThreadContext): QueueEnds {
    const key = queueKeyOf(context);
    const ends = this.ends.get(key) ?? { to: EARLIER, time: 0 };
    this.ends.set(key, ends);
    return ends;
  }
}

/** 0 in a trace without time stamps. */
export function elapsed(before: number, now: number): number {
  return now > before && Number.isFinite(before) ? now - before : 0;
}

/** A queue is that of a processor or, where samples name none, of a thread. */
function queueKeyOf({ cpu, tid }: ThreadContext): number {
  return cpu >= 0 ? -2 - cpu : tid;
}
