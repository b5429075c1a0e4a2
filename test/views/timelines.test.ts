// The views that write as they go are made in the workers.

import fc from "fast-check";
import { parquetReadObjects } from "hyparquet";
import { expect, it } from "vitest";
import { exportCalls, openRecording, printGraph } from "../../dist/index.js";
import { fuzzRuns } from "../support/fuzz.js";
import { recordScenario, scenarios } from "../support/scenarios.js";
import { outputOf } from "./call-events.js";
import { slicesOf } from "./export/perfetto-reader.js";

const events = [{ event: "ftrace:function" }, { event: "synthetic:call_latency" }];
const exporter = (format) => (input, to, options) => exportCalls(input, to, { ...options, format });

/** For each view, how to write it, and what of it must not depend on the windows. */
const VIEWS = {
  graph: [printGraph, String],
  "graph of some calls": [
    (input, to, options) => printGraph(input, to, { ...options, roots: ["f*"], depth: 2 }),
    String,
  ],
  perfetto: [exporter("perfetto"), slicesOf],
  parquet: [exporter("parquet"), (bytes) => parquetReadObjects({ file: new Uint8Array(bytes).buffer })],
  "-e": [(input, to, options) => input.print(to, { ...options, events }), String],
};

it.each(Object.keys(VIEWS))(
  "%s has the same bytes at any number of jobs, and the same calls in any windows",
  async (name) => {
    const [view, contentOf] = VIEWS[name];
    const hard = scenarios({ hardStacks: true, gaps: true, instructions: 400, encoding: { tsc: true } });
    const property = fc.asyncProperty(hard, fc.constantFrom(16, 100), async (scenario, windowBytes) => {
      const { path, symfs } = recordScenario(scenario);
      const recording = await openRecording(path, { symfs });
      const whole = await outputOf(view, recording, { jobs: 1 });
      const alone = await outputOf(view, recording, { jobs: 1, windowBytes });
      const shared = await outputOf(view, recording, { jobs: 2, windowBytes });
      await recording.close();
      expect(shared.toString("latin1")).toBe(alone.toString("latin1"));
      expect(await contentOf(alone)).toEqual(await contentOf(whole));
    });
    await fc.assert(property, fuzzRuns(4));
  },
);
