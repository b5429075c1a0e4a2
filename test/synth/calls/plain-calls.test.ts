import fc from "fast-check";
import { expect, test } from "vitest";
import { Arena } from "../../../decoder/memory/arena.js";
import { CallEvent, CallFlag, Ending } from "../../../synth/calls/call-event-kinds.js";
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

function logOf(script, arena) {
  const log = new CallEventLog(arena);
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

/** What a listener hears of a log, and then of a second window in which the thread returns from all its calls. */
function heardOf(script, { root, measured, ...scope }, takesPlainCalls) {
  const arena = new Arena();
  const sites = { low: [0], high: [0], registers: { arena } };
  const worker = new WorkerFunctions({ functions: FUNCTIONS, sites });
  const state = new WindowState();
  const heard = { calls: [], carried: [], plain: 0 };
  // The last of these returns infer callers, which take over the sums of all before them.
  const returns = Array.from({ length: 40 }, (_, at) => ["return", at % 4, at === 0 ? 1000 : 1]);
  for (const moves of [script, returns]) {
    const tables = new WindowTables(worker);
    const nameOf = (id) => tables.functions[id].name;
    const close = ({ id, functionId, depth, start, total, self, untraced, selfInstructions, isLate, isOpened }) => {
      heard.calls.push([nameOf(functionId), depth, total, self, selfInstructions]);
      if (moves === returns) heard.carried.push([id, start, untraced, isLate, isOpened]);
    };
    const closePlain = ({ calls, from, to, caller, level }) => {
      heard.plain += to - from;
      for (let at = from; at < to; at++) {
        const depth = caller.depth + calls.level[at] - level;
        heard.calls.push([
          nameOf(calls.functionId[at]),
          depth,
          calls.total[at],
          calls.self[at],
          calls.selfInstructions[at],
        ]);
      }
    };
    const tests = { isRoot: testOf(root, tables.functions), isMeasured: testOf(measured, tables.functions) };
    const listener = takesPlainCalls ? { close, closePlain } : { close };
    const window = new WindowCalls(state, tables, listener, { ...scope, ...tests, keepsAddresses: true });
    window.add(logOf(moves, arena));
    if (moves === returns) window.endAll();
    const changes = new Map();
    window.saveTo(changes);
    state.apply(changes);
  }
  return heard;
}

test("the fast path gives the calls that the assembler gives, and leaves the same ones open", () => {
  let plain = 0;
  const property = fc.property(scripts, scopes, (script, scope) => {
    const fast = heardOf(script, scope, true);
    expect({ ...fast, plain: 0 }).toEqual(heardOf(script, scope, false));
    plain += fast.plain;
  });
  fc.assert(property, fuzzRuns(1500));
  expect(plain).toBeGreaterThan(500);
});

test("a run of calls that is longer or deeper than one scan takes is whole", () => {
  const repeat = (count, ...moves) => Array.from({ length: count }, () => moves).flat();
  const [call, leave] = [
    ["call", 1, 1],
    ["return", 1, 2],
  ];
  const script = [...repeat(5000, call), ...repeat(5000, call, leave), ...repeat(5000, leave)];
  const fast = heardOf(script, {}, true);
  expect(fast.plain).toBeGreaterThan(4990);
  expect(fast.calls).toEqual(heardOf(script, {}, false).calls);
});
