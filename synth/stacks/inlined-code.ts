import type { Site } from "../../decoder/code/sites.js";
import { cached } from "../../decoder/memory/cached.js";
import type { CalledFunction } from "../calls/call-events.js";
import type { FunctionId, FunctionTable } from "./function-table.js";

/**
 * For each instruction from `distance` bytes before `last` up to and including that: the frames that debug information
 * puts inside the real function, outermost first. If the code does not lead there, it gives those of `last` alone.
 */
export type InlinedSource = (last: Site, distance: number) => readonly (readonly CalledFunction[])[];

/** Frames, outermost first. The same frames give the same array. */
export type InlinedFrames = readonly FunctionId[];

/** Instructions that run one after another, cut where their frames change. */
export interface StraightCode {
  /** In bytes, up to its last instruction. */
  readonly distance: number;
  readonly length: number;
  readonly pieces: readonly Piece[];
}

interface Piece {
  /** That of the first instruction with these frames. */
  readonly index: number;
  readonly frames: InlinedFrames;
}

/** What is inlined in straight code. Each stretch is worked out once. */
export class InlinedCode {
  /** By the last site. Few branches lead to one stretch of code. */
  private readonly known: (StraightCode[] | undefined)[] = [];
  private readonly ids = new Map<string, FunctionId>();
  private readonly frameLists = new Map<string, InlinedFrames>();

  constructor(
    private readonly functions: FunctionTable,
    private readonly source: InlinedSource,
  ) {}

  /** The instructions are those that `InlinedSource` gives. */
  endingAt(last: Site, distance: number): StraightCode {
    while (this.known.length <= last) this.known.push(undefined);
    this.known[last] ??= [];
    const known = this.known[last];
    for (const code of known) if (code.distance === distance) return code;
    const instructions = this.source(last, distance);
    const pieces: Piece[] = [];
    for (const [index, called] of instructions.entries()) {
      const frames = called === instructions[index - 1] ? pieces[pieces.length - 1].frames : this.framesOf(called);
      if (frames !== pieces.at(-1)?.frames) pieces.push({ index, frames });
    }
    return known[known.push({ distance, length: instructions.length, pieces }) - 1];
  }

  private framesOf(functions: readonly CalledFunction[]): InlinedFrames {
    const ids = functions.map((called) => this.idOf(called));
    return cached(this.frameLists, ids.join(), () => ids);
  }

  /** A frame has no entry. Each gets one below 0, by which the table tells it from its namesakes. */
  private idOf(called: CalledFunction): FunctionId {
    const key = `${called.name}\0${called.file}\0${called.srcline}`;
    return cached(this.ids, key, () => this.functions.idOf({ ...called, entry: -1 - this.ids.size }));
  }
}
