import type { BlockCache } from "../../decoder/code/block-cache.js";
import type { SiteTable } from "../../decoder/code/sites.js";
import type { SampleBatch } from "../../synth/samples/sample-batch.js";
import type { FunctionTable } from "../../synth/stacks/function-table.js";
import type { Mapping } from "../machine/mapping.js";
import type { EventAttr } from "../perf-data/attr.js";
import type { TimeOrigin } from "../perf-data/time-origin.js";
import type { ChunkWriter } from "./chunk-writer.js";
import type { EarlierLines } from "./text/earlier-lines.js";

/** What an encoder needs beside a batch: mostly, what the numbers in it stand for. */
export interface EncoderContext {
  readonly events: readonly EventAttr[];
  readonly sites: SiteTable<Mapping>;
  readonly blocks: BlockCache;
  readonly functionTable: FunctionTable;
  readonly origin: TimeOrigin;
  /** The one exception to the rule below. A job that uses it has no workers. */
  readonly earlierLines: EarlierLines;
}

/** Turns batches into bytes. What it writes for a window must not depend on the windows that it has seen before. */
export interface Encoder {
  encode(batch: SampleBatch, out: ChunkWriter): void;
  /**
   * For an encoder whose output is large: works out what is new in a batch that it will get later. Returns whether
   * encoding that will then be little more than copying.
   */
  prepare?(batch: SampleBatch): boolean;
  endWindow(out: ChunkWriter): void;
}
