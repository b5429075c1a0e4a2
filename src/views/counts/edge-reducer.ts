// The workers' share of counting: the edges of each window, with positions in place of sites.

import { NO_SITE, type Site, type SiteTable } from "../../../decoder/code/sites.js";
import { EdgeCounter, type QueueEnds } from "../../../synth/counts/edge-counter.js";
import { Edge } from "../../../synth/counts/edge-table.js";
import type { ThreadContext } from "../../../synth/samples/sample-batch.js";
import type { Moment } from "../../machine/history.js";
import type { MappedFile, Mapping } from "../../machine/mapping.js";
import type { Reducer } from "../../output/reducer.js";
import { bitsOf } from "../../output/text/instructions.js";
import { isBranchEvent } from "../../perf-data/event-kinds.js";
import { NOWHERE, positionOf } from "./positions.js";

/** Where another thread can find a binary in its own machine. */
export interface Sighting {
  readonly name: string;
  readonly pid: number;
  readonly tid: number;
  readonly moment: Moment;
  readonly address: bigint;
  /** 16, 32 or 64. */
  readonly bits: number;
}

export interface WindowEdges {
  /** The positions count in this list. */
  readonly binaries: readonly Sighting[];
  /** As in an `EdgeTable`. */
  readonly words: Float64Array;
  readonly ends: ReadonlyMap<number, QueueEnds>;
}

/** It needs the samples of `--itrace=be`, with `marksBounds`. */
export const edgeReducer: Reducer<undefined, WindowEdges> = {
  name: "edges",
  create(_, { events, sites, send }) {
    const counter = new EdgeCounter(events.map(isBranchEvent));
    let contexts: readonly ThreadContext[] = [];
    return {
      reduce(batch) {
        counter.add(batch);
        contexts = batch.contexts;
      },
      endWindow() {
        send(edgesOf(counter, new Positions(sites, contexts)));
        counter.clear();
      },
    };
  },
};

function edgesOf({ edges, ends }: EdgeCounter, positions: Positions): WindowEdges {
  const words = edges.words.slice(0, edges.length * Edge.Words);
  for (let at = 0; at < words.length; at += Edge.Words)
    for (let word = at + Edge.Start; word <= at + Edge.To; word++) words[word] = positions.of(words[word]);
  const placed = [...ends].map(([queue, { first, to, time }]): [number, QueueEnds] => [
    queue,
    {
      first: first && { ...first, from: positions.of(first.from), to: positions.of(first.to) },
      to: positions.of(to),
      time,
    },
  ]);
  return { binaries: positions.binaries, words, ends: new Map(placed) };
}

class Positions {
  readonly binaries: Sighting[] = [];
  /** -1 for a file that no thread of the window has mapped. */
  private readonly indexes = new Map<MappedFile, number>();

  constructor(
    private readonly sites: SiteTable<Mapping>,
    private readonly contexts: readonly ThreadContext[],
  ) {}

  of(site: Site): number {
    const mapping = site === NO_SITE ? undefined : this.sites.region(site);
    if (!mapping) return NOWHERE;
    const index = this.indexes.get(mapping.file) ?? this.add(mapping, site);
    return index < 0 ? NOWHERE : positionOf(index, mapping.imageOffset + this.sites.offset(site));
  }

  private add({ file }: Mapping, site: Site): number {
    const address = this.sites.address(site);
    const thread = this.contexts.find(({ space }) => (space.regionAt(address) as Mapping | undefined)?.file === file);
    const index = thread ? this.binaries.length : -1;
    if (thread) {
      const { pid, tid, moment } = thread;
      this.binaries.push({ name: file.name, pid, tid, moment, address, bits: bitsOf(this.sites.mode(site)) });
    }
    this.indexes.set(file, index);
    return index;
  }
}
