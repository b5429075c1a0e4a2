import { elapsed, type QueueEnds } from "../../../synth/counts/edge-counter.js";
import { Edge, EdgeTable } from "../../../synth/counts/edge-table.js";
import type { Moment } from "../../machine/history.js";
import type { Machine } from "../../machine/machine.js";
import type { MappedFile } from "../../machine/mapping.js";
import { CountedBinary } from "./counted-binary.js";
import type { Sighting, WindowEdges } from "./edge-reducer.js";
import { binaryOf, NOWHERE, offsetOf, positionOf } from "./positions.js";

/** The main thread's share of counting: it adds up the edges of the windows, and hands them to their binaries. */
export class EdgeSums {
  private readonly edges = new EdgeTable();
  private readonly binaries: CountedBinary[] = [];
  private readonly indexes = new Map<MappedFile, number>();
  /** Where each queue was at the end of the last window. */
  private readonly ends = new Map<number, QueueEnds>();
  private reached: Moment | undefined;

  constructor(private readonly machine: Machine) {}

  /** Takes the windows in order. */
  add({ binaries, words, ends }: WindowEdges, window: { readonly start: Moment; readonly end: Moment }): void {
    // Between two ranges of `--time`, the code ran on unseen.
    if (window.start !== this.reached) this.ends.clear();
    this.reached = window.end;
    const indexes = binaries.map((sighting) => this.indexOf(sighting));
    const own = (position: number): number => {
      const index = position === NOWHERE ? -1 : indexes[binaryOf(position)];
      return index < 0 ? NOWHERE : positionOf(index, offsetOf(position));
    };
    for (let at = 0; at < words.length; at += Edge.Words) {
      const start = own(words[at + Edge.Start]);
      const from = own(words[at + Edge.From]);
      const to = own(words[at + Edge.To]);
      this.edges.add(start, from, to, words[at + Edge.Flags], words[at + Edge.Count], words[at + Edge.Time]);
    }
    for (const [queue, { first, to, time }] of ends) {
      const before = this.ends.get(queue);
      const start = before?.to ?? NOWHERE;
      const spent = first && before && start !== NOWHERE ? elapsed(before.time, first.time) : 0;
      if (first) this.edges.add(start, own(first.from), own(first.to), first.flags, 1, spent);
      this.ends.set(queue, { to: own(to), time });
    }
  }

  /** The binaries in which code ran, by name. Call it once. */
  finish(): CountedBinary[] {
    const { words, length } = this.edges;
    for (let at = 0; at < length * Edge.Words; at += Edge.Words) {
      const [start, from, to] = [words[at + Edge.Start], words[at + Edge.From], words[at + Edge.To]];
      const source: CountedBinary | undefined = this.binaries[binaryOf(from)];
      const target: CountedBinary | undefined = this.binaries[binaryOf(to)];
      const branch = {
        source,
        start: offsetOf(binaryOf(start) === binaryOf(from) && start < from ? start : from),
        from: offsetOf(from),
        target,
        to: offsetOf(to),
        flags: words[at + Edge.Flags],
        count: words[at + Edge.Count],
        time: words[at + Edge.Time],
      };
      source?.edges.push(branch);
      if (target !== source) target?.arrivals.push(branch);
    }
    const ran = this.binaries.filter((binary) => binary.edges.length > 0);
    return ran.sort((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)));
  }

  private indexOf({ name, pid, tid, moment, address, bits }: Sighting): number {
    const { space } = this.machine.threadAt(pid, tid, moment);
    const mapping = [space, space.timeless()].map((it) => it.regionAt(address)).find((it) => it?.file.name === name);
    if (!mapping) return -1;
    const index = this.indexes.get(mapping.file) ?? this.binaries.push(new CountedBinary(mapping, bits)) - 1;
    this.indexes.set(mapping.file, index);
    return index;
  }
}
