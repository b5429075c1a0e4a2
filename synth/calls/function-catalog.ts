import { cached } from "../../decoder/memory/cached.js";
import { grown } from "../../decoder/memory/columns.js";
import type { CalledFunction } from "./call-events.js";
import { PairIndex } from "./pair-index.js";

/** Numbers functions from 0 as they first appear. Those with the same name, file and line are one. */
export class FunctionCatalog {
  readonly functions: CalledFunction[] = [];
  /** A function is the pair of its hash and its rank among those with that hash. A `Map` takes thrice the memory. */
  private readonly ids = new PairIndex();
  /** Each function that another thread sends comes with its own copy of its file's name. */
  private readonly files = new Map<string, { readonly name: string; readonly hash: number }>();

  idOf({ name, file: fileName, aliases, srcline }: CalledFunction): number {
    const newFile = () => ({ name: fileName, hash: hashOf(fileName, 0) });
    const { name: file, hash: fileHash } = cached(this.files, fileName, newFile);
    const hash = hashOf(srcline ?? "", hashOf(name, fileHash));
    for (let rank = 0; ; rank++) {
      const id = this.ids.numberOf(hash, rank);
      if (id === this.functions.length) break;
      const known = this.functions[id];
      if (known.name === name && known.file === file && known.srcline === srcline) return id;
    }
    const called = aliases?.length ? { name, file, aliases } : { name, file };
    return this.functions.push(srcline === undefined ? called : { ...called, srcline }) - 1;
  }
}

/** FNV-1a, which goes on from the hash of what came before. */
function hashOf(text: string, before: number): number {
  let hash = before;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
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
