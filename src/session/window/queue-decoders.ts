import type { BlockCache } from "../../../decoder/code/block-cache.js";
import { FlowDecoder } from "../../../decoder/flow/decoder.js";
import { errataOf } from "../../../decoder/flow/errata.js";
import type { SamplingPeriod } from "../../../decoder/flow/instruction-counter.js";
import type { DecodeRange } from "../../../decoder/flow/row-writer.js";
import { DecoderMemory, type DecoderSettings, type QueueTimes } from "../../../decoder/flow/settings.js";
import { QueueDecoder } from "../../../synth/merge/merge.js";
import type { Timebase } from "../../../synth/timebase.js";
import type { ByteSource } from "../../base/byte-source.js";
import { isProbePage } from "../../machine/mapping.js";
import { PsbIndex } from "../../scan/queues/psb-index.js";
import type { TraceSetup } from "../../scan/trace-setup.js";
import type { Job, QueueSlice, Window } from "../job.js";
import { mayHoldSelected } from "../selection.js";
import { untracedSites } from "./address-filters.js";
import type { DebugLog } from "./debug-log.js";
import type { ThreadContexts } from "./thread-contexts.js";

/** What the decoders of one pass over a window share. */
export interface PassSettings {
  readonly blocks: BlockCache;
  readonly contexts: ThreadContexts;
  readonly period: SamplingPeriod | undefined;
  /** The decoders' buffers, by rank. They are made as needed, and must serve no other pass meanwhile. */
  readonly memories: DecoderMemory[];
  /** How many rows the pass decodes at once. */
  readonly rowsAhead: number;
  instructionsBefore(queue: number): number;
}

type Bounds = Omit<DecodeRange, "instructionsBefore">;

/** Decoders beyond these get smaller buffers, since a per-thread recording can have thousands at once. */
const ROOMY_QUEUES = 16;

/** Where nearly all of a trace is switches, one PSB after another may be in the midst of one. */
const MAX_STEPS_BACK = 16;

/** The term `cyc_thresh` of the trace's config. */
const CYC_THRESHOLD = 15n << 19n;

/** Starts a decoder for each queue that has something to say in a window. */
export class QueueDecoders {
  private readonly indexes: PsbIndex[];
  /**
   * Each queue is known to have no row in `[quietFrom, quietUntil)`, which spares decoding an idle one again and again.
   */
  private readonly quietFrom: Float64Array;
  private readonly quietUntil: Float64Array;
  private readonly firstTimes: number[] = [];

  constructor(
    private readonly job: Job,
    private readonly setup: TraceSetup,
    file: ByteSource,
    private readonly timebase: Timebase | undefined,
    private readonly log?: DebugLog,
  ) {
    this.indexes = PsbIndex.forAll(file, job.scan.queues, setup);
    this.quietFrom = new Float64Array(this.indexes.length).fill(Number.NEGATIVE_INFINITY);
    this.quietUntil = Float64Array.from(this.indexes, (index, queue) => {
      if (!mayHoldSelected(job.selection, index.queue)) return Number.POSITIVE_INFINITY;
      if (job.decoding !== "timed") return Number.NEGATIVE_INFINITY;
      return quietTime(index, 0, this.firstTimeOf(queue));
    });
  }

  open(window: Window, settings: PassSettings): QueueDecoder[] {
    this.log?.beginWindow(window);
    if (window.slice)
      return [this.start(0, window.slice.queue, this.boundsOfSlice(window.slice, settings.contexts), settings)];
    const { timebase } = this;
    if (!timebase || this.job.decoding !== "timed" || window.isStateOnly) return [];
    const startTime = Math.max(timebase.firstTickAt(window.start), -Number.MAX_VALUE);
    const endTime = timebase.firstTickAt(window.end);
    const { pids, tids } = this.job.selection;
    const active: { queue: number; bounds: Bounds; size: number }[] = [];
    this.indexes.forEach((index, queue) => {
      if (this.quietFrom[queue] <= startTime && endTime <= this.quietUntil[queue]) return;
      if ((pids || tids) && !settings.contexts.selectsAny(index.queue, window.start, window.end)) return;
      const bounds: Bounds = {
        startPosition: index.positionFor(startTime),
        startTime,
        endPosition: index.positionFor(endTime),
        endTime,
        contextAt: (ticks) => settings.contexts.ofTimedQueue(index.queue, ticks, timebase),
      };
      active.push({ queue, bounds, size: bounds.endPosition - bounds.startPosition });
    });
    // A buffer keeps the room that it once needed, so the busiest queue always gets the same one.
    const ranks = new Map(active.toSorted((a, b) => b.size - a.size).map(({ queue }, rank) => [queue, rank]));
    return active.map(({ queue, bounds }) => this.start(ranks.get(queue) ?? 0, queue, bounds, settings));
  }

  /** Call when the decoders of a window have run to their end. */
  close(window: Window, decoders: readonly QueueDecoder[]): void {
    if (window.slice || !this.timebase) return;
    for (const { queue, flow } of decoders) {
      const index = this.indexes[queue];
      const endTime = this.timebase.firstTickAt(window.end);
      this.quietFrom[queue] = endTime;
      this.quietUntil[queue] = quietTime(index, index.positionFor(endTime), flow.quietUntil);
    }
  }

  /** If no PSB of the queue tells the host's time, the start of the recording has to do. */
  private firstTimeOf(queue: number): number {
    const index = this.indexes[queue];
    const start = this.timebase?.firstTickAt(this.job.scan.span.start) ?? 0;
    this.firstTimes[queue] ??=
      index.times.nextSound(0, index.source.size)?.ticks ?? (Number.isFinite(start) ? start : 0);
    return this.firstTimes[queue];
  }

  private boundsOfSlice({ queue: number, from, to, moment }: QueueSlice, contexts: ThreadContexts): Bounds {
    const { queue } = this.indexes[number];
    // A processor's queue holds many threads. If it has time stamps, they still tell those apart.
    const timebase = queue.cpu >= 0 && this.job.scan.isTimed ? this.timebase : undefined;
    return {
      startPosition: from,
      startTime: Number.NEGATIVE_INFINITY,
      endPosition: to,
      endTime: Number.NEGATIVE_INFINITY,
      contextAt: (ticks) =>
        timebase ? contexts.ofTimedQueue(queue, ticks, timebase) : contexts.ofTimelessQueue(queue, moment),
    };
  }

  private start(rank: number, queue: number, bounds: Bounds, settings: PassSettings): QueueDecoder {
    const { source } = this.indexes[queue];
    const { memories } = settings;
    memories[rank] ??= new DecoderMemory(settings.blocks.arena, source, rank < ROOMY_QUEUES ? 64 * 1024 : 6 * 1024);
    const memory = memories[rank];
    if (rank === 0) memory.rows.reserve(settings.rowsAhead);
    const range = { ...bounds, instructionsBefore: () => settings.instructionsBefore(queue) };
    memory.trace.seek(this.firstPsbFor(this.indexes[queue], bounds.startPosition, settings.contexts), source);
    return new QueueDecoder(
      queue,
      memory.rows,
      new FlowDecoder(memory, settings.blocks, this.decoderSettings(queue, settings), range),
    );
  }

  /** Decoding cannot start in the midst of a switch, since it would not know whether the thread has changed yet. */
  private firstPsbFor(index: PsbIndex, startPosition: number, contexts: ThreadContexts): number {
    const { timebase } = this;
    if (!timebase || this.setup.attr.excludeKernel) return startPosition;
    let position = startPosition;
    for (let tries = 0; tries < MAX_STEPS_BACK && position > 0; tries++) {
      const psb = index.times.next(position, position + 1);
      const begun = psb && contexts.switchBegunBy(index.queue, psb.ticks, timebase);
      if (begun === undefined) break;
      position = Math.min(position, index.positionFor(begun));
    }
    return position;
  }

  private decoderSettings(queue: number, { blocks, period, contexts }: PassSettings): DecoderSettings {
    const { clock, hasBranches, hasTnt, hasEventTrace, cpu, info, attr } = this.setup;
    // Without TNT bits the code cannot be followed.
    const quick = Math.max(this.job.options.quick, hasBranches && !hasTnt ? 1 : 0);
    const isUntraced = info.filter === "" ? undefined : untracedSites(info.filter, blocks.sites);
    const hasThreshold = this.setup.isCycleAccurate && (attr.config & CYC_THRESHOLD) !== 0n;
    const cycles = this.job.options.ipc ? { hasThreshold } : undefined;
    const observer = this.log?.observe(queue, blocks.sites, contexts.list);
    return {
      clock,
      times: this.job.decoding === "timed" ? this.timesOf(queue) : undefined,
      hasBranches,
      hasEventTrace,
      omitsPsbRows: !this.job.options.power && !this.job.options.marksBounds && !cycles && !observer,
      period,
      quick,
      errata: errataOf(cpu),
      isUntraced,
      mayFilterByCr3: this.setup.mayFilterByCr3,
      isProbePage: (site) => isProbePage(blocks.sites.region(site)),
      mayHideGuest: (position) => this.indexes[queue].psbs.mayHideGuest(position),
      cycles,
      observer,
    };
  }

  private timesOf(queue: number): QueueTimes {
    const { times } = this.indexes[queue];
    return { contradicts: times.contradicts.bind(times), firstTime: () => this.firstTimeOf(queue) };
  }
}

/**
 * Up to when windows can do without a queue whose decoder has come from `position` to the time `next`. They would all
 * start there and stop at once, unless one of them would start at another PSB, as it may where times are out of order.
 */
function quietTime(index: PsbIndex, position: number, next: number): number {
  return index.positionFor(Math.min(next, Number.MAX_VALUE)) === position ? next : Number.NEGATIVE_INFINITY;
}
