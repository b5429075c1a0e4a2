import type { SamplingPeriod } from "../../decoder/instruction-counter.js";
import { type Lane, Merge } from "../../synth/copy/merge.js";
import { CycleSynthesizer } from "../../synth/cycle-synthesizer.js";
import type { SampleBatch } from "../../synth/sample-batch.js";
import { Synthesizer } from "../../synth/synthesizer.js";
import type { PassMemory } from "./code-cache.js";
import { Contexts } from "./contexts.js";
import type { Window } from "./job.js";
import { RecordFeed } from "./record-feed.js";
import { packetSamplesFor } from "./synthesized-attrs.js";
import type { Workshop } from "./workshop.js";

export interface PassOptions {
  /** Rows to decode at once, before the carried state is needed. */
  readonly rowsAhead: number;
  /** False leaves out instruction samples. */
  readonly samplesInstructions: boolean;
  readonly memory: PassMemory;
}

/** One trip through a window: decodes its queues, merges them with its records, and synthesizes samples. */
export class Pass {
  private readonly contexts: Contexts;
  readonly lanes: readonly Lane[];
  private readonly merge: Merge;
  private stages: { synthesizer: Synthesizer; feed: RecordFeed } | undefined;
  /** The tick of the next record: rows before it come first. */
  private limit = 0;

  constructor(
    private readonly shop: Workshop,
    private readonly window: Window,
    { rowsAhead, samplesInstructions, memory }: PassOptions,
  ) {
    const { job, machine, code } = shop;
    const period = samplesInstructions ? this.samplingPeriod() : undefined;
    this.contexts = new Contexts(machine, job.selection, Boolean(job.survey.trace?.info.haveSchedSwitch));
    const instructionsBefore = (queue: number): number =>
      period?.unit === "instructions" ? this.synthesizer.instructionsBefore(queue) : 0;
    this.lanes =
      shop.lanes?.open(window, {
        blocks: code.blocks,
        contexts: this.contexts,
        period,
        memories: memory.decoders,
        instructionsBefore,
      }) ?? [];
    const rowCount = Math.ceil(shop.grain.rows / Math.max(this.lanes.length, 2)) + 32;
    this.merge = new Merge(this.lanes, memory.heap, this.contexts.list, rowCount, rowsAhead);
  }

  /** The first use reads the carried state, which must be up to date by then. */
  get synthesizer(): Synthesizer {
    return this.start().synthesizer;
  }

  /** Replaces the batch by the next samples. Returns false if they are the window's last. */
  fill(batch: SampleBatch): boolean {
    const { synthesizer, feed } = this.start();
    const { records, code, eventMaker } = this.shop;
    batch.clear(this.contexts.list);
    eventMaker?.resume(code, batch);
    while (!batch.isFull) {
      const run = this.merge.next(this.limit);
      if (run && eventMaker) eventMaker.consume(run, synthesizer, batch);
      else if (run) synthesizer.consumeFrom(this.merge, run, this.limit, batch);
      else if (records.moment === Number.POSITIVE_INFINITY) {
        this.shop.lanes?.close(this.window, this.lanes);
        return false;
      } else {
        feed.deliver(records, batch);
        eventMaker?.followExit(batch);
        records.advance();
        if (this.lanes.length > 0) this.limit = this.tickOfNextRecord();
      }
    }
    return true;
  }

  private start(): { synthesizer: Synthesizer; feed: RecordFeed } {
    if (!this.stages) {
      const { job, code, carry, records } = this.shop;
      records.load(this.window);
      this.limit = this.tickOfNextRecord();
      const timebase = job.decoding === "timed" ? this.shop.timebase : undefined;
      const settings = {
        options: job.options,
        events: job.indexes,
        timebase,
        blocks: code.blocks,
        facts: code.facts,
        plainBranches: code.plainBranches,
        tellsSteps: job.output.format === "steps" || this.shop.eventMaker !== undefined,
        keeps: code.keeps,
        copier: code.copier,
        packetSamples: packetSamplesFor(job, carry),
      };
      const synthesizer = new (job.options.ipc ? CycleSynthesizer : Synthesizer)(settings, this.contexts.list, carry);
      this.stages = { synthesizer, feed: new RecordFeed(this.shop, this.contexts, synthesizer) };
    }
    return this.stages;
  }

  private tickOfNextRecord(): number {
    const { records, timebase } = this.shop;
    return timebase ? timebase.firstTickAt(records.moment) : Number.POSITIVE_INFINITY;
  }

  private samplingPeriod(): SamplingPeriod | undefined {
    const { options, survey } = this.shop.job;
    const { unit, length } = options.period;
    if (!(options.instructions || options.cycles) || !survey.trace) return undefined;
    if (unit !== "nanoseconds") return { unit, length };
    const { timeMult, timeShift } = survey.trace.info;
    const ticks = timeMult > 0 ? Math.floor((length / timeMult) * 2 ** timeShift) : length;
    return ticks > 0 ? { unit: "ticks", length: ticks } : { unit: "instructions", length: 1 };
  }
}
