import type { Site, SiteTable } from "../../decoder/code/sites.js";
import { RowKind } from "../../decoder/flow/row-layout.js";
import type { RowSpan } from "../../synth/merge/merge.js";
import type { SampleBatch } from "../../synth/samples/sample-batch.js";
import type { FunctionTable } from "../../synth/stacks/function-table.js";
import type { Synthesizer } from "../../synth/synthesizer.js";
import type { Timebase } from "../../synth/timebase.js";
import type { Changes, WindowState } from "../../synth/window-state.js";
import type { Mapping } from "../machine/mapping.js";

/** What a thread knows of the code. It is another object once the sites have started afresh. */
export interface KnownCode {
  readonly sites: SiteTable<Mapping>;
  readonly functionTable: FunctionTable;
  readonly keeps: ((ip: Site) => boolean) | undefined;
}

export interface PassContext {
  readonly code: KnownCode;
  readonly windowState: WindowState;
  /** Undefined without time stamps. */
  readonly timebase: Timebase | undefined;
}

/** Stands between the merge and the synthesizer, and so sees call events together with the rows that caused them. */
export interface RowFollower {
  /** For each pass over a window, once the window state has come. A window may get two. */
  startPass(context: PassContext): void;
  startBatch(batch: SampleBatch): void;
  /** Takes the place of `Synthesizer.consume`, to which it gives the span part by part. */
  consume(span: RowSpan, synthesizer: Synthesizer, batch: SampleBatch): void;
  /** A record may have ended a thread. */
  afterRecord(batch: SampleBatch): void;
  saveTo(changes: Changes): void;
}

/** Consecutive branches before `end`, or one other row: the thread stays the same, and no sample comes among them. */
export function endOfPart({ rows: { kind }, at }: RowSpan, end: number): number {
  let row = at + 1;
  if (kind[at] === RowKind.Branch) while (row < end && kind[row] === RowKind.Branch) row++;
  return row;
}
