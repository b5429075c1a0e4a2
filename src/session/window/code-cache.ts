import { BlockCache } from "../../../decoder/code/block-cache.js";
import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { type Site, SiteTable } from "../../../decoder/code/sites.js";
import type { DecoderMemory } from "../../../decoder/flow/settings.js";
import type { Arena } from "../../../decoder/memory/arena.js";
import { BranchMerger } from "../../../synth/merge/branch-merger.js";
import { QueueHeap } from "../../../synth/merge/queue-heap.js";
import { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { FunctionTable } from "../../../synth/stacks/function-table.js";
import { InlinedCode } from "../../../synth/stacks/inlined-code.js";
import { PlainBranches } from "../../../synth/stacks/plain-branches.js";
import { neededRows } from "../../../synth/synthesizer.js";
import { keepsStacks } from "../../../synth/threads.js";
import type { Mapping } from "../../machine/mapping.js";
import type { EventTable } from "../../perf-data/event-table.js";
import type { Job } from "../job.js";
import { addressFilter } from "../selection.js";
import { ImageFunctions } from "./function-source.js";
import { inlinedSourceOf } from "./inlined-source.js";
import { RecordedSamples } from "./recorded-samples.js";

/** All that is keyed by site. It is started afresh when it has grown too large, which keeps memory flat. */
export interface CodeCache {
  readonly sites: SiteTable<Mapping>;
  readonly blocks: BlockCache;
  readonly functionTable: FunctionTable;
  readonly plainBranches: PlainBranches | undefined;
  readonly inlinedCode: InlinedCode | undefined;
  readonly keeps: ((ip: Site) => boolean) | undefined;
  readonly samples: RecordedSamples;
  readonly merger: BranchMerger | undefined;
  /** In the arena of the blocks, and so of an age with them. */
  readonly batches: SampleBatch[];
  /** For two passes at once. */
  readonly memories: readonly PassMemory[];
}

/** What one pass after another reuses, since an arena takes nothing back. */
export interface PassMemory {
  /** By the rank of the queue. */
  readonly buffers: DecoderMemory[];
  readonly heap: QueueHeap;
}

export function newCodeCache(
  { options, selection, scan, output }: Job,
  arena: Arena,
  events: EventTable,
  batchSize: number,
): CodeCache {
  const sites = new SiteTable<Mapping>(arena);
  const functionTable = new FunctionTable(sites, new ImageFunctions(sites));
  const keeps = addressFilter(selection, sites);
  const detail = output.format === "reduced" ? output.frameDetail : undefined;
  const blocks = new BlockCache(sites, {
    returnCompression: scan.trace?.returnCompression ?? true,
    rows: detail ? { flags: BranchFlag.Branch } : neededRows(options, functionTable),
  });
  const samples = new RecordedSamples(events, sites, keeps);
  return {
    sites,
    blocks,
    functionTable,
    plainBranches: keepsStacks(options) ? PlainBranches.create(arena) : undefined,
    inlinedCode: detail && new InlinedCode(functionTable, inlinedSourceOf(sites, detail)),
    keeps,
    samples,
    merger: BranchMerger.create(arena),
    batches: [new SampleBatch(arena, batchSize)],
    memories: [0, 1].map(() => ({ buffers: [], heap: new QueueHeap(arena) })),
  };
}
