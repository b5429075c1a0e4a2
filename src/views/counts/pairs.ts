import type { CountedEdge } from "./counted-binary.js";

export type CountedPair = [first: number, second: number, count: number];

/** Sums edges by two of their offsets. The result ascends, and so does not depend on the order of the edges. */
export function sortedPairs(
  edges: readonly CountedEdge[],
  pairOf: (edge: CountedEdge) => [number, number],
): CountedPair[] {
  const all = edges.map((edge): CountedPair => {
    const [first, second] = pairOf(edge);
    return [first, second, edge.count];
  });
  const sums: CountedPair[] = [];
  for (const pair of all.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    const last = sums.at(-1);
    if (last?.[0] === pair[0] && last[1] === pair[1]) last[2] += pair[2];
    else sums.push(pair);
  }
  return sums;
}
