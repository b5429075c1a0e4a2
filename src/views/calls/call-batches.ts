// Every call as a row of columns, written in the workers.

import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import type { CalledFunction, CallingThread } from "../../../synth/calls/call-events.js";
import { NO_FUNCTION, type OpenCall } from "../../../synth/calls/open-call.js";
import { ItraceError } from "../../base/errors.js";
import { type ColumnKind, columnCutter } from "../../output/transfer/column-cutter.js";
import { TimeOrigin } from "../../perf-data/time-origin.js";
import type { CallReducer, CallWindow, WindowListener } from "../call-reducer.js";
import type { CallPass } from "../view.js";
import { type Call, type CallEnding, ENDINGS, parentIdOf, publicFunction, untracedWithCalleesOf } from "./call.js";

/** The members of `Call`, with 1 for true. Undefined is 0 in an address, and -1 elsewhere. */
export interface CallColumns {
  readonly id: Float64Array;
  readonly parent: Float64Array;
  readonly start: BigUint64Array;
  readonly end: BigUint64Array;
  readonly entry: BigUint64Array;
  readonly callSite: BigUint64Array;
  readonly duration: Float64Array;
  readonly self: Float64Array;
  readonly untraced: Float64Array;
  readonly untracedWithCallees: Float64Array;
  readonly instructions: Float64Array;
  readonly thread: Int32Array;
  readonly cpu: Int32Array;
  readonly function: Int32Array;
  readonly caller: Int32Array;
  readonly depth: Int32Array;
  readonly ending: Uint8Array;
  readonly inferred: Uint8Array;
  readonly unconfirmed: Uint8Array;
}

/** Calls as columns. Their memory is reused: copy what must outlast the request for the next batch. */
export interface CallBatch extends CallColumns {
  readonly length: number;
  /** What the values of `function` and `caller` stand for. It is one list for the whole run, and grows. */
  readonly functions: readonly CalledFunction[];
  /** The same for `thread`. */
  readonly threads: readonly Readonly<CallingThread>[];
  /** The same for `ending`. */
  readonly endings: readonly CallEnding[];
  /** One row, as an object that may be kept. */
  at(index: number): Call;
}

/** Few enough that the main thread still finds them in the processor's cache. */
const ROWS = 8192;
const BATCH_BYTES = ROWS * (11 * 8 + 5 * 4 + 3);

/** Each part is the number of rows in the `BATCH_BYTES` before it. */
export const callBatchReducer: CallReducer<undefined, number> = {
  name: "call-batches",
  create: (_, window) => new BatchWriter(window),
};

/** In the order in which the calls end. */
export async function* callBatchesOf(pass: CallPass): AsyncGenerator<CallBatch, void> {
  const { source } = pass;
  const functions: CalledFunction[] = [];
  const scope = { rootsSpanTails: false, keepsAddresses: true };
  for await (const { bytes, parts, functionIds } of pass.reduce(callBatchReducer, undefined, scope)) {
    while (functions.length < source.functions.length)
      functions.push(publicFunction(source.functions[functions.length]));
    for (const length of parts) {
      const columns = columnsAt(bytes, length);
      renumber(columns.function, functionIds);
      renumber(columns.caller, functionIds);
      const tables = { functions, threads: source.threads, endings: ENDINGS };
      yield { length, ...columns, ...tables, at: (index) => callAt(columns, tables, index) };
    }
  }
}

interface OpenBatch {
  readonly columns: CallColumns;
  /** From the column `start` on. */
  readonly view: DataView;
  readonly origin: TimeOrigin;
}

class BatchWriter implements WindowListener {
  private length = 0;
  private batch: OpenBatch | undefined;

  constructor(private readonly window: CallWindow<number>) {}

  close(call: OpenCall): void {
    this.batch ??= this.begin();
    const { columns, view, origin } = this.batch;
    const row = this.length++;
    columns.id[row] = call.id;
    columns.parent[row] = parentIdOf(call) ?? -1;
    // The four columns of 64-bit integers, without the cost of a BigInt.
    origin.write(view, 8 * row, call.start);
    origin.write(view, 8 * (ROWS + row), call.end);
    view.setInt32(8 * (2 * ROWS + row), call.entryLow, true);
    view.setInt32(8 * (2 * ROWS + row) + 4, call.entryHigh, true);
    const site = (call.returnLow >>> 0) - call.callSize;
    view.setInt32(8 * (3 * ROWS + row), call.callSize === 0 ? 0 : site, true);
    view.setInt32(8 * (3 * ROWS + row) + 4, call.callSize === 0 ? 0 : call.returnHigh - Number(site < 0), true);
    columns.duration[row] = call.total;
    columns.self[row] = call.self;
    columns.untraced[row] = call.untraced;
    columns.untracedWithCallees[row] = untracedWithCalleesOf(call);
    columns.instructions[row] = call.instructions;
    columns.thread[row] = call.stack.thread;
    columns.cpu[row] = call.cpu;
    columns.function[row] = call.functionId;
    columns.caller[row] = call.callerId;
    columns.depth[row] = call.depth;
    columns.ending[row] = call.ending;
    columns.inferred[row] = call.callFlags & CallFlag.Inferred ? 1 : 0;
    columns.unconfirmed[row] = call.callFlags & CallFlag.Unconfirmed ? 1 : 0;
    if (this.length === ROWS) this.flush();
  }

  flush(): void {
    if (!this.batch) return;
    this.window.out.at += BATCH_BYTES;
    this.window.send(this.length);
    this.batch = undefined;
    this.length = 0;
  }

  endWindow(): void {
    this.flush();
  }

  /** Every batch starts a chunk, since sending a part ends one. */
  private begin(): OpenBatch {
    const { out, origin } = this.window;
    out.reserve(BATCH_BYTES);
    const columns = columnsAt(out.bytes, ROWS);
    return {
      columns,
      view: new DataView(columns.start.buffer, columns.start.byteOffset),
      origin: TimeOrigin.near(origin),
    };
  }
}

/** The first `length` rows. */
function columnsAt(bytes: Uint8Array, length: number): CallColumns {
  const cut = columnCutter(bytes, 0);
  const next = <Column>(Kind: ColumnKind<Column>): Column => cut(Kind, length, ROWS);
  return {
    id: next(Float64Array),
    parent: next(Float64Array),
    start: next(BigUint64Array),
    end: next(BigUint64Array),
    entry: next(BigUint64Array),
    callSite: next(BigUint64Array),
    duration: next(Float64Array),
    self: next(Float64Array),
    untraced: next(Float64Array),
    untracedWithCallees: next(Float64Array),
    instructions: next(Float64Array),
    thread: next(Int32Array),
    cpu: next(Int32Array),
    function: next(Int32Array),
    caller: next(Int32Array),
    depth: next(Int32Array),
    ending: next(Uint8Array),
    inferred: next(Uint8Array),
    unconfirmed: next(Uint8Array),
  };
}

function renumber(column: Int32Array, functionIds: ArrayLike<number>): void {
  for (let row = 0; row < column.length; row++) if (column[row] !== NO_FUNCTION) column[row] = functionIds[column[row]];
}

function callAt(
  columns: CallColumns,
  { functions, threads }: Pick<CallBatch, "functions" | "threads">,
  row: number,
): Call {
  if (!(row >= 0 && row < columns.id.length && Number.isInteger(row))) throw badRow(row, columns.id.length);
  return {
    id: columns.id[row],
    parent: columns.parent[row] < 0 ? undefined : columns.parent[row],
    thread: threads[columns.thread[row]],
    cpu: columns.cpu[row],
    function: functions[columns.function[row]],
    caller: columns.caller[row] === NO_FUNCTION ? undefined : functions[columns.caller[row]],
    entry: columns.entry[row] || undefined,
    callSite: columns.callSite[row] || undefined,
    depth: columns.depth[row],
    start: columns.start[row],
    end: columns.end[row],
    duration: columns.duration[row],
    self: columns.self[row],
    untraced: columns.untraced[row],
    untracedWithCallees: columns.untracedWithCallees[row],
    instructions: columns.instructions[row],
    ending: ENDINGS[columns.ending[row]],
    inferred: columns.inferred[row] === 1,
    unconfirmed: columns.unconfirmed[row] === 1,
  };
}

function badRow(row: number, length: number): ItraceError {
  return new ItraceError("USAGE", `bad index ${row}: the batch has ${length} rows`);
}
