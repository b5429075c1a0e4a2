import { grown } from "../../decoder/memory/columns.js";
import type { CalledFunction } from "./call-events.js";

/** Numbers functions from 0 as they first appear. Those with the same name and file are one. */
export class FunctionCatalog {
  readonly functions: CalledFunction[] = [];
  private readonly idsByFile = new Map<string, Map<string, number>>();

  idOf({ name, file, aliases }: CalledFunction): number {
    const ids = this.idsByFile.get(file) ?? new Map<string, number>();
    const known = ids.get(name);
    if (known !== undefined) return known;
    this.idsByFile.set(file, ids.set(name, this.functions.length));
    return this.functions.push(aliases?.length ? { name, file, aliases } : { name, file }) - 1;
  }
}

/** Translates small integers into others, and works each out only once. */
export class IdCache {
  /** One more than the answer, or 0. */
  private known = new Int32Array(64);

  constructor(private readonly learn: (id: number) => number) {}

  of(id: number): number {
    const { known } = this;
    return id < known.length && known[id] !== 0 ? known[id] - 1 : this.add(id);
  }

  private add(id: number): number {
    if (id >= this.known.length) this.known = grown(this.known, 2 * id);
    this.known[id] = this.learn(id) + 1;
    return this.known[id] - 1;
  }
}
