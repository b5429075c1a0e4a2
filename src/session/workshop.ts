import type { Arena } from "../../decoder/arena.js";
import { Capacity } from "../../synth/batch-layout.js";
import { Carry } from "../../synth/carry.js";
import { Timebase } from "../../synth/timebase.js";
import { FileSource } from "../byte-source.js";
import type { Machine } from "../machine/machine.js";
import { openMachine } from "../machine/open-machine.js";
import type { ChunkWriter } from "../output/chunk-writer.js";
import { EventTable } from "../perf-data/event-table.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import { type CodeCache, newCodeCache } from "./code-cache.js";
import { DebugLog } from "./debug-log.js";
import type { Job } from "./job.js";
import { LaneFactory } from "./lanes.js";
import type { EventMaker } from "./made-events/event-maker.js";
import { Moments } from "./moments.js";
import { WindowRecords } from "./window-records.js";

/** How much each stage does before it hands over to the next. The output does not depend on it. */
export interface Grain {
  /** Shared among the queues. */
  readonly rows: number;
  readonly samples: number;
}

/** Touches little memory, which is what counts in a short run, or where whole windows are held anyway. */
export const FINE: Grain = { rows: 8192, samples: Capacity.UsualSamples };
/** Output sweeps the processor's caches, so the other stages start cold after it. This lets them start seldom. */
export const COARSE: Grain = { rows: 1 << 18, samples: Capacity.Samples };

const MAX_SITES = 500_000;

/** What one thread keeps from window to window of a job. */
export class Workshop {
  readonly machine: Machine;
  readonly close: () => void;
  readonly origin: TimeOrigin;
  readonly events: EventTable;
  readonly timebase: Timebase | undefined;
  readonly records: WindowRecords;
  readonly log: DebugLog | undefined;
  readonly lanes: LaneFactory | undefined;
  readonly carry = new Carry();
  code: CodeCache;
  private readonly arena: Arena;

  constructor(
    readonly job: Job,
    out: ChunkWriter,
    readonly grain: Grain,
    readonly eventMaker: EventMaker | undefined,
  ) {
    const { survey } = job;
    const { trace } = survey;
    const file = new FileSource(survey.file.fd, survey.file.size, survey.file.name);
    this.arena = out.arena;
    this.log = job.options.log && new DebugLog(job, job.options.log, file, out);
    ({ machine: this.machine, close: this.close } = openMachine(survey, job.images));
    this.origin = new TimeOrigin(survey.originSeconds);
    this.events = new EventTable(survey.attrs);
    this.timebase = trace?.conversion && new Timebase(trace.conversion);
    this.records = new WindowRecords(job, file, new Moments(this.events, this.origin, survey.isTimed));
    this.lanes =
      trace && job.decoding !== "none" ? new LaneFactory(job, trace, file, this.timebase, this.log) : undefined;
    this.code = newCodeCache(this.job, this.arena, this.events, this.grain.samples);
  }

  get isCrowded(): boolean {
    return this.code.sites.count > MAX_SITES;
  }

  /** Call between windows, when nothing holds a site or an array of the arena. */
  tidy(): void {
    if (!this.isCrowded) return;
    this.arena.clear();
    this.code = newCodeCache(this.job, this.arena, this.events, this.grain.samples);
  }
}
