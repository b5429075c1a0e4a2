import type { BlockTable } from "../../decoder/blocks.js";
import { DecoderMemory } from "../../decoder/decoder-memory.js";
import type { DecoderSettings } from "../../decoder/decoder-settings.js";
import { errataOf } from "../../decoder/errata.js";
import { FlowDecoder } from "../../decoder/flow-decoder.js";
import type { SamplingPeriod } from "../../decoder/instruction-counter.js";
import type { DecodeRange } from "../../decoder/reporter.js";
import { Lane } from "../../synth/copy/merge.js";
import type { Timebase } from "../../synth/timebase.js";
import type { ByteSource } from "../byte-source.js";
import { untracedSites } from "./address-filters.js";
import type { Contexts } from "./contexts.js";
import type { DebugLog } from "./debug-log.js";
import type { Job, Slice, Window } from "./job.js";
import { QueueIndex } from "./queue-index.js";
import { mayHoldSelected } from "./selection.js";
import type { TraceSetup } from "./trace-setup.js";

/** What the lanes of one pass over a window share. */
export interface LaneSettings {
  readonly blocks: BlockTable;
  readonly contexts: Contexts;
  readonly period: SamplingPeriod | undefined;
  /** The lanes' buffers, by rank. They are made as needed, and must serve no other pass meanwhile. */
  readonly memories: DecoderMemory[];
  instructionsBefore(queue: number): number;
}

type Bounds = Omit<DecodeRange, "instructionsBefore"> & { readonly startPosition: number };

/** Lanes beyond these get smaller buffers, since a per-thread recording can have thousands at once. */
const ROOMY_LANES = 16;

/** The term `cyc_thresh` of the trace's config. */
const CYC_THRESHOLD = 15n << 19n;

/** Starts a decoder for each queue that has something to say in a window. */
export class LaneFactory {
  private readonly indexes: QueueIndex[];
  /** Each queue is known to have no row in `[quietFrom, quietUntil)`, which spares decoding an idle one again and again. */
  private readonly quietFrom: Float64Array;
  private readonly quietUntil: Float64Array;

  constructor(
    private readonly job: Job,
    private readonly setup: TraceSetup,
    file: ByteSource,
    private readonly timebase: Timebase | undefined,
    private readonly log?: DebugLog,
  ) {
    this.indexes = QueueIndex.forAll(file, job.survey.queues, setup.clock.originHigh);
    this.quietFrom = new Float64Array(this.indexes.length).fill(Number.NEGATIVE_INFINITY);
    this.quietUntil = Float64Array.from(this.indexes, (index) => {
      if (!mayHoldSelected(job.selection, index.queue)) return Number.POSITIVE_INFINITY;
      return job.decoding === "timed" ? index.beginning() : Number.NEGATIVE_INFINITY;
    });
  }

  open(window: Window, settings: LaneSettings): Lane[] {
    this.log?.beginWindow(window);
    if (window.slice)
      return [this.lane(0, window.slice.queue, this.boundsOfSlice(window.slice, settings.contexts), settings)];
    const { timebase } = this;
    if (!timebase || this.job.decoding !== "timed" || window.isStateOnly) return [];
    const startTime = Math.max(timebase.firstTickAt(window.start), -Number.MAX_VALUE);
    const endTime = timebase.firstTickAt(window.end);
    const { pids, tids } = this.job.selection;
    const lanes: Lane[] = [];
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
      lanes.push(this.lane(lanes.length, queue, bounds, settings));
    });
    return lanes;
  }

  /** Call when the lanes of a window have run to their end. */
  close(window: Window, lanes: readonly Lane[]): void {
    if (window.slice || !this.timebase) return;
    for (const { queue, decoder } of lanes) {
      this.quietFrom[queue] = this.timebase.firstTickAt(window.end);
      this.quietUntil[queue] = decoder.quietUntil;
    }
  }

  private boundsOfSlice({ queue: number, from, to, moment }: Slice, contexts: Contexts): Bounds {
    const { queue } = this.indexes[number];
    // A processor's queue holds many threads. If it has time stamps, they still tell those apart.
    const timebase = queue.cpu >= 0 && this.job.survey.isTimed ? this.timebase : undefined;
    return {
      startPosition: from,
      startTime: Number.NEGATIVE_INFINITY,
      endPosition: to,
      endTime: Number.NEGATIVE_INFINITY,
      contextAt: (ticks) =>
        timebase ? contexts.ofTimedQueue(queue, ticks, timebase) : contexts.ofTimelessQueue(queue, moment),
    };
  }

  private lane(rank: number, queue: number, bounds: Bounds, settings: LaneSettings): Lane {
    const { source } = this.indexes[queue];
    const { memories } = settings;
    memories[rank] ??= new DecoderMemory(settings.blocks.arena, source, rank < ROOMY_LANES ? 64 * 1024 : 6 * 1024);
    const memory = memories[rank];
    const range = { ...bounds, instructionsBefore: () => settings.instructionsBefore(queue) };
    memory.trace.seek(bounds.startPosition, source);
    return new Lane(
      queue,
      memory.rows,
      new FlowDecoder(memory, settings.blocks, this.decoderSettings(queue, settings), range),
    );
  }

  private decoderSettings(queue: number, { blocks, period, contexts }: LaneSettings): DecoderSettings {
    const { clock, hasBranches, hasTnt, hasEventTrace, cpu, info, attr } = this.setup;
    // Without TNT bits the code cannot be followed.
    const quick = Math.max(this.job.options.quick, hasBranches && !hasTnt ? 1 : 0);
    const isUntraced = info.filter === "" ? undefined : untracedSites(info.filter, blocks.sites);
    const hasThreshold = this.setup.isCycleAccurate && (attr.config & CYC_THRESHOLD) !== 0n;
    const cycles = this.job.options.ipc ? { hasThreshold } : undefined;
    const observer = this.log?.observe(queue, blocks.sites, contexts.list);
    return { clock, hasBranches, hasEventTrace, period, quick, errata: errataOf(cpu), isUntraced, cycles, observer };
  }
}
