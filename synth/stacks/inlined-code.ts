import type { BlockCache } from "../../decoder/code/block-cache.js";
import type { Site } from "../../decoder/code/sites.js";
import type { CalledFunction } from "../calls/call-events.js";
import type { FunctionId, FunctionTable } from "./function-table.js";

/** The frames that debug information puts inside the real function at a site, outermost first. */
export type InlinedSource = (site: Site) => readonly CalledFunction[];

/** Frames, outermost first. The same frames give the same array. */
export type InlinedFrames = readonly FunctionId[];

/** Instructions that run one after another, cut where their frames change. */
export interface StraightCode {
  /** In bytes, up to its last instruction. */
  readonly distance: number;
  readonly length: number;
  /** `index` is that of the first instruction with these frames. */
  readonly pieces: readonly { readonly index: number; readonly frames: InlinedFrames }[];
}

/** No code runs straight for so long. */
const MAX_DISTANCE = 1 << 20;

/** What is inlined in straight code. Each stretch is worked out once. */
export class InlinedCode {
  /** By the last site. Few branches lead to one stretch of code. */
  private readonly known: (StraightCode[] | undefined)[] = [];
  private readonly ids = new Map<string, FunctionId>();
  private readonly frameLists = new Map<string, InlinedFrames>();

  constructor(
    private readonly blocks: BlockCache,
    private readonly functions: FunctionTable,
    private readonly source: InlinedSource,
  ) {}

  /** The code from `distance` bytes before `last` up to and including that. If it cannot be followed, `last` alone. */
  endingAt(last: Site, distance: number): StraightCode {
    while (this.known.length <= last) this.known.push(undefined);
    this.known[last] ??= [];
    const known = this.known[last];
    for (const code of known) if (code.distance === distance) return code;
    const sites = this.sitesUpTo(last, distance) ?? [last];
    const pieces = sites
      .map((site, index) => ({ index, frames: this.framesAt(site) }))
      .filter(({ frames }, index, all) => index === 0 || frames !== all[index - 1].frames);
    return known[known.push({ distance, length: sites.length, pieces }) - 1];
  }

  private sitesUpTo(last: Site, distance: number): Site[] | undefined {
    const { blocks } = this;
    if (distance < 0 || distance > MAX_DISTANCE) return undefined;
    const sites: Site[] = [];
    let left = distance;
    while (left > 0) {
      const site = blocks.sites.near(last, -left);
      const size = site > 0 ? blocks.sizeAt(site) : 0;
      if (size === 0) return undefined;
      sites.push(site);
      left -= size;
    }
    return left === 0 ? [...sites, last] : undefined;
  }

  private framesAt(site: Site): InlinedFrames {
    const ids = this.source(site).map((called) => this.idOf(called));
    const key = ids.join();
    const frames = this.frameLists.get(key) ?? ids;
    this.frameLists.set(key, frames);
    return frames;
  }

  /** A frame has no entry. Each gets one below 0, by which the table tells it from its namesakes. */
  private idOf(called: CalledFunction): FunctionId {
    const key = `${called.name}\0${called.file}\0${called.srcline}`;
    const id = this.ids.get(key) ?? this.functions.idOf({ ...called, entry: -1 - this.ids.size });
    this.ids.set(key, id);
    return id;
  }
}
