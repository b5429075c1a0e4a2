/**
 * The value under a key, which `make` gives the first time. It may be undefined. A map that has reached `limit` starts
 * afresh. The closure is an allocation, so this is not for what runs once for each packet or branch.
 */
export function cached<Key, Value>(
  map: Map<Key, Value>,
  key: Key,
  make: () => NoInfer<Value>,
  limit = Number.POSITIVE_INFINITY,
): Value {
  const known = map.get(key);
  if (known !== undefined || map.has(key)) return known as Value;
  const value = make();
  if (map.size >= limit) map.clear();
  map.set(key, value);
  return value;
}
