import fc from "fast-check";
import { expect, test } from "vitest";
import { CallEvent, CallFlag, Ending } from "../../../synth/calls/call-event-kinds.js";
import { Outliner } from "../../../synth/calls/outline.js";
import { WindowCalls, WindowTables, WorkerFunctions } from "../../../synth/calls/window-calls.js";
import { CallEventLog } from "../../../synth/stacks/call-event-log.js";
import { WindowState } from "../../../synth/window-state.js";
import { fuzzRuns } from "../../support/fuzz.js";

const FUNCTIONS = ["f0", "f1", "f2", "f3"].map((name) => ({ name, file: "app" }));
const THREADS = [1, 2].map((tid) => ({ pid: 1, tid, cpu: tid, comm: "app" }));
const MOVES = {
  call: [[CallEvent.Enter, 0]],
  infer: [[CallEvent.Enter, CallFlag.Inferred]],
  return: [[CallEvent.Exit, Ending.Returned]],
  unwind: [[CallEvent.Exit, Ending.Unwound]],
  tail: [
    [CallEvent.Exit, Ending.TailCall],
    [CallEvent.Enter, 0],
  ],
  pause: [[CallEvent.Pause, 0]],
  resume: [[CallEvent.Resume, 0]],
  gap: [[CallEvent.Gap, 0]],
  switch: [[CallEvent.Switch, 0]],
};

const move = fc.oneof(
  { arbitrary: fc.constantFrom("call", "call", "return", "return", "tail"), weight: 8 },
  { arbitrary: fc.constantFrom(...Object.keys(MOVES), "other thread"), weight: 1 },
);
const scripts = fc.array(fc.tuple(move, fc.nat(3), fc.nat(4)), { maxLength: 80, size: "max" });
const scopes = fc.record(
  {
    depth: fc.integer({ min: 1, max: 3 }),
    minTotal: fc.nat(8),
    root: fc.constant("f1"),
    measured: fc.constant("f2"),
    rootsSpanTails: fc.boolean(),
  },
  { requiredKeys: [] },
);

function logOf(script) {
  const log = new CallEventLog();
  let [time, thread] = [0, 0];
  for (const [name, operand, delay] of script) {
    time += delay;
    if (name === "other thread") thread = 1 - thread;
    for (const [kind, detail] of MOVES[name] ?? []) {
      log.add(kind, detail, name === "switch" ? operand && operand + 4 * thread : operand, time, 3 * time);
      log.owner[log.length - 1] = log.indexOf(THREADS[thread]);
    }
  }
  return log;
}

const testOf = (name, functions) => name && ((id) => functions[id].name === name);

/** The calls that end in a second window, after a first with this log. */
function callsAfter(log, outline, next, { root, measured, ...scope }) {
  const state = new WindowState();
  const calls = [];
  for (const [rows, isLast] of [
    [log, false],
    [next, true],
  ]) {
    const tables = new WindowTables(new WorkerFunctions({ functions: FUNCTIONS, sites: { low: [0], high: [0] } }));
    const close = ({ id, functionId, depth, start, total, self, untraced, selfInstructions, isLate, isOpened }) =>
      isLast &&
      calls.push([
        tables.functions[functionId].name,
        id,
        depth,
        start,
        total,
        self,
        untraced,
        selfInstructions,
        isLate,
        isOpened,
      ]);
    const tests = { isRoot: testOf(root, tables.functions), isMeasured: testOf(measured, tables.functions) };
    const window = new WindowCalls(state, tables, { close }, { ...scope, ...tests, keepsAddresses: true });
    window.add(rows, isLast ? undefined : outline);
    if (isLast) window.endAll();
    const changes = new Map();
    window.saveTo(changes);
    state.apply(changes);
  }
  return calls;
}

test("the next window gets the same open calls from an outline as from all call events", () => {
  let dropped = 0;
  const property = fc.property(scripts, scopes, (script, scope) => {
    const log = logOf(script);
    const outline = new Outliner(testOf(scope.root, FUNCTIONS)).of(log);
    // The last of these returns infer callers, which take over the sums of all before them.
    const returns = logOf(Array.from({ length: 40 }, (_, at) => ["return", at % 4, at === 0 ? 1000 : 1]));
    expect(callsAfter(log, outline, returns, scope)).toEqual(callsAfter(log, undefined, returns, scope));
    dropped += log.length - outline.log.length;
  });
  fc.assert(property, fuzzRuns(300));
  expect(dropped).toBeGreaterThan(500);
});
