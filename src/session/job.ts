import type { EventIndexes } from "../../synth/events.js";
import type { ItraceOptions } from "../../synth/itrace-options.js";
import type { Moment } from "../machine/history.js";
import type { ImageStoreOptions } from "../machine/images/image-store.js";
import type { ImageProblem } from "../machine/images/problem.js";
import type { OutputSpec } from "../output/formats.js";
import type { EventAttr } from "../perf-data/attr.js";
import type { Scan } from "../scan/scan.js";

/** Which samples are wanted. An absent set keeps all. */
export interface Selection {
  readonly cpus?: ReadonlySet<number>;
  readonly pids?: ReadonlySet<number>;
  readonly tids?: ReadonlySet<number>;
  readonly symbols?: ReadonlySet<string>;
  readonly comms?: ReadonlySet<string>;
  /** Paths, or just the names of files. */
  readonly dsos?: ReadonlySet<string>;
}

/** One run over a recording, as plain data that is sent to every worker. */
export interface Job {
  readonly scan: Scan;
  readonly images: ImageStoreOptions;
  readonly options: ItraceOptions;
  /** Whether the trace is decoded, and if so whether its queues are merged by time or taken one after another. */
  readonly decoding: "none" | "timed" | "timeless";
  /** The recorded events, followed by the synthesized ones. */
  readonly events: readonly EventAttr[];
  readonly indexes: EventIndexes;
  /** The requests for the last of the events, if those are made from calls in the workers. */
  readonly madeEvents?: readonly { readonly event: string; readonly filter: string | undefined }[];
  readonly selection: Selection;
  /** The `RecordClass`es that the run needs to see. */
  readonly recordClasses: number;
  /** Whether an injected file goes without the recorded samples and the switch records. */
  readonly strips: boolean;
  readonly output: OutputSpec;
  /** Whether its batches get call events. */
  readonly emitsCallEvents: boolean;
}

/** Part of one queue of a timeless trace, from a PSB to a PSB. */
export interface QueueSlice {
  readonly queue: number;
  readonly from: number;
  readonly to: number;
  /** Whose mappings and names apply. */
  readonly moment: Moment;
}

/** The unit of work: the records, and the timed trace, of the moments in `[start, end)`, or else a slice. */
export interface Window {
  readonly start: Moment;
  readonly end: Moment;
  readonly slice?: QueueSlice;
  /** The window is not wanted, but a perf.data needs its mappings and names for those that are. */
  readonly isStateOnly?: boolean;
  /** It starts a range of `--time` other than the first, so the trace just before it is not decoded. */
  readonly followsGap?: boolean;
  /** No window of the run comes after it. */
  readonly isLast?: boolean;
  /** Roughly how much input it has. */
  readonly bytes: number;
}

/** What went wrong in a window. */
export interface WindowReport {
  readonly errorCounts: ReadonlyMap<number, number>;
  readonly problems: readonly ImageProblem[];
  /** Whether the trace was in a virtual machine, whose code is not decoded. */
  readonly metGuest: boolean;
}
