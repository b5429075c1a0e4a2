// An unsymbolized profile, which `llvm-profgen --unsymbolized-profile` turns into one for `clang -fprofile-sample-use`.

import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { InstructionKind } from "../../../decoder/code/x86/instruction-kind.js";
import { SegmentType } from "../../machine/elf/elf-file.js";
import { type CountedBinary, type CountedEdge, isTakenByCode } from "./counted-binary.js";
import { type CountedPair, sortedPairs } from "./pairs.js";

const PAGE = 4096n;
/** llvm-profgen's address for code outside the binary. */
const ELSEWHERE = 1n;

/** Two lists, each behind its length: ranges of instructions that ran, and taken branches. */
export function* llvmProfileOf(binary: CountedBinary): Generator<string> {
  const base = codeBaseOf(binary);
  const hexOf = (offset: number): string =>
    BigInt.asUintN(64, (offset < 0 ? ELSEWHERE : binary.addressOf(offset)) - base).toString(16);
  const ranges = rangesOf(binary);
  yield `${ranges.length}\n`;
  for (const [first, last, count] of ranges) yield `${hexOf(first)}-${hexOf(last)}:${count}\n`;

  const isBranch = (edge: CountedEdge): boolean =>
    edge.target === binary && isTakenByCode(edge) && !(edge.flags & BranchFlag.TraceEnd);
  const edges = [...binary.edges, ...binary.arrivals].filter(isBranch);
  const branches = sortedPairs(edges, ({ source, from, to }) => [source === binary ? from : -1, to]);
  yield `${branches.length}\n`;
  for (const [from, to, count] of branches) yield `${hexOf(from)}->${hexOf(to)}:${count}\n`;
}

/** Addresses count from the page on which the first segment of code begins. */
function codeBaseOf({ image }: CountedBinary): bigint {
  const code = image.binary?.elf.segments.find((segment) => segment.type === SegmentType.Load && segment.isExecutable);
  return ((code?.address ?? 0n) / PAGE) * PAGE;
}

/** Adjoining instructions with the same count. A range ends with a branch, so it stays within its function. */
function rangesOf({ instructions: { offsets, counts }, code }: CountedBinary): CountedPair[] {
  const ranges: CountedPair[] = [];
  let next: number | undefined;
  for (const [index, offset] of offsets.entries()) {
    const range = ranges.at(-1);
    if (offset === next && range?.[2] === counts[index]) range[1] = offset;
    else ranges.push([offset, offset, counts[index]]);
    const instruction = code.at(offset);
    next = instruction?.kind === InstructionKind.Plain ? offset + instruction.length : undefined;
  }
  return ranges;
}
