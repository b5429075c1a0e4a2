// Reads every call through the built library, as a program would. It takes the command's flags for the input.

import { parseArgs } from "node:util";
import { openRecording } from "../../dist/index.js";

const text = { type: "string" };
const options = { input: { ...text, short: "i" }, symfs: text, jobs: text };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const recording = await openRecording(values.input, { symfs: values.symfs });
const run = { jobs: Number(values.jobs) };
let total = 0;
if (positionals[0] === "calls") for await (const call of recording.calls(run)) total += call.duration;
else
  for await (const { duration } of recording.callBatches(run))
    for (let i = 0; i < duration.length; i++) total += duration[i];
console.log(total);
await recording.close();
