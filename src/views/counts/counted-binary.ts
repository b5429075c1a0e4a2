import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { cached } from "../../../decoder/memory/cached.js";
import { CodeReader } from "../../machine/images/code-reader.js";
import type { Image } from "../../machine/images/image.js";
import type { Mapping } from "../../machine/mapping.js";
import { InstructionCounts, type StraightCode } from "./instruction-counts.js";

/** An edge, with offsets in the images at its two ends. An end has no binary where tracing starts or stops. */
export interface CountedEdge extends StraightCode {
  readonly source: CountedBinary | undefined;
  readonly target: CountedBinary | undefined;
  readonly to: number;
}

/** Whether an instruction took the edge, as opposed to an interrupt or the start of tracing. */
export function isTakenByCode({ flags }: CountedEdge): boolean {
  return (flags & (BranchFlag.Async | BranchFlag.TraceBegin)) === 0;
}

/** What ran of one binary, in all processes together. All else is worked out from its edges, on first use. */
export class CountedBinary {
  /** Those whose source is here. */
  readonly edges: CountedEdge[] = [];
  /** Those that come here from elsewhere. */
  readonly arrivals: CountedEdge[] = [];
  readonly name: string;
  readonly image: Image;
  readonly code: CodeReader;
  #instructions: InstructionCounts | undefined;
  #bySource: Map<number, CountedEdge[]> | undefined;
  #byTarget: Map<number, CountedEdge[]> | undefined;

  constructor(
    /** That of the first process that ran it. */
    readonly mapping: Mapping,
    bits: number,
  ) {
    this.name = mapping.file.name;
    this.image = mapping.file.image;
    this.code = new CodeReader(this.image, bits);
  }

  get instructions(): InstructionCounts {
    this.#instructions ??= new InstructionCounts(this.edges, this.code);
    return this.#instructions;
  }

  /** In the first process that ran it. */
  ipOf(offset: number): bigint {
    return this.mapping.start + BigInt(offset - this.mapping.imageOffset);
  }

  /** The address within the file, as `objdump` shows it. Code that no file holds has only its `ip`. */
  addressOf(offset: number): bigint {
    return this.image.binary?.addressOf(offset) ?? this.ipOf(offset);
  }

  /** The edges that the instruction at an offset took. */
  edgesFrom(offset: number): readonly CountedEdge[] {
    this.#bySource ??= groupBy(this.edges.filter(isTakenByCode), (edge) => edge.from);
    return this.#bySource.get(offset) ?? [];
  }

  /** The edges by which this binary's own instructions branched to an offset. */
  edgesTo(offset: number): readonly CountedEdge[] {
    const isInner = (edge: CountedEdge): boolean => edge.target === this && isTakenByCode(edge);
    this.#byTarget ??= groupBy(this.edges.filter(isInner), (edge) => edge.to);
    return this.#byTarget.get(offset) ?? [];
  }
}

export function totalOf(edges: readonly CountedEdge[]): number {
  return edges.reduce((sum, edge) => sum + edge.count, 0);
}

function groupBy(edges: readonly CountedEdge[], keyOf: (edge: CountedEdge) => number): Map<number, CountedEdge[]> {
  const groups = new Map<number, CountedEdge[]>();
  for (const edge of edges) cached(groups, keyOf(edge), () => []).push(edge);
  return groups;
}
