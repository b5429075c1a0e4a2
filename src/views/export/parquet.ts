import { ByteWriter, type ColumnSource, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import type { CallSource } from "../../../synth/calls/call-events.js";
import { NO_FUNCTION, type OpenCall } from "../../../synth/calls/open-call.js";
import type { Sink } from "../../base/files/destination.js";
import { ENDINGS } from "../call.js";
import type { CallPass } from "../view.js";

/** The writer makes many arrays of this length. Up to here they die young; larger ones wait for a full collection. */
const ROWS_PER_GROUP = 1 << 13;
const TEXT = { type: "BYTE_ARRAY", converted_type: "UTF8" } as const;
const SMALL = { type: "INT32" } as const;
const LARGE = { type: "INT64" } as const;
const FLAG = { type: "BOOLEAN" } as const;

type Cell = string | number | boolean | null;
type Column = readonly [
  name: string,
  type: Omit<SchemaElement, "name">,
  cell: (call: OpenCall, of: CallSource) => Cell,
];

/** The same for every trace, and with names in place of ids, so that any files read as one table. */
const COLUMNS: readonly Column[] = [
  ["pid", SMALL, (call, { threads }) => threads[call.stack.thread].pid],
  ["tid", SMALL, (call, { threads }) => threads[call.stack.thread].tid],
  ["comm", TEXT, (call, { threads }) => threads[call.stack.thread].comm],
  ["cpu", SMALL, (call) => call.cpu],
  ["function", TEXT, (call, { functions }) => functions[call.functionId].name],
  ["file", TEXT, (call, { functions }) => functions[call.functionId].file],
  [
    "caller",
    { ...TEXT, repetition_type: "OPTIONAL" },
    ({ callerId }, { functions }) => (callerId === NO_FUNCTION ? null : functions[callerId].name),
  ],
  ["depth", SMALL, (call) => call.depth],
  ["start_time", LARGE, (call) => call.start],
  ["end_time", LARGE, (call) => call.end],
  ["duration", LARGE, (call) => call.total],
  ["self", LARGE, (call) => call.self],
  ["untraced", LARGE, (call) => call.untraced],
  ["instructions", LARGE, (call) => call.instructions],
  ["ending", TEXT, (call) => ENDINGS[call.ending]],
  ["inferred", FLAG, (call) => (call.callFlags & CallFlag.Inferred) !== 0],
  ["unconfirmed", FLAG, (call) => (call.callFlags & CallFlag.Unconfirmed) !== 0],
];

/** One row for each call. Rows are held as plain cells: objects that live as long as a group would swell the heap. */
export async function writeParquet(pass: CallPass, sink: Sink): Promise<void> {
  const { source } = pass;
  const bytes = new ByteWriter();
  const schema = COLUMNS.map(([name, type]): SchemaElement => ({ name, repetition_type: "REQUIRED", ...type }));
  const parquet = new ParquetWriter({
    writer: bytes,
    schema: [{ name: "calls", num_children: schema.length }, ...schema],
    kvMetadata: [{ key: "unit", value: pass.unit }],
  });
  const cells: Cell[][] = COLUMNS.map(() => []);
  let rows = 0;
  const addRow = (call: OpenCall): void => {
    for (let index = 0; index < COLUMNS.length; index++) cells[index][rows] = COLUMNS[index][2](call, source);
    rows++;
  };
  const flush = async (): Promise<void> => {
    await sink.write(bytes.getBytes());
    bytes.index = 0;
  };
  const writeGroups = async (leastRows: number): Promise<void> => {
    let done = 0;
    while (rows - done >= leastRows) {
      const end = Math.min(done + ROWS_PER_GROUP, rows);
      const columnData = COLUMNS.map((column, index) => columnOf(column, cells[index].slice(done, end), source));
      await parquet.write({ columnData, rowGroupSize: ROWS_PER_GROUP, pageSize: 0 });
      await flush();
      done = end;
    }
    if (done > 0) for (const column of cells) column.copyWithin(0, done, rows);
    rows -= done;
  };
  await pass.run({ close: addRow }, () => writeGroups(ROWS_PER_GROUP));
  await writeGroups(1);
  await parquet.finish();
  await flush();
}

/** Statistics and the search for a dictionary are most of the writer's work, so they are kept to where they help. */
function columnOf([name, type]: Column, cells: Cell[], { hasTime, origin }: CallSource): ColumnSource {
  if (type !== LARGE) return { name, data: cells, statistics: type === SMALL };
  const isTime = name.endsWith("_time");
  const base = isTime && hasTime ? origin : 0n;
  const data = new BigInt64Array(cells.length);
  for (let row = 0; row < cells.length; row++) data[row] = base + BigInt(Number(cells[row]));
  return { name, data, encoding: isTime ? "PLAIN" : undefined, statistics: isTime };
}
