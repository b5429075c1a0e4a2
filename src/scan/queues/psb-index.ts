import { cached } from "../../../decoder/memory/cached.js";
import { MAX_TSC_SLIP } from "../../../decoder/packets/clock.js";
import { SyncPointFinder } from "../../../decoder/packets/psb.js";
import type { ByteSource } from "../../base/byte-source.js";
import type { TraceSetup } from "../trace-setup.js";
import { KnownPsbs } from "./known-psbs.js";
import { PsbTimes, type TimedPsb } from "./psb-times.js";
import { type Queue, QueueSource } from "./queue.js";
import { QueuePsbs } from "./queue-psbs.js";

/** About the distance between PSBs: below it, halving finds nothing new. */
const SHORTEST_HALVING = 16 * 1024;
const MAX_REMEMBERED_PROBES = 4096;

/**
 * Finds places in a queue by probing for PSBs, so that no pass over the trace is needed. It rests on three layers:
 * `KnownPsbs` finds and remembers all PSBs, `QueuePsbs` keeps those at which decoding can start, and `PsbTimes` tells
 * which of their times are sound, that is, not contradicted by the others.
 */
export class PsbIndex {
  readonly source: QueueSource;
  readonly psbs: QueuePsbs;
  readonly times: PsbTimes;
  private readonly probes = new Map<number, TimedPsb | undefined>();

  constructor(
    file: ByteSource,
    readonly queue: Queue,
    { clock, attr }: TraceSetup,
    finder: SyncPointFinder,
  ) {
    this.source = new QueueSource(file, queue);
    this.psbs = new QueuePsbs(new KnownPsbs(this.source, finder), !attr.excludeKernel);
    this.times = new PsbTimes(this.psbs, clock.originHigh);
  }

  static forAll(file: ByteSource, queues: readonly Queue[], setup: TraceSetup): PsbIndex[] {
    const finder = new SyncPointFinder();
    return queues.map((queue) => new PsbIndex(file, queue, setup, finder));
  }

  /**
   * Where decoding must start in order to know the time exactly by `ticks`: the last PSB that is safely earlier, or
   * else 0. A binary search never gives an earlier place for a later time, even if damage has put the times out of
   * order.
   */
  positionFor(ticks: number): number {
    if (!Number.isFinite(ticks)) return Math.max(ticks, 0);
    const latest = ticks - MAX_TSC_SLIP - 1;
    let earlier: TimedPsb | undefined;
    let later: TimedPsb | undefined;
    for (let low = 0, high = this.source.size; low < high; ) {
      const middle = high - low < SHORTEST_HALVING ? low : Math.floor((low + high) / 2);
      const psb = this.probe(middle, high, earlier, later);
      if (psb && psb.ticks <= latest) {
        earlier = psb;
        low = psb.position + 1;
      } else {
        later = psb ?? later;
        high = middle;
      }
    }
    return this.times.lastSound(earlier)?.position ?? 0;
  }

  /** The first tick for which `positionFor` gives this PSB. */
  static firstTickServedBy(psb: TimedPsb): number {
    return psb.ticks + MAX_TSC_SLIP + 1;
  }

  /** Every search takes the same first steps, and reaches a given place with the same bounds. */
  private probe(from: number, limit: number, earlier?: TimedPsb, later?: TimedPsb): TimedPsb | undefined {
    const search = () => this.times.nextSound(from, limit, earlier?.ticks, later?.ticks);
    return cached(this.probes, from, search, MAX_REMEMBERED_PROBES);
  }
}
