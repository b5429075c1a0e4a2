import type { Arena } from "../../decoder/arena.js";
import { BlockTable } from "../../decoder/blocks.js";
import type { DecoderMemory } from "../../decoder/decoder-memory.js";
import { type Site, SiteTable } from "../../decoder/sites.js";
import { Carry } from "../../synth/carry.js";
import { BranchCopier } from "../../synth/copy/branch-copier.js";
import { LaneHeap } from "../../synth/copy/lane-heap.js";
import { SampleBatch } from "../../synth/sample-batch.js";
import { CodeFacts } from "../../synth/stacks/code-facts.js";
import { PlainBranches } from "../../synth/stacks/fast-path/plain-branches.js";
import { neededRows } from "../../synth/synthesizer.js";
import { keepsStacks } from "../../synth/threads.js";
import { Timebase } from "../../synth/timebase.js";
import { FileSource } from "../byte-source.js";
import type { Machine } from "../machine/machine.js";
import type { Mapping } from "../machine/mapping.js";
import { openMachine } from "../machine/open-machine.js";
import type { ChunkWriter } from "../output/chunk-writer.js";
import { EventTable } from "../perf-data/event-table.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import { ImageGuide } from "./code-guide.js";
import { DebugLog } from "./debug-log.js";
import type { Grain } from "./grain.js";
import type { Job } from "./job.js";
import { LaneFactory } from "./lanes.js";
import { Moments } from "./moments.js";
import { RecordedSamples } from "./recorded-samples.js";
import { addressFilter } from "./selection.js";
import { WindowRecords } from "./window-records.js";

/** All that is keyed by site. It is started afresh when it has grown too large, which keeps memory flat. */
export interface CodeCache {
  readonly sites: SiteTable<Mapping>;
  readonly blocks: BlockTable;
  readonly facts: CodeFacts;
  readonly plainBranches: PlainBranches | undefined;
  readonly keeps: ((ip: Site) => boolean) | undefined;
  readonly samples: RecordedSamples;
  readonly copier: BranchCopier | undefined;
  /** In the arena of the blocks, and so of an age with them. */
  readonly batches: SampleBatch[];
  /** For two passes at once. */
  readonly memories: readonly PassMemory[];
}

/** What one pass after another reuses, since an arena takes nothing back. */
export interface PassMemory {
  /** By the rank of the lane. */
  readonly decoders: DecoderMemory[];
  readonly heap: LaneHeap;
}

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
    this.code = this.newCodeCache();
  }

  get isCrowded(): boolean {
    return this.code.sites.count > MAX_SITES;
  }

  /** Call between windows, when nothing holds a site or an array of the arena. */
  tidy(): void {
    if (!this.isCrowded) return;
    this.arena.clear();
    this.code = this.newCodeCache();
  }

  private newCodeCache(): CodeCache {
    const { options, selection, survey } = this.job;
    const { arena } = this;
    const sites = new SiteTable<Mapping>(arena);
    const facts = new CodeFacts(sites, new ImageGuide(sites));
    const keeps = addressFilter(selection, sites);
    const blocks = new BlockTable(sites, {
      returnCompression: survey.trace?.returnCompression ?? true,
      rows: neededRows(options, facts),
    });
    const samples = new RecordedSamples(this.events, sites, keeps);
    return {
      sites,
      blocks,
      facts,
      plainBranches: keepsStacks(options) ? PlainBranches.create(arena) : undefined,
      keeps,
      samples,
      copier: BranchCopier.create(arena),
      batches: [new SampleBatch(arena, this.grain.samples)],
      memories: [0, 1].map(() => ({ decoders: [], heap: new LaneHeap(arena) })),
    };
  }
}
