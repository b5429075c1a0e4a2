import { gzipSync } from "node:zlib";
import { Profile, type ProfileInput, StringTable } from "pprof-format";
import type { CalledFunction } from "../../../synth/calls/call-events.js";
import type { Sink } from "../../base/files/destination.js";
import type { CallPass } from "../view.js";
import { Pieces } from "./pieces.js";
import { StackBytes, StackWalk } from "./stack-walk.js";
import { hasWeight, measureStacks, WEIGHTS, type Weight } from "./stack-weights.js";

const UNITS = { time: "nanoseconds", instructions: "count", untraced: "nanoseconds", calls: "count" };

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
  const types = WEIGHTS.filter((weight) => hasWeight(source, weight));
  const { tree, threadNames } = await measureStacks(pass, types, ({ name, file }) => `${name}\0${file}`);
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
    ...tablesOf(source.functions, strings),
    stringTable: strings,
  });
  await write(tables.encode());

  const locationIds = source.functions.map((_, index) => Uint8Array.from(varint(index + 1)));
  const walk = new StackWalk(
    tree.first,
    new Int32Array(tree.count).map((_, id) => id),
  );
  const stack = new StackBytes("innermost first");
  const pieces = new Pieces();
  let label: number[] = [];
  while (walk.next()) {
    const { id, depth } = walk;
    if (depth === 0) {
      label = labels[tree.second[id]];
      continue;
    }
    stack.put(depth - 1, locationIds[tree.second[id]]);
    const { bytes } = stack;
    const values: number[] = [];
    for (let column = 0; column < types.length; column++) varint(tree.amounts[id * types.length + column], values);
    const head = varint(bytes.length, [...label, ...field(Tag.SampleValues, values), Tag.SampleLocations]);
    pieces.add([...varint(head.length + bytes.length, [Tag.Sample]), ...head]);
    pieces.add(bytes);
    if (pieces.isFull) await write(pieces.take());
  }
  await write(pieces.take());
}

/** A function and its one location have the function's index plus one as their id. */
function tablesOf(functions: readonly CalledFunction[], strings: StringTable): ProfileInput {
  const files = new Map([...new Set(functions.map(({ file }) => file))].map((file, index) => [file, index + 1]));
  return {
    mapping: Array.from(files, ([file, id]) => ({ id, filename: strings.dedup(file), hasFunctions: true })),
    // With a system name, pprof would demangle the name again, and cut what looks like a template.
    function: functions.map(({ name }, index) => ({ id: index + 1, name: strings.dedup(name) })),
    location: functions.map(({ file }, index) => ({
      id: index + 1,
      mappingId: files.get(file),
      line: [{ functionId: index + 1 }],
    })),
  };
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
