import { grown } from "../../decoder/memory/columns.js";
import type { CalledFunction } from "./call-events.js";

/** Numbers functions from 0 as they first appear. Those with the same name, file and line are one. */
export class FunctionCatalog {
  readonly functions: CalledFunction[] = [];
  private readonly idsByFile = new Map<string, Map<string, number>>();

  idOf({ name, file, aliases, srcline }: CalledFunction): number {
    const ids = this.idsByFile.get(file) ?? new Map<string, number>();
    const key = srcline === undefined ? name : `${name}\0${srcline}`;
    const known = ids.get(key);
    if (known !== undefined) return known;
    this.idsByFile.set(file, ids.set(key, this.functions.length));
    const called = aliases?.length ? { name, file, aliases } : { name, file };
    return this.functions.push(srcline === undefined ? called : { ...called, srcline }) - 1;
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
