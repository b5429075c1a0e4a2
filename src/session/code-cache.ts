import type { Arena } from "../../decoder/arena.js";
import { BlockTable } from "../../decoder/blocks.js";
import type { DecoderMemory } from "../../decoder/decoder-memory.js";
import { type Site, SiteTable } from "../../decoder/sites.js";
import { BranchCopier } from "../../synth/copy/branch-copier.js";
import { LaneHeap } from "../../synth/copy/lane-heap.js";
import { SampleBatch } from "../../synth/sample-batch.js";
import { CodeFacts } from "../../synth/stacks/code-facts.js";
import { PlainBranches } from "../../synth/stacks/fast-path/plain-branches.js";
import { neededRows } from "../../synth/synthesizer.js";
import { keepsStacks } from "../../synth/threads.js";
import type { Mapping } from "../machine/mapping.js";
import type { EventTable } from "../perf-data/event-table.js";
import { ImageGuide } from "./code-guide.js";
import type { Job } from "./job.js";
import { RecordedSamples } from "./recorded-samples.js";
import { addressFilter } from "./selection.js";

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

export function newCodeCache(
  { options, selection, survey }: Job,
  arena: Arena,
  events: EventTable,
  batchSize: number,
): CodeCache {
  const sites = new SiteTable<Mapping>(arena);
  const facts = new CodeFacts(sites, new ImageGuide(sites));
  const keeps = addressFilter(selection, sites);
  const blocks = new BlockTable(sites, {
    returnCompression: survey.trace?.returnCompression ?? true,
    rows: neededRows(options, facts),
  });
  const samples = new RecordedSamples(events, sites, keeps);
  return {
    sites,
    blocks,
    facts,
    plainBranches: keepsStacks(options) ? PlainBranches.create(arena) : undefined,
    keeps,
    samples,
    copier: BranchCopier.create(arena),
    batches: [new SampleBatch(arena, batchSize)],
    memories: [0, 1].map(() => ({ decoders: [], heap: new LaneHeap(arena) })),
  };
}
