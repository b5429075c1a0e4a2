import { gzipSync } from "node:zlib";
import { PbfWriter } from "pbf";
import { Profile, StringTable } from "pprof-format";
import type { Sink } from "../../base/files/destination.js";
import type { CallPass } from "../view.js";
import { Locations } from "./pprof-locations.js";
import { StackBytes, StackWalk, sortedByKey } from "./stack-walk.js";
import { hasWeight, measureStacks, WEIGHTS, type Weight } from "./stack-weights.js";
import { append, varintOf } from "./varint.js";

const UNITS = {
  time: "nanoseconds",
  instructions: "count",
  untraced: "nanoseconds",
  calls: "count",
  wall: "nanoseconds",
};

/** The numbers of the fields in pprof's profile.proto. */
const SAMPLE = 2;

const enum Sample {
  Locations = 1,
  Values = 2,
  Label = 3,
}

const enum Label {
  Key = 1,
  Text = 2,
}

const WIRE_BYTES = 2;
const BYTES_PER_WRITE = 1 << 18;

/**
 * One sample for each thread name and stack. Messages and gzip members both join end to end, so it goes out in pieces.
 * The samples are encoded here, where neighbours can share the bytes of their callers.
 */
export async function writePprof(pass: CallPass, preferred: Weight, sink: Sink): Promise<void> {
  const { source } = pass;
  // Wall time is the sum of two others, and is there only if it is asked for.
  const types = WEIGHTS.filter((weight) => hasWeight(source, weight) && (weight !== "wall" || preferred === "wall"));
  const { tree, threadNames } = await measureStacks(
    pass,
    types,
    ({ name, file, srcline }) => `${name}\0${file}\0${srcline}`,
  );
  // The ids of the nodes depend on the workers' batches, and so must not show.
  const keys = Array.from({ length: Math.max(source.functions.length, threadNames.length) }, (_, key) => key);
  const order = sortedByKey(tree.count, (id) => tree.second[id], keys);
  const locations = new Locations(tree, new StackWalk(tree.first, order), source.functions);
  const strings = new StringTable();
  const labels = threadNames.map((name) => labelOf(strings.dedup("thread"), strings.dedup(name)));
  // Neighbours repeat each other, which the fastest level finds as well as any.
  const write = (bytes: Uint8Array) => sink.write(gzipSync(bytes, { level: 1 }));
  const tables = new Profile({
    sampleType: types.map((type) => ({ type: strings.dedup(type), unit: strings.dedup(UNITS[type]) })),
    defaultSampleType: strings.dedup(preferred),
    ...locations.tables(strings),
    stringTable: strings,
  });
  await write(tables.encode());

  const locationIds = Array.from({ length: locations.count }, (_, index) =>
    Uint8Array.from(varintOf(BigInt(index + 1))),
  );
  const walk = new StackWalk(tree.first, order);
  const stack = new StackBytes("innermost first");
  const [head, out] = [new PbfWriter(), new PbfWriter()];
  const values = types.map(() => 0);
  let labelLength = 0;
  while (walk.next()) {
    const { id, depth } = walk;
    if (depth === 0) {
      head.pos = 0;
      append(head, labels[tree.second[id]]);
      labelLength = head.pos;
      continue;
    }
    const level = locations.levels[id];
    const parent = tree.first[id];
    // Another line of the caller may have taken its place meanwhile.
    if (level > 0 && level > locations.levels[parent]) stack.put(level - 1, locationIds[locations.ids[parent]]);
    stack.put(level, locationIds[locations.ids[id]]);
    const { bytes } = stack;
    for (let column = 0; column < types.length; column++) values[column] = tree.amounts[id * types.length + column];
    // All of the sample that comes before its stack. Its thread's label stays at the start.
    head.pos = labelLength;
    head.writePackedVarint(Sample.Values, values);
    startBytes(head, Sample.Locations, bytes.length);
    startBytes(out, SAMPLE, head.pos + bytes.length);
    append(out, head.buf.subarray(0, head.pos));
    append(out, bytes);
    if (out.pos < BYTES_PER_WRITE) continue;
    await write(out.buf.subarray(0, out.pos));
    out.pos = 0;
  }
  await write(out.finish());
}

/** `key` and `text` are indexes into the table of strings. */
function labelOf(key: number, text: number): Uint8Array {
  const writer = new PbfWriter();
  writer.writeMessage(
    Sample.Label,
    () => {
      writer.writeVarintField(Label.Key, key);
      writer.writeVarintField(Label.Text, text);
    },
    undefined,
  );
  return writer.finish();
}

function startBytes(writer: PbfWriter, field: number, length: number): void {
  writer.writeTag(field, WIRE_BYTES);
  writer.writeVarint(length);
}
