import { gzipSync } from "node:zlib";
import { emptyTableToken, Profile, type ProfileInput, type SampleInput, StringTable } from "pprof-format";
import type { CalledFunction } from "../../../synth/calls/call-events.js";
import { NO_STACK } from "../../../synth/calls/stack-tree.js";
import type { Sink } from "../../base/files/destination.js";
import type { CallPass } from "../view.js";
import { hasWeight, StackWeights, WEIGHTS, type Weight } from "./stack-weights.js";

const UNITS = { time: "nanoseconds", instructions: "count", untraced: "nanoseconds", calls: "count" };
const FRAMES_PER_PIECE = 1 << 18;

/**
 * One sample for each thread name and stack. Messages and gzip members both join end to end, so it goes out in pieces.
 */
export async function writePprof(pass: CallPass, preferred: Weight, sink: Sink): Promise<void> {
  const { source } = pass;
  const types = WEIGHTS.filter((weight) => hasWeight(source, weight));
  const stacks = new StackWeights(source, ({ name, file }) => `${name}\0${file}`);
  await pass.run(stacks);
  const { tree } = stacks;
  const weights = types.map((type) => stacks.weights(type));
  const strings = new StringTable();
  const labels = stacks.threadNames.map((name) => [{ key: strings.dedup("thread"), str: strings.dedup(name) }]);
  const write = (piece: ProfileInput) => sink.write(gzipSync(new Profile(piece).encode()));
  await write({
    sampleType: types.map((type) => ({ type: strings.dedup(type), unit: strings.dedup(UNITS[type]) })),
    defaultSampleType: strings.dedup(preferred),
    ...tablesOf(source.functions, strings),
    stringTable: strings,
  });

  const sample: SampleInput[] = [];
  const threadOf = new Int32Array(tree.size);
  for (let id = 0, frames = 0; id < tree.size; id++) {
    const parent = tree.parent[id];
    threadOf[id] = parent === NO_STACK ? tree.functionId[id] : threadOf[parent];
    if (parent === NO_STACK) continue;
    const locationId = tree.functionsOf(id).map((functionId) => functionId + 1);
    sample.push({ locationId, value: weights.map((weight) => weight[id]), label: labels[threadOf[id]] });
    frames += locationId.length;
    if (frames < FRAMES_PER_PIECE) continue;
    await write({ sample: sample.splice(0), stringTable: new StringTable(emptyTableToken) });
    frames = 0;
  }
  await write({ sample, stringTable: new StringTable(emptyTableToken) });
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
