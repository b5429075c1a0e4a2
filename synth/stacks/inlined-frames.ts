import { BranchFlag } from "../../decoder/code/branch-flags.js";
import { NO_SITE, type SiteTable } from "../../decoder/code/sites.js";
import type { RowBatch } from "../../decoder/flow/rows.js";
import { CallEvent } from "../calls/call-event-kinds.js";
import { NO_FUNCTION } from "../calls/open-call.js";
import type { CallEventWriter } from "./call-event-writer.js";
import type { InlinedCode, InlinedFrames } from "./inlined-code.js";

/** Where a thread's last branch went, and when. */
export interface SavedPosition {
  /** The low half of the address. */
  readonly low: number;
  /** `UNKNOWN` if there is no such branch. */
  readonly ticks: number;
}

const UNKNOWN = Number.NEGATIVE_INFINITY;
/** A level has to fit the `detail` of a call event. */
const MAX_LEVELS = 255;

/**
 * Tells in call events which inlined functions one thread is in. They change without a branch, so it needs a row for
 * every taken branch, and goes over the straight code that led to each. The time since the branch before is shared
 * evenly among those instructions.
 */
export class InlinedFrameWriter {
  private low: number;
  private ticks: number;
  /** Those of the innermost call, unless the stack may have moved since they were written. */
  private written: InlinedFrames | undefined;

  constructor(
    private readonly code: InlinedCode,
    private readonly sites: SiteTable,
    private readonly writer: CallEventWriter,
    saved: SavedPosition | undefined,
  ) {
    this.low = saved?.low ?? 0;
    this.ticks = saved?.ticks ?? UNKNOWN;
  }

  /** Comes before the stack follows a branch. `isInCall` says whether the code ran in the call that is on top. */
  follow(rows: RowBatch, row: number, isInCall: boolean, movesStack: boolean): void {
    const from = rows.from[row];
    const to = rows.to[row];
    if (isInCall && from !== NO_SITE) this.writeCodeUpTo(rows, row);
    if (movesStack || !isInCall) this.written = undefined;
    this.low = this.sites.low[to];
    this.ticks = to === NO_SITE ? UNKNOWN : Math.max(rows.time[row], 0);
  }

  /** For a gap in the trace. */
  lose(): void {
    this.ticks = UNKNOWN;
    this.written = undefined;
  }

  save(): SavedPosition {
    return { low: this.low, ticks: this.ticks };
  }

  private writeCodeUpTo(rows: RowBatch, row: number): void {
    const from = rows.from[row];
    const isKnown = this.ticks !== UNKNOWN;
    const { length, pieces } = this.code.endingAt(from, isKnown ? (this.sites.low[from] - this.low) | 0 : 0);
    // An interrupt comes before the instruction that it names.
    const count = rows.flags[row] & BranchFlag.Async ? length - 1 : length;
    const elapsed = isKnown ? Math.max(rows.time[row] - this.ticks, 0) : 0;
    for (const { index, frames } of pieces) {
      if (frames === this.written) continue;
      const ticks = this.ticks + (index === 0 ? 0 : Math.floor((elapsed * index) / count));
      this.writer.stamp(ticks, isKnown ? rows.instructions[row] - count + index : UNKNOWN);
      this.write(frames);
    }
  }

  private write(frames: InlinedFrames): void {
    const { writer, written } = this;
    const count = Math.min(frames.length, MAX_LEVELS);
    let level = 0;
    while (level < count && frames[level] === written?.[level]) level++;
    // A frame that differs from the open one ends all those inside that.
    const endsDeeperFrames = written !== undefined && level < count;
    for (; level < count; level++) writer.emit(CallEvent.Inline, level, frames[level]);
    if (!endsDeeperFrames) writer.emit(CallEvent.Inline, count, NO_FUNCTION);
    this.written = frames;
  }
}
