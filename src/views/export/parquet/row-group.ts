import { CallFlag } from "../../../../synth/calls/call-event-kinds.js";
import type { OpenCall } from "../../../../synth/calls/open-call.js";
import { type CallTables, ENDINGS } from "../../calls/call.js";
import { type ColumnSummary, FlagColumn, IntegerColumn, PAGE_ROWS, TextColumn, ValueType } from "./columns.js";

/** What the footer says of a row group. */
export interface GroupSummary {
  readonly rows: number;
  readonly columns: readonly ColumnSummary[];
}

/** The same for every trace, and with names in place of ids, so that any files read as one table. */
function columnsOf({ functions, hasTime, origin }: CallTables, comms: readonly string[]) {
  const small = () => new IntegerColumn(ValueType.Int32);
  const large = () => new IntegerColumn(ValueType.Int64);
  const time = () => new IntegerColumn(ValueType.Int64, hasTime ? origin : 0n);
  return {
    pid: small(),
    tid: small(),
    comm: new TextColumn((number) => comms[number]),
    cpu: small(),
    function: new TextColumn((functionId) => functions[functionId].name),
    file: new TextColumn((functionId) => functions[functionId].file),
    caller: new TextColumn((functionId) => functions[functionId].name, true),
    depth: small(),
    start_time: time(),
    end_time: time(),
    duration: large(),
    self: large(),
    untraced: large(),
    instructions: large(),
    ending: new TextColumn((ending) => ENDINGS[ending]),
    inferred: new FlagColumn(),
    unconfirmed: new FlagColumn(),
  };
}

/** A row for each call. */
export class RowGroup {
  rows = 0;
  readonly columns: ReturnType<typeof columnsOf>;
  /** A name is added whenever it differs from that of the row before. */
  private readonly comms: string[] = [];

  constructor(private readonly tables: CallTables) {
    this.columns = columnsOf(tables, this.comms);
  }

  add(call: OpenCall): void {
    const { columns, comms } = this;
    const { pid, tid, comm } = this.tables.threads[call.stack.thread];
    if (comms.length === 0 || comms[comms.length - 1] !== comm) comms.push(comm);
    const row = this.rows++ % PAGE_ROWS;
    columns.pid.values[row] = pid;
    columns.tid.values[row] = tid;
    columns.comm.values[row] = comms.length - 1;
    columns.cpu.values[row] = call.cpu;
    columns.function.values[row] = call.functionId;
    columns.file.values[row] = call.functionId;
    columns.caller.values[row] = call.callerId;
    columns.depth.values[row] = call.depth;
    columns.start_time.values[row] = call.start;
    columns.end_time.values[row] = call.end;
    columns.duration.values[row] = call.total;
    columns.self.values[row] = call.self;
    columns.untraced.values[row] = call.untraced;
    columns.instructions.values[row] = call.instructions;
    columns.ending.values[row] = call.ending;
    columns.inferred.values[row] = call.callFlags & CallFlag.Inferred ? 1 : 0;
    columns.unconfirmed.values[row] = call.callFlags & CallFlag.Unconfirmed ? 1 : 0;
    if (row === PAGE_ROWS - 1) this.endPage(PAGE_ROWS);
  }

  finish(write: (bytes: Uint8Array) => void): GroupSummary {
    const { rows } = this;
    if (rows % PAGE_ROWS > 0) this.endPage(rows % PAGE_ROWS);
    return { rows, columns: Object.values(this.columns).map((column) => column.finish(write)) };
  }

  private endPage(rows: number): void {
    for (const column of Object.values(this.columns)) column.endPage(rows);
  }
}
