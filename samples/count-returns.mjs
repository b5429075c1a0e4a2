// Counts how often each function returns:
//
//     node samples/count-returns.mjs samples/perf.data samples/symfs

import { openRecording } from "itrace";

const [path = "perf.data", symfs] = process.argv.slice(2);
const counts = new Map();

const recording = await openRecording(path, { symfs });
try {
  for await (const sample of recording.events({ itrace: "r" })) {
    if (sample.event !== "return") continue;
    const name = sample.locate()?.symbol ?? `0x${sample.ip.toString(16)}`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
  }
} finally {
  await recording.close();
}

for (const [name, count] of [...counts].sort((a, b) => b[1] - a[1])) console.log(count, name);
