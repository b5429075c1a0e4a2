// The workers' share of counting: the edges of each window, with positions for their sites.

import { bitsOf } from "../../../decoder/code/address-space.js";
import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import { EdgeCounter, type QueueEnds } from "../../../synth/counts/edge-counter.js";
import { Edge, EdgeSum } from "../../../synth/counts/edge-layout.js";
import type { EdgeList } from "../../../synth/counts/edge-table.js";
import type { ThreadContext } from "../../../synth/samples/sample-batch.js";
import type { Moment } from "../../machine/history.js";
import type { MappedFile, Mapping } from "../../machine/mapping.js";
import type { Reducer } from "../../output/reducer.js";
import { isBranchEvent, isSynthesized } from "../../perf-data/event-kinds.js";
import { leadsTo, NO_BINARY, NOWHERE, type Position, type Route, Routes } from "./positions.js";

/** Where another thread can find a binary in its own machine. */
export interface BinaryLocator {
  readonly name: string;
  readonly pid: number;
  readonly tid: number;
  readonly moment: Moment;
  readonly address: bigint;
  /** 16, 32 or 64. */
  readonly bits: number;
}

export interface WindowEdges {
  /** Positions and routes count in this list. */
  readonly binaries: readonly BinaryLocator[];
  /** What the kinds of the edges stand for. */
  readonly routes: readonly Route[];
  readonly edges: EdgeList;
  readonly ends: ReadonlyMap<number, QueueEnds<Position>>;
}

/** It needs the samples of `--itrace=be`, with `marksBounds`. */
export const edgeReducer: Reducer<undefined, WindowEdges> = {
  name: "edges",
  create(_, { events, sites, blocks, send }) {
    const counter = new EdgeCounter(
      blocks.arena,
      events.map((attr) => isSynthesized(attr) && isBranchEvent(attr)),
    );
    let contexts: readonly ThreadContext[] = [];
    return {
      reduce(batch) {
        counter.add(batch);
        contexts = batch.contexts;
      },
      endWindow() {
        send(new Positions(sites, contexts).edgesOf(counter));
      },
    };
  },
};

/** Turns sites into positions, which mean the same in any thread. */
class Positions {
  private readonly binaries: BinaryLocator[] = [];
  private readonly indexes = new Map<MappedFile, number>();

  constructor(
    private readonly sites: SiteTable<Mapping>,
    private readonly contexts: readonly ThreadContext[],
  ) {}

  /** Empties the counter. */
  edgesOf(counter: EdgeCounter): WindowEdges {
    const edges = counter.edges.take();
    const { keys, sums } = edges;
    const routes = new Routes();
    for (let at = 0; at < keys.length; at += Edge.Words) {
      const start = this.of(keys[at + Edge.Start]);
      const from = this.of(keys[at + Edge.From]);
      const to = this.of(keys[at + Edge.To]);
      if (!leadsTo(start, from)) sums[(at >> 1) + EdgeSum.Time] = 0;
      keys[at + Edge.Start] = leadsTo(start, from) ? start.offset : from.offset;
      keys[at + Edge.From] = from.offset;
      keys[at + Edge.To] = to.offset;
      keys[at + Edge.Kind] = routes.kindOf(keys[at + Edge.Kind], from.binary, to.binary);
    }
    const ends = new Map<number, QueueEnds<Position>>();
    for (const [queue, { first, to, time }] of counter.ends) {
      const placed = first && { ...first, from: this.of(first.from), to: this.of(first.to) };
      ends.set(queue, { first: placed, to: this.of(to), time });
    }
    counter.ends.clear();
    return { binaries: this.binaries, routes: routes.list, edges, ends };
  }

  private of(site: Site): Position {
    const mapping = this.sites.region(site);
    if (!mapping) return NOWHERE;
    const offset = mapping.imageOffset + this.sites.offset(site);
    // Only anonymous memory has such offsets, and its code cannot be read.
    if (offset >= 2 ** 32) return NOWHERE;
    return { binary: this.indexes.get(mapping.file) ?? this.add(mapping, site), offset };
  }

  private add({ file }: Mapping, site: Site): number {
    const address = this.sites.address(site);
    const thread = this.contexts.find(({ space }) => (space.regionAt(address) as Mapping | undefined)?.file === file);
    const index = thread ? this.binaries.length : NO_BINARY;
    if (thread) {
      const { pid, tid, moment } = thread;
      this.binaries.push({ name: file.name, pid, tid, moment, address, bits: bitsOf(this.sites.mode(site)) });
    }
    this.indexes.set(file, index);
    return index;
  }
}
