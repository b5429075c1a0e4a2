/** Symbols in the order of their starts. An index into this is a rank. */
export interface Ranking {
  /** The rows. Those with equal starts keep their order. */
  readonly order: Uint32Array;
  readonly starts: Float64Array;
  /** For each rank, the nearest lower rank whose symbol reaches past this one's start, or -1. */
  readonly enclosing: Int32Array;
}

/** For starts that are whole and not negative. */
export function rankingOf(startsByRow: Float64Array, sizes: Float64Array): Ranking {
  const { order, keys: starts } = sorted(startsByRow);
  const enclosing = new Int32Array(order.length);
  for (let rank = 0; rank < order.length; rank++) {
    let outer = rank - 1;
    while (outer >= 0 && starts[outer] + sizes[order[outer]] <= starts[rank]) outer = enclosing[outer];
    enclosing[rank] = outer;
  }
  return { order, starts, enclosing };
}

interface Sorted {
  /** The indexes of the keys, in the order of their values. Equal keys keep their order. */
  readonly order: Uint32Array;
  readonly keys: Float64Array;
}

function sorted(keys: Float64Array): Sorted {
  const count = keys.length;
  const order = new Uint32Array(count);
  // A sort without a comparator is several times as fast. So each index goes into the lowest bits of its key, which
  // are free in a whole number unless that is huge.
  const packed = keys.slice();
  const words = new Int32Array(packed.buffer);
  const mask = -1 >>> Math.clz32(count | 1);
  let used = 0;
  for (let index = 0; index < count; index++) {
    used |= words[2 * index];
    words[2 * index] |= index;
  }
  if ((used & mask) !== 0) return sortedSlowly(keys);
  packed.sort();
  for (let rank = 0; rank < count; rank++) {
    order[rank] = words[2 * rank] & mask;
    words[2 * rank] &= ~mask;
  }
  return { order, keys: packed };
}

function sortedSlowly(keys: Float64Array): Sorted {
  const order = new Uint32Array(keys.length).map((_, index) => index).sort((a, b) => keys[a] - keys[b] || a - b);
  return { order, keys: keys.map((_, rank) => keys[order[rank]]) };
}
