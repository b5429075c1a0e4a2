// Stacks that move between the threads of a process, and threads that move between processors.

import { expect, test } from "vitest";
import { PID } from "../../../src/testing/encode/perf-setup.js";
import { callStack } from "../../../src/testing/model/interpreter.js";
import { CallEvent, Untraced } from "../../../synth/calls/call-event-kinds.js";
import { all, eventsOf, textOf, using } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { recordScenario } from "../../support/scenarios.js";
import { callEventsOf, spell } from "./call-events.js";
import { LOAD_STACK, SAVE_STACK } from "./scenario.js";

const swap = `swap: ${SAVE_STACK}; ${LOAD_STACK}; ret swap=`;
const handover = `main: nop 1 start=fiber; call swap; syscall spawn=worker; syscall exit
  worker: nop 1 resume=fiber; call swap; syscall exit
  fiber: call task; nop 1 yield=; call swap; hlt   task: nop 1 yield=; call swap; ret   ${swap}`;

const spellEach = (callEvents, tids) => tids.map((tid) => spell(callEvents.filter((event) => event.tid === tid)));

test("a fiber keeps its frames and its number on another thread, and ends with the process", async () => {
  const callEvents = await callEventsOf(recordScenario({ processes: [{ program: handover }] }));
  expect(spellEach(callEvents, [PID, PID + 1])).toEqual([
    "main( swap( #1 fiber( task( swap( #0 ) #1 open) open) #0",
    "worker( swap( #1 ) ) swap( #0 )",
  ]);
});

test("without time stamps it starts there in mid-stack", async () => {
  const recording = recordScenario({ processes: [{ program: handover }], machine: { encoding: { tsc: false } } });
  expect(spellEach(await callEventsOf(recording), [PID + 1])[0]).toMatch(/^worker\( swap\( #\d ~task\( \) ~fiber\(/);
});

test("two threads that each take the other's fiber end up with the right frames", async () => {
  const [A, B] = [PID, PID + 1];
  const recording = recordFlow({
    code: `main: call swap; call swap; call swap; hlt   worker: call swap; hlt   yield: call swap; syscall; ret
           one: call a; hlt   a: call yield; ret   two: call b; hlt   b: call yield; ret   ${swap}`,
    cpus: 2,
    records(file, { packets }) {
      file.fork({ pid: A, tid: B, time: 2 }).itraceStart({ pid: A, tid: B, cpu: 1, time: 3 });
      const first = packets()
        .psb("main", { tsc: 10 })
        .tip("one")
        .tip("main+5")
        .tip("two")
        .tip("main+10")
        .tip("yield+5");
      file.trace(first.pgd().tsc(300).pge("yield+7").tip("b+5").tip("two+5").fup("two+5").pgd().bytes, { time: 4 });
      const second = packets().psb("worker", { tsc: 100 }).tip("yield+5").pgd().pge("yield+7").tip("a+5").tip("one+5");
      file.trace(second.fup("one+5").pgd().bytes, { cpu: 1, tid: B, time: 4 });
    },
  });
  const events = await eventsOf(recording, { itrace: "i1ig", symbols: ["a", "b"] });
  const chains = events.map(({ tid, callchain }) => `${tid} ${callchain.map(recording.name).join(" ")}`);
  expect(chains.slice(-2)).toEqual([`${B} a+5 one+5`, `${A} b+5 two+5`]);
});

test("thousands of like fibers all keep their frames, in windows and in workers", async () => {
  const program = `main: nop 1 start=fiber; call swap; jnz main times=4999; syscall spawn=worker; syscall exit
    worker: nop 1 resume=fiber; call swap; syscall exit
    fiber: call task; nop 1 yield=; call swap; hlt   task: nop 1 yield=; call swap; ret   ${swap}`;
  const recording = recordScenario({ processes: [{ program, threads: [{ limit: 100_000 }] }] });
  const words = spell(await callEventsOf(recording, { windowBytes: 4000 })).split(" ");
  expect(words.filter((word) => word === "#1?")).toHaveLength(1);
  const events = await eventsOf(recording, { itrace: "i1ig", tids: [PID, PID + 1], symbols: ["task"] });
  const last = recording.threads[1].steps.find(({ ip }) => ip === events.at(-1).ip);
  expect(events.at(-1).callchain.slice(1)).toEqual(callStack(last).map(({ returnAddress }) => returnAddress));
  const options = { itrace: "i7ig", windowBytes: 4000 };
  expect(await textOf(recording, { ...options, jobs: 3 })).toBe(await textOf(recording, { ...options, jobs: 1 }));
});

test("a pause says why, and that the thread was switched out meanwhile", async () => {
  const program = "main: syscall; syscall exit";
  for (const [switchChance, expected] of [
    [0, [Untraced.SystemCall, Untraced.SystemCall]],
    [1, [Untraced.SystemCall, Untraced.SwitchedOut, Untraced.SystemCall]],
  ] as const) {
    const callEvents = await callEventsOf(recordScenario({ processes: [{ program }], machine: { switchChance } }));
    expect(callEvents.filter(({ kind }) => kind === CallEvent.Pause).map(({ detail }) => detail)).toEqual(expected);
  }
});

test("a thread that has moved is not switched out when another takes the processor that it left", async () => {
  const [A, B] = [PID, PID + 1];
  const at = (tid, cpu, time) => ({ pid: A, tid, cpu, time });
  const recording = recordFlow({
    code: "main: syscall; call f; syscall   f: jz .done; .done: ret   worker: syscall",
    cpus: 2,
    records(file, { packets }) {
      file.fork({ pid: A, tid: B, time: 2 });
      file
        .schedule("out", at(A, 0, 50))
        .schedule("in", at(A, 1, 90))
        .schedule("in", at(B, 0, 190));
      file.trace(packets().psb("main", { tsc: 10 }).pgd().tsc(200).pge("worker").pgd().bytes, { time: 4 });
      const moved = packets().psb(undefined, { tsc: 100 }).pge("main+2").tnt("T").tsc(300).tnt("T").pgd();
      file.trace(moved.bytes, { cpu: 1, time: 4 });
    },
  });
  const calls = await using(recording, (it) => all(it.calls()));
  expect(calls.find((call) => call.function.name === "f")).toMatchObject({ duration: 200, untraced: 0 });
});
