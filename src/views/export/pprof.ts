import { gzipSync } from "node:zlib";
import { Profile, StringTable } from "pprof-format";
import type { Sink } from "../../base/files/destination.js";
import type { CallPass } from "../view.js";
import { WriteBuffer } from "../write-buffer.js";
import { Locations } from "./pprof-locations.js";
import { StackBytes, StackWalk, sortedByKey } from "./stack-walk.js";
import { hasWeight, measureStacks, WEIGHTS, type Weight } from "./stack-weights.js";

const UNITS = {
  time: "nanoseconds",
  instructions: "count",
  untraced: "nanoseconds",
  calls: "count",
  wall: "nanoseconds",
};

/** The first byte of each field, by pprof's profile.proto. */
const Tag = {
  Sample: 0x12,
  SampleLocations: 0x0a,
  SampleValues: 0x12,
  SampleLabel: 0x1a,
  LabelKey: 8,
  LabelText: 0x10,
};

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
  const labels = threadNames.map((name) =>
    field(Tag.SampleLabel, [
      Tag.LabelKey,
      ...varint(strings.dedup("thread")),
      Tag.LabelText,
      ...varint(strings.dedup(name)),
    ]),
  );
  // Neighbours repeat each other, which the fastest level finds as well as any.
  const write = (bytes: Uint8Array) => sink.write(gzipSync(bytes, { level: 1 }));
  const tables = new Profile({
    sampleType: types.map((type) => ({ type: strings.dedup(type), unit: strings.dedup(UNITS[type]) })),
    defaultSampleType: strings.dedup(preferred),
    ...locations.tables(strings),
    stringTable: strings,
  });
  await write(tables.encode());

  const locationIds = Array.from({ length: locations.count }, (_, index) => Uint8Array.from(varint(index + 1)));
  const walk = new StackWalk(tree.first, order);
  const stack = new StackBytes("innermost first");
  const buffer = new WriteBuffer();
  let label: number[] = [];
  while (walk.next()) {
    const { id, depth } = walk;
    if (depth === 0) {
      label = labels[tree.second[id]];
      continue;
    }
    const level = locations.levels[id];
    const parent = tree.first[id];
    // Another line of the caller may have taken its place meanwhile.
    if (level > 0 && level > locations.levels[parent]) stack.put(level - 1, locationIds[locations.ids[parent]]);
    stack.put(level, locationIds[locations.ids[id]]);
    const { bytes } = stack;
    const values: number[] = [];
    for (let column = 0; column < types.length; column++) varint(tree.amounts[id * types.length + column], values);
    const head = varint(bytes.length, [...label, ...field(Tag.SampleValues, values), Tag.SampleLocations]);
    buffer.add([...varint(head.length + bytes.length, [Tag.Sample]), ...head]);
    buffer.add(bytes);
    if (buffer.isFull) await write(buffer.take());
  }
  await write(buffer.take());
}

function field(tag: number, bytes: readonly number[]): number[] {
  return [...varint(bytes.length, [tag]), ...bytes];
}

/** Appends a whole number of up to 53 bits. */
function varint(value: number, bytes: number[] = []): number[] {
  let rest = value;
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes.push((rest % 0x80) | 0x80);
  bytes.push(rest);
  return bytes;
}
