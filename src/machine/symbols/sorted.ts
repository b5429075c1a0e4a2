/** The indexes of `keys`, which are whole and not negative, in the order of their values. Equal keys keep their order. */
export function sortedOrder(keys: Float64Array): Uint32Array {
  const count = keys.length;
  const order = new Uint32Array(count);
  // With the index packed below the key the native sort does the work, many times sooner than with a comparator.
  const packed = new Float64Array(count);
  let fits = true;
  for (let i = 0; i < count; i++) {
    order[i] = i;
    packed[i] = keys[i] * count + i;
    if (packed[i] > Number.MAX_SAFE_INTEGER) fits = false;
  }
  if (!fits) return order.sort((a, b) => keys[a] - keys[b] || a - b);
  packed.sort();
  for (let i = 0; i < count; i++) order[i] = packed[i] % count;
  return order;
}
