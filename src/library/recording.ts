import type { Destination } from "../output/destination.js";
import type { Call } from "../views/calls.js";
import type { EventBatch, TraceEvent } from "./events.js";
import type {
  InjectOptions,
  PrintOptions,
  RunOptions,
  SampleOptions,
  SubscribeOptions,
  Subscriber,
} from "./options.js";
import type { SummarizedCalls, Summary } from "./summary.js";

/** An open perf.data. Each method is a run of its own, and several may be under way at once. */
export interface Recording {
  /** Whether it holds Intel PT. If not, the methods give just the samples that were recorded. */
  readonly hasTrace: boolean;
  /** Where the file is cut short or corrupt. The rest of it is still read. */
  readonly damage: readonly { readonly offset: number; readonly message: string }[];
  /** What it holds or lacks that a user may not expect, one sentence each. */
  readonly notices: readonly string[];

  /** The samples and trace errors, in time order. */
  events(options?: SampleOptions): AsyncGenerator<TraceEvent, Summary>;
  /** The same as `events`, in columns, and many times as fast. */
  batches(options?: SampleOptions): AsyncGenerator<EventBatch, Summary>;
  /** Decodes once, and hands each subscriber the trace events that it asks for, in time order. */
  subscribe(subscribers: readonly Subscriber[], options?: SubscribeOptions): Promise<Summary>;
  /** Every call, in the order in which they end. */
  calls(options?: RunOptions): AsyncGenerator<Call, Summary>;
  /** @internal The steps from which calls and views are made. */
  callSource(options?: RunOptions): SummarizedCalls;
  /** Writes the text of `perf script`. */
  print(destination: Destination, options?: PrintOptions): Promise<Summary>;
  /** Writes a perf.data with samples in place of the trace: a file for a path, else perf's pipe format. */
  inject(destination: Destination, options?: InjectOptions): Promise<Summary>;
  /** Releases the file. Runs that are under way fail with the code `CLOSED`. */
  close(): Promise<void>;
}
