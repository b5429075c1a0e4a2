// A pre-aggregated profile, which `llvm-bolt -pa` and `perf2bolt -pa` read.

import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { type CountedBinary, type CountedEdge, isTakenByCode } from "./counted-binary.js";
import { sortedPairs } from "./pairs.js";

/** An address in another binary. */
const ELSEWHERE = "X:0";

/** `B` is a taken branch. `F` is straight code, and `f` is straight code that a return led to. */
export function* boltProfileOf(binary: CountedBinary): Generator<string> {
  const hexOf = (offset: number): string => (offset < 0 ? ELSEWHERE : binary.addressOf(offset).toString(16));
  const edges = [...binary.edges, ...binary.arrivals];
  const branches = edges.filter((edge) => isTakenByCode(edge) && !(edge.flags & BranchFlag.TraceEnd));
  const endsOf = ({ source, from, target, to }: CountedEdge): [number, number] => [
    source === binary ? from : -1,
    target === binary ? to : -1,
  ];
  // The trace does not tell which branches were mispredicted.
  for (const [from, to, count] of sortedPairs(branches, endsOf)) yield `B ${hexOf(from)} ${hexOf(to)} ${count} 0\n`;

  const returns = returnsByTarget(binary, edges);
  const runs = binary.edges.filter((edge) => edge.start < edge.from || isTakenByCode(edge));
  for (const [start, from, count] of sortedPairs(runs, (edge) => [edge.start, edge.from])) {
    // BOLT builds no graph of a PLT stub, and would count each as a mismatch.
    if (binary.image.functionAt(start)?.role === "plt") continue;
    // BOLT counts the step from a call to the block after it only if it is told that a return led there.
    const afterReturn = Math.min(count, returns.get(start) ?? 0);
    returns.set(start, (returns.get(start) ?? 0) - afterReturn);
    if (afterReturn > 0) yield `f ${hexOf(start)} ${hexOf(from)} ${afterReturn}\n`;
    if (count > afterReturn) yield `F ${hexOf(start)} ${hexOf(from)} ${count - afterReturn}\n`;
  }
}

function returnsByTarget(binary: CountedBinary, edges: readonly CountedEdge[]): Map<number, number> {
  const returns = new Map<number, number>();
  for (const { flags, target, to, count } of edges) {
    const isFromCall = (flags & (BranchFlag.Return | BranchFlag.Interrupt | BranchFlag.System)) === BranchFlag.Return;
    if (isFromCall && target === binary) returns.set(to, (returns.get(to) ?? 0) + count);
  }
  return returns;
}
