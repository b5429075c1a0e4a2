// A flame chart of one call, in bounded memory however long it is.

import type { CauseFrame, Place } from "./places.js";

/** A function, a line of the innermost one, or time in which the call did not run. */
const enum SliceKind {
  Function,
  Line,
  Wait,
}

export interface Slice {
  readonly kind: SliceKind;
  readonly depth: number;
  readonly start: number;
  end: number;
  readonly name: string;
  /** For a function, the line that called it. */
  readonly line: string;
}

interface SketchedFrame {
  readonly name: string;
  /** Its latest branch. */
  readonly place: Place | undefined;
}

interface Stretch {
  readonly end: number;
  readonly frames: readonly SketchedFrame[];
  readonly wait: string | undefined;
}

/** What is shorter than one of so many parts of the call is drawn with what follows it. */
const PARTS = 400;
const MAX_FRAMES = 40;

export class Sketch {
  private readonly stretches: Stretch[] = [];
  private covered = 0;
  private due = 0;

  /** With a `pace`, each instruction counts for that much time, and the clock only for waits. */
  constructor(
    private readonly length: number,
    private readonly pace: number | undefined,
  ) {}

  /** The frames up to `depth` have run. */
  run(frames: readonly SketchedFrame[], depth: number, time: number, instructions: number): void {
    this.extend(frames, depth, this.pace === undefined ? time : instructions * this.pace, undefined);
  }

  wait(frames: readonly SketchedFrame[], depth: number, time: number, why: string): void {
    this.extend(frames, depth, time, why);
  }

  /** Ask during the pass that made it. */
  slices(): Slice[] {
    const slices: Slice[] = [];
    let open: Slice[] = [];
    let start = 0;
    for (const stretch of this.stretches) {
      const { end } = stretch;
      let isSame = true;
      open = levelsOf(stretch).map(({ kind, name, line }, depth) => {
        isSame &&= open[depth]?.name === name && open[depth].line === line;
        if (!isSame) return slices[slices.push({ kind, depth, start, end, name, line }) - 1];
        open[depth].end = end;
        return open[depth];
      });
      start = end;
    }
    return slices;
  }

  private extend(frames: readonly SketchedFrame[], depth: number, amount: number, wait: string | undefined): void {
    this.covered += amount;
    if (amount <= 0 || this.covered < this.due) return;
    this.due = this.covered + this.length / PARTS;
    const kept = frames.slice(0, Math.min(depth + 1, MAX_FRAMES)).map(({ name, place }) => ({ name, place }));
    this.stretches.push({ end: this.covered, frames: kept, wait });
  }
}

function levelsOf({ frames, wait }: Stretch): Pick<Slice, "kind" | "name" | "line">[] {
  const all = frames.flatMap<Pick<CauseFrame, "sym" | "srcline">>(
    ({ name, place }) => place?.frames(name) ?? { sym: name, srcline: undefined },
  );
  const levels = all.map(({ sym }, at) => ({ kind: SliceKind.Function, name: sym, line: all[at - 1]?.srcline ?? "" }));
  const last = wait ?? all.at(-1)?.srcline;
  return last ? [...levels, { kind: wait ? SliceKind.Wait : SliceKind.Line, name: last, line: "" }] : levels;
}
