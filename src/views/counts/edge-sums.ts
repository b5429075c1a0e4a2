import { cached } from "../../../decoder/memory/cached.js";
import type { QueueEnds } from "../../../synth/counts/edge-counter.js";
import { Edge, EdgeSum } from "../../../synth/counts/edge-layout.js";
import { EdgeTable } from "../../../synth/counts/edge-table.js";
import { compareText } from "../../base/compare-text.js";
import type { Moment } from "../../machine/history.js";
import type { Machine } from "../../machine/machine.js";
import type { MappedFile } from "../../machine/mapping.js";
import { CountedBinary } from "./counted-binary.js";
import type { BinaryLocator, WindowEdges } from "./edge-reducer.js";
import { leadsTo, NO_BINARY, type Position, Routes } from "./positions.js";

/** The main thread's share of counting: it adds up the edges of the windows, and hands them to their binaries. */
export class EdgeSums {
  private readonly edges = new EdgeTable();
  private readonly routes = new Routes();
  private readonly binaries: CountedBinary[] = [];
  private readonly indexes = new Map<MappedFile, number>();
  /** Where each queue was at the end of the last window. */
  private readonly ends = new Map<number, QueueEnds<Position>>();
  private reached: Moment | undefined;

  constructor(private readonly machine: Machine) {}

  /** Takes the windows in order. */
  add({ binaries, routes, edges, ends }: WindowEdges, window: { readonly start: Moment; readonly end: Moment }): void {
    // Between two ranges of `--time`, the code ran on unseen.
    if (window.start !== this.reached) this.ends.clear();
    this.reached = window.end;
    const indexes = binaries.map((locator) => this.indexOf(locator));
    const own = (binary: number): number => (binary === NO_BINARY ? NO_BINARY : indexes[binary]);
    const kinds = routes.map(({ flags, source, target }) => this.routes.kindOf(flags, own(source), own(target)));
    for (let at = Edge.Kind; at < edges.keys.length; at += Edge.Words) edges.keys[at] = kinds[edges.keys[at] - 1];
    this.edges.addAll(edges);
    const placed = ({ binary, offset }: Position): Position => ({ binary: own(binary), offset });
    for (const [queue, { first, to, time }] of ends) {
      if (first) this.join(this.ends.get(queue), { ...first, from: placed(first.from), to: placed(first.to) });
      this.ends.set(queue, { to: placed(to), time });
    }
  }

  /** The binaries in which code ran, by name. Call it once. */
  finish(): CountedBinary[] {
    const { keys, sums } = this.edges.take();
    for (let at = 0; at < keys.length; at += Edge.Words) {
      const route = this.routes.list[keys[at + Edge.Kind] - 1];
      const source: CountedBinary | undefined = this.binaries[route.source];
      const target: CountedBinary | undefined = this.binaries[route.target];
      const edge = {
        source,
        start: keys[at + Edge.Start] >>> 0,
        from: keys[at + Edge.From] >>> 0,
        target,
        to: keys[at + Edge.To] >>> 0,
        flags: route.flags,
        count: sums[(at >> 1) + EdgeSum.Count],
        // Without time stamps it is no number.
        time: sums[(at >> 1) + EdgeSum.Time] || 0,
      };
      source?.edges.push(edge);
      if (target !== source) target?.arrivals.push(edge);
    }
    const ran = this.binaries.filter((binary) => binary.edges.length > 0);
    return ran.sort((a, b) => compareText(a.name, b.name));
  }

  /** Adds the edge whose straight code began in one window, and whose branch is the first of the next. */
  private join(before: QueueEnds<Position> | undefined, branch: NonNullable<QueueEnds<Position>["first"]>): void {
    const { from, to, flags, time } = branch;
    const isJoined = before !== undefined && leadsTo(before.to, from);
    const start = isJoined ? before.to : from;
    const kind = this.routes.kindOf(flags, from.binary, to.binary);
    this.edges.add(start.offset | 0, from.offset | 0, to.offset | 0, kind, 1, isJoined ? time - before.time : 0);
  }

  private indexOf({ name, pid, tid, moment, address, bits }: BinaryLocator): number {
    const { space } = this.machine.threadAt(pid, tid, moment);
    const mapping = [space, space.timeless()].map((it) => it.regionAt(address)).find((it) => it?.file.name === name);
    if (!mapping) return NO_BINARY;
    return cached(this.indexes, mapping.file, () => this.binaries.push(new CountedBinary(mapping, bits)) - 1);
  }
}
