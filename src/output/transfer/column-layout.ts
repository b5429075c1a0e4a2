import type { PayloadList } from "../../../synth/samples/payloads.js";
import type { SampleDetail, ThreadContext } from "../../../synth/samples/sample-batch.js";
import { columnCutter } from "./column-cutter.js";

/** Says where in a chunk a batch's columns are, and holds what does not fit a column. */
export interface ColumnNote {
  readonly at: number;
  readonly length: number;
  /** The number of words in all call chains and branch stacks. */
  readonly stackWords: number;
  /** The contexts from `firstContext` on. Earlier ones came with earlier batches of the window. */
  readonly firstContext: number;
  readonly contexts: readonly Pick<ThreadContext, "comm" | "moment">[];
  readonly details: ReadonlyMap<number, SampleDetail>;
  readonly payloads: PayloadList | undefined;
}

export interface Columns {
  readonly time: BigUint64Array;
  readonly ip: BigUint64Array;
  readonly addr: BigUint64Array;
  readonly period: Float64Array;
  /** Each sample's call chain, and then three words for each entry of its branch stack. */
  readonly stacks: BigUint64Array;
  readonly event: Int32Array;
  readonly pid: Int32Array;
  readonly tid: Int32Array;
  readonly cpu: Int32Array;
  readonly flags: Int32Array;
  readonly context: Int32Array;
  /** Where in `stacks` each sample's two lists end. */
  readonly callchainEnd: Int32Array;
  readonly branchesEnd: Int32Array;
}

export function columnBytes(length: number, stackWords: number): number {
  return 64 * length + 8 * stackWords;
}

/** Views of a batch's columns, for the one who fills them and the one who reads them. */
export function columnsAt(
  bytes: Uint8Array,
  { at, length, stackWords }: Pick<ColumnNote, "at" | "length" | "stackWords">,
): Columns {
  const next = columnCutter(bytes, at);
  const words = (count = length): BigUint64Array => next(BigUint64Array, count);
  const integers = (): Int32Array => next(Int32Array, length);
  return {
    time: words(),
    ip: words(),
    addr: words(),
    period: next(Float64Array, length),
    stacks: words(stackWords),
    event: integers(),
    pid: integers(),
    tid: integers(),
    cpu: integers(),
    flags: integers(),
    context: integers(),
    callchainEnd: integers(),
    branchesEnd: integers(),
  };
}
