/** Ordered by the claim of a name to its address: the highest wins among aliases. */
export const enum Binding {
  Weak,
  Local,
  Global,
}

export const enum SymbolKind {
  Plain,
  /** An IFUNC: its code is a resolver, which returns the variant that callers get. */
  Indirect,
}

/** One list of symbols in the order of its source, as columns. Names stay encoded until they are asked for. */
export class SymbolRows {
  count = 0;
  readonly starts: Float64Array;
  /** 0 for a symbol that does not say where it ends. */
  readonly sizes: Float64Array;
  readonly bindings: Uint8Array;
  readonly kinds: Uint8Array;
  /** The source file of a local symbol, as a number that tells files apart; 0 if there is none. */
  readonly units: Uint32Array;
  /** Where in `names` each name starts. */
  readonly nameKeys: Uint32Array;

  constructor(
    capacity: number,
    /** Each ends with a NUL. */
    readonly names: Uint8Array,
  ) {
    this.starts = new Float64Array(capacity);
    this.sizes = new Float64Array(capacity);
    this.bindings = new Uint8Array(capacity);
    this.kinds = new Uint8Array(capacity);
    this.units = new Uint32Array(capacity);
    this.nameKeys = new Uint32Array(capacity);
  }

  add(start: number, size: number, binding: Binding, kind: SymbolKind, nameKey: number, unit = 0): void {
    const row = this.count++;
    this.starts[row] = start;
    this.sizes[row] = size;
    this.bindings[row] = binding;
    this.kinds[row] = kind;
    this.nameKeys[row] = nameKey;
    this.units[row] = unit;
  }
}
