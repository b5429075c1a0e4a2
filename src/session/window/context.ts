import type { Arena } from "../../../decoder/memory/arena.js";
import { Capacity } from "../../../synth/samples/batch-layout.js";
import { needsWindowState } from "../../../synth/synthesizer.js";
import { Timebase } from "../../../synth/timebase.js";
import { WindowState } from "../../../synth/window-state.js";
import { FileSource } from "../../base/byte-source.js";
import type { Machine } from "../../machine/machine.js";
import { openMachine } from "../../machine/open-machine.js";
import type { ChunkWriter } from "../../output/chunk-writer.js";
import { EventTable } from "../../perf-data/event-table.js";
import { TimeOrigin } from "../../perf-data/time-origin.js";
import { RecordOrder } from "../../scan/record-order.js";
import type { Job } from "../job.js";
import type { RowFollower } from "../row-follower.js";
import { type CodeCache, newCodeCache } from "./code-cache.js";
import { DebugLog } from "./debug-log.js";
import { QueueDecoders } from "./queue-decoders.js";
import { WindowRecords } from "./records.js";

/** How much each stage does before it hands over to the next. The output does not depend on it. */
export interface BatchSizes {
  /** Shared among the queues. */
  readonly rows: number;
  readonly samples: number;
}

/** Small batches touch little memory, for jobs whose workers hold whole windows of rows and call events. */
const FINE: BatchSizes = { rows: 8192, samples: Capacity.UsualSamples };
/** Large batches: output sweeps the processor's caches, so the other stages should start seldom. */
const COARSE: BatchSizes = { rows: 1 << 15, samples: Capacity.Samples };

export function batchSizesFor({ options }: Job): BatchSizes {
  return needsWindowState(options) ? FINE : COARSE;
}

const MAX_SITES = 500_000;

/** What one thread keeps from window to window of a job. */
export class WorkerContext {
  readonly machine: Machine;
  readonly close: () => void;
  readonly origin: TimeOrigin;
  readonly events: EventTable;
  readonly timebase: Timebase | undefined;
  readonly records: WindowRecords;
  readonly log: DebugLog | undefined;
  readonly decoders: QueueDecoders | undefined;
  readonly windowState = new WindowState();
  code: CodeCache;
  private readonly arena: Arena;

  constructor(
    readonly job: Job,
    out: ChunkWriter,
    readonly sizes: BatchSizes,
    readonly follower: RowFollower | undefined,
  ) {
    const { scan } = job;
    const { trace } = scan;
    const file = FileSource.of(scan.file);
    this.arena = out.arena;
    this.log = job.options.log && new DebugLog(job, job.options.log, file, out);
    ({ machine: this.machine, close: this.close } = openMachine(scan, job.images));
    this.origin = new TimeOrigin(scan.originSeconds);
    this.events = new EventTable(scan.attrs);
    this.timebase = trace?.conversion && new Timebase(trace.conversion);
    this.records = new WindowRecords(job, file, new RecordOrder(this.events, this.origin, scan.isTimed));
    this.decoders =
      trace && job.decoding !== "none" ? new QueueDecoders(job, trace, file, this.timebase, this.log) : undefined;
    this.code = newCodeCache(this.job, this.arena, this.events, this.sizes.samples);
  }

  get isCrowded(): boolean {
    return this.code.sites.count > MAX_SITES;
  }

  /** Call between windows, when nothing holds a site or an array of the arena. */
  tidy(): void {
    if (!this.isCrowded) return;
    this.arena.clear();
    this.code = newCodeCache(this.job, this.arena, this.events, this.sizes.samples);
  }
}
