export type Column = Uint8Array | Int32Array | Uint32Array | Float64Array;

/** A copy of `column` with room for `length` values. */
export function grown<T extends Column>(column: T, length: number): T {
  const larger = new (column.constructor as new (length: number) => T)(length);
  larger.set(column);
  return larger;
}

/** `column`, once it starts with `values`. */
export function filled<T extends Column>(column: T, values: Column): T {
  column.set(values);
  return column;
}

/** The number of leading values in a sorted list that are at most `limit`. */
export function countUpTo(sorted: ArrayLike<number>, limit: number): number {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
