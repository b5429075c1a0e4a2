import type { SamplingPeriod } from "../../../decoder/flow/instruction-counter.js";
import { CycleSynthesizer } from "../../../synth/cycle-synthesizer.js";
import { Merge, type QueueDecoder } from "../../../synth/merge/merge.js";
import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { Synthesizer } from "../../../synth/synthesizer.js";
import type { Window } from "../job.js";
import { packetSamplesFor } from "../synthesized-attrs.js";
import type { PassMemory } from "./code-cache.js";
import type { WorkerContext } from "./context.js";
import { RecordFeed } from "./record-feed.js";
import { ThreadContexts } from "./thread-contexts.js";

export interface PassOptions {
  /** Rows to decode at once, before the window state is needed. */
  readonly rowsAhead: number;
  /** False leaves out instruction samples. */
  readonly samplesInstructions: boolean;
  readonly memory: PassMemory;
}

/** One trip through a window: decodes its queues, merges them with its records, and synthesizes samples. */
export class Pass {
  private readonly contexts: ThreadContexts;
  readonly decoders: readonly QueueDecoder[];
  private readonly merge: Merge;
  private stages: { synthesizer: Synthesizer; feed: RecordFeed } | undefined;
  /** The tick of the next record: rows before it come first. */
  private limit = 0;
  /** Whether the threads are still to hear of the trace that was skipped before the window. */
  private owesGap: boolean;

  constructor(
    private readonly worker: WorkerContext,
    private readonly window: Window,
    { rowsAhead, samplesInstructions, memory }: PassOptions,
  ) {
    const { job, machine, code } = worker;
    this.owesGap = window.followsGap === true;
    const period = samplesInstructions ? this.samplingPeriod() : undefined;
    this.contexts = new ThreadContexts(machine, job.selection, Boolean(job.scan.trace?.info.haveSchedSwitch));
    const instructionsBefore = (queue: number): number =>
      period?.unit === "instructions" ? this.synthesizer.instructionsBefore(queue) : 0;
    this.decoders =
      worker.decoders?.open(window, {
        blocks: code.blocks,
        contexts: this.contexts,
        period,
        memories: memory.buffers,
        rowsAhead,
        instructionsBefore,
      }) ?? [];
    const rowCount = Math.ceil(worker.sizes.rows / Math.max(this.decoders.length, 2)) + 32;
    this.merge = new Merge(this.decoders, memory.heap, this.contexts.list, rowCount, rowsAhead);
  }

  /** The first use reads the window state, which must be up to date by then. */
  get synthesizer(): Synthesizer {
    return this.start().synthesizer;
  }

  /** Replaces the batch by the next samples. Returns false if they are the window's last. */
  fill(batch: SampleBatch): boolean {
    const { synthesizer, feed } = this.start();
    const { records, follower } = this.worker;
    batch.clear(this.contexts.list);
    follower?.startBatch(batch);
    if (this.owesGap) {
      this.owesGap = false;
      synthesizer.threads.loseAll(batch);
      follower?.afterRecord(batch);
    }
    synthesizer.resume(this.merge, this.limit, batch);
    while (!batch.isFull) {
      const span = this.merge.next(this.limit);
      if (span && follower) follower.consume(span, synthesizer, batch);
      else if (span) synthesizer.consumeFrom(this.merge, span, this.limit, batch);
      else if (records.moment === Number.POSITIVE_INFINITY) {
        this.worker.decoders?.close(this.window, this.decoders);
        return false;
      } else {
        feed.deliver(records, batch);
        follower?.afterRecord(batch);
        records.advance();
        if (this.decoders.length > 0) this.limit = this.tickOfNextRecord();
      }
    }
    return true;
  }

  private start(): { synthesizer: Synthesizer; feed: RecordFeed } {
    if (!this.stages) {
      const { job, code, windowState, records } = this.worker;
      records.load(this.window);
      this.limit = this.tickOfNextRecord();
      const timebase = job.decoding === "timed" ? this.worker.timebase : undefined;
      const settings = {
        options: job.options,
        events: job.indexes,
        timebase,
        blocks: code.blocks,
        functionTable: code.functionTable,
        plainBranches: code.plainBranches,
        inlinedCode: code.inlinedCode,
        emitsCallEvents: job.emitsCallEvents,
        ignoresThreadOrder: job.output.format === "reduced" && job.output.ignoresThreadOrder,
        isPausable: job.scan.attrs.some((attr) => attr.auxAction !== 0),
        endOfStay: (cpu: number, time: number) => this.worker.machine.sliceAt(cpu, time).until,
        keeps: code.keeps,
        merger: code.merger,
        packetSamples: packetSamplesFor(job, windowState),
      };
      const synthesizer = new (job.options.ipc ? CycleSynthesizer : Synthesizer)(
        settings,
        this.contexts.list,
        windowState,
      );
      this.worker.follower?.startPass({ code, windowState, timebase });
      this.stages = { synthesizer, feed: new RecordFeed(this.worker, this.contexts, synthesizer) };
    }
    return this.stages;
  }

  private tickOfNextRecord(): number {
    const { records, timebase } = this.worker;
    return timebase ? timebase.firstTickAt(records.moment) : Number.POSITIVE_INFINITY;
  }

  private samplingPeriod(): SamplingPeriod | undefined {
    const { options, scan } = this.worker.job;
    const { unit, length } = options.period;
    if (!(options.instructions || options.cycles) || !scan.trace) return undefined;
    if (unit !== "nanoseconds") return { unit, length };
    const { timeMult, timeShift } = scan.trace.info;
    const ticks = timeMult > 0 ? Math.floor((length / timeMult) * 2 ** timeShift) : length;
    return ticks > 0 ? { unit: "ticks", length: ticks } : { unit: "instructions", length: 1 };
  }
}
