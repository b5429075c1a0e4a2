import { ByteWriter, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import { type Call, callOf } from "../views/calls.js";
import type { CallPass } from "../views/view.js";
import type { Sink } from "./destination.js";

const ROWS_PER_GROUP = 1 << 15;
const TEXT = { type: "BYTE_ARRAY", converted_type: "UTF8" } as const;
const SMALL = { type: "INT32" } as const;
const LARGE = { type: "INT64" } as const;
const FLAG = { type: "BOOLEAN" } as const;

type Column = readonly [
  name: string,
  type: Omit<SchemaElement, "name">,
  value: (call: Call) => string | number | bigint | boolean | null,
];

/** The same for every trace, and with names in place of ids, so that any files read as one table. */
const COLUMNS: readonly Column[] = [
  ["pid", SMALL, (call) => call.thread.pid],
  ["tid", SMALL, (call) => call.thread.tid],
  ["comm", TEXT, (call) => call.thread.comm],
  ["cpu", SMALL, (call) => call.cpu],
  ["function", TEXT, (call) => call.function.name],
  ["file", TEXT, (call) => call.function.file],
  ["caller", { ...TEXT, repetition_type: "OPTIONAL" }, (call) => call.caller?.name ?? null],
  ["depth", SMALL, (call) => call.depth],
  ["start_time", LARGE, (call) => BigInt.asIntN(64, call.start)],
  ["end_time", LARGE, (call) => BigInt.asIntN(64, call.end)],
  ["duration", LARGE, (call) => BigInt(call.duration)],
  ["self", LARGE, (call) => BigInt(call.self)],
  ["untraced", LARGE, (call) => BigInt(call.untraced)],
  ["instructions", LARGE, (call) => BigInt(call.instructions)],
  ["ending", TEXT, (call) => call.ending],
  ["inferred", FLAG, (call) => call.inferred],
  ["unconfirmed", FLAG, (call) => call.unconfirmed],
];

/** One row for each call. */
export async function writeParquet(pass: CallPass, sink: Sink): Promise<void> {
  const bytes = new ByteWriter();
  const schema = COLUMNS.map(([name, type]): SchemaElement => ({ name, repetition_type: "REQUIRED", ...type }));
  const parquet = new ParquetWriter({
    writer: bytes,
    schema: [{ name: "calls", num_children: schema.length }, ...schema],
    kvMetadata: [{ key: "unit", value: pass.unit }],
  });
  const calls: Call[] = [];
  const flush = async (): Promise<void> => {
    await sink.write(bytes.getBytes());
    bytes.index = 0;
  };
  const writeGroups = async (least: number): Promise<void> => {
    while (calls.length >= least) {
      const group = calls.splice(0, ROWS_PER_GROUP);
      const columnData = COLUMNS.map(([name, , value]) => ({ name, data: group.map(value) }));
      await parquet.write({ columnData, rowGroupSize: ROWS_PER_GROUP });
      await flush();
    }
  };
  await pass.run({ close: (frame) => calls.push(callOf(frame, pass.source)) }, () => writeGroups(ROWS_PER_GROUP));
  await writeGroups(1);
  await parquet.finish();
  await flush();
}
