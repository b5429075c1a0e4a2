import { describe, expect, test } from "vitest";
import { ByteWriter } from "../../src/testing/encode/byte-writer.js";
import { RECORD } from "../../src/testing/encode/perf-data-writer.js";
import { onBothPaths } from "../support/flow-notation.js";
import { eventsOf } from "../support/itrace.js";
import { schedSwitch, WITH_SCHED_SWITCH } from "../support/sched-switch.js";

const [A, B, C] = [1000, 1001, 1002];
const thread = (tid, time) => ({ pid: A, tid, time });

/** Each `jz` is a step whose thread the tests ask for. */
const kernelCode = `run: jz leave   leave: jz stop   stop: jz swap   swap: jmp __switch_to
  __switch_to: jz start   start: jz arrive   arrive: jz run`;

/** Spells each stay as the thread, and the places from which it branched. */
function stays(flow, options = {}) {
  const tids = flow.tids ?? [-1];
  return onBothPaths({ code: "main: ret", kernelCode, cpus: 1, ...flow, tids }, async (recording) => {
    const spell = async (windowBytes) => {
      const all = await eventsOf(recording, { itrace: "be", windowBytes, ...options });
      const events = all.filter(({ event }) => event !== "sched:sched_switch");
      const word = ({ tid, ip, error }, index) =>
        `${tid === events[index - 1]?.tid ? "" : `[${tid}] `}${error ? "error" : recording.name(ip)}`;
      return events.map(word).join(" ");
    };
    const whole = await spell(undefined);
    expect(await spell(1), "in tiny windows").toBe(whole);
    return whole;
  });
}

const switching = (file, from, to, out, arrival) =>
  file.switch("out", thread(from, out), thread(to)).switch("in", thread(to, arrival), thread(from));

/** One round of the code, with the switch-out record due at `time + 50` and the switch-in record at `time + 250`. */
const round = (p, time) =>
  p
    .tsc(time)
    .tnt("T")
    .tsc(time + 100)
    .tnt("TT")
    .tsc(time + 200)
    .tnt("TT")
    .tsc(time + 300)
    .tnt("T");
const BEFORE = "run leave stop swap";
const AFTER = "__switch_to start arrive";

describe.each([
  ["whole processors", {}],
  ["one process", { tids: [A] }],
  ["one process, without records of the others", { tids: [A], switches: "task" }],
])("in a trace of %s", (_, mode) => {
  test("the thread changes at __switch_to", async () => {
    const packets = (p) => round(p.psb("run", { tsc: 10 }), 100);
    const records = (file) => switching(file, A, B, 150, 350);
    expect(await stays({ ...mode, packets, records })).toBe(`[${A}] ${BEFORE} [${B}] ${AFTER}`);
  });

  test("a trace that stops after the switch-out record and starts before the switch-in has both ends right", async () => {
    const packets = (p) =>
      p.psb("run", { tsc: 10 }).tnt("T").tsc(200).tnt("T").fup("stop").pgd().tsc(300).pge("start").tnt("TT");
    const records = (file) => switching(file, A, B, 150, 350);
    expect(await stays({ ...mode, packets, records })).toBe(`[${A}] run leave stop [${B}] 0 start arrive`);
  });

  test("a thread that comes back is not taken for the one after it", async () => {
    const packets = (p) => p.psb("run", { tsc: 10 }).tnt("T").fup("leave").pgd().tsc(300).pge("start").tnt("TT");
    const records = (file) => {
      file.schedule("out", thread(A, 100)).schedule("in", thread(A, 250));
      switching(file, A, B, 400, 500);
    };
    expect(await stays({ ...mode, packets, records })).toBe(`[${A}] run leave 0 start arrive`);
  });

  test("a reaped task keeps its id", async () => {
    const packets = (p) => round(p.psb("run", { tsc: 10 }), 100);
    const records = (file) => switching(file.exit(thread(A, 50)), -1, B, 150, 350);
    expect(await stays({ ...mode, packets, records })).toBe(`[${A}] ${BEFORE} [${B}] ${AFTER}`);
  });

  test("a window may start between __switch_to and the switch-in record", async () => {
    const packets = (p) =>
      p.psb("run", { tsc: 10 }).tnt("TTT").psb("__switch_to", { tsc: 20_000 }).tsc(30_000).tnt("TT").psb("arrive", {
        tsc: 50_000,
      });
    const records = (file) => switching(file, A, B, 10_000, 40_000);
    expect(await stays({ ...mode, packets, records })).toBe(`[${A}] ${BEFORE} [${B}] __switch_to start`);
  });
});

test("a task that is reaped while it is preempted comes back with its id", async () => {
  const PREEMPTED_OUT = 3 << 13;
  const packets = (p) => round(round(p.psb("run", { tsc: 10 }), 100), 1100);
  const records = (file) => {
    file.exit(thread(A, 50));
    file.sideband(RECORD.switchCpuWide, new ByteWriter().u32(A, B), thread(A, 150), PREEMPTED_OUT);
    switching(file.switch("in", thread(B, 350), thread(A)), B, -1, 1150, 1350);
  };
  expect(await stays({ packets, records })).toBe(`[${A}] ${BEFORE} [${B}] ${AFTER} ${BEFORE} [${A}] ${AFTER}`);
});

test("switches are told apart without any timing packet", async () => {
  const packets = (p) => p.psb("run", { tsc: 10 }).tnt("T".repeat(12));
  const records = (file) => switching(switching(file, A, B, 50_000, 51_000), B, C, 90_000, 91_000);
  const flow = { packets, records };
  expect(await stays(flow)).toBe(`[${A}] ${BEFORE} [${B}] ${AFTER} ${BEFORE} [${C}] ${AFTER}`);
  expect(await stays(flow, { tids: [C] })).toBe(`[${C}] ${AFTER}`);
});

describe("a switch whose records are lost does not put later ones out of step", () => {
  const records = (file) => switching(switching(file, A, B, 90_050, 90_250), B, C, 200_000, 201_000);
  const last = `${BEFORE} [${B}] ${AFTER}`;

  test("where MTC packets tell that it is too soon", async () => {
    const packets = (p) =>
      round(
        p
          .psb("run", { tsc: 10, tma: [0, 0] })
          .mtc(20)
          .tnt("TTTTTT"),
        90_000,
      );
    expect(await stays({ packets, records })).toBe(`[${A}] ${BEFORE} ${AFTER} ${last}`);
  });

  test("from the next PSB on", async () => {
    const packets = (p) => round(p.psb("run", { tsc: 10 }).tnt("TTTTTT").psb("run", { tsc: 20_000 }), 90_000);
    expect(await stays({ packets, records })).toBe(`[${A}] ${BEFORE} [${B}] ${AFTER} [${A}] ${last}`);
  });
});

test("a switch that neither a record nor the trace confirms is soon taken to be over", async () => {
  const packets = (p) => p.psb("run", { tsc: 10 }).tnt("T").tsc(200).tnt("T").tsc(500_000).ovf().fup("start").tnt("TT");
  const records = (file) => file.switch("out", thread(A, 150), thread(B));
  expect(await stays({ packets, records })).toBe(`[${A}] run leave [${B}] error 0 start arrive`);
});

describe("where only sched_switch tells of switches", () => {
  const records = (file) => {
    file.fork(thread(B, 1)).fork(thread(C, 1));
    schedSwitch(schedSwitch(file, thread(A, 10_150), B), thread(B, 30_150), C);
  };
  const flow = { ...WITH_SCHED_SWITCH, records };
  const whole = `[${A}] ${BEFORE} [${B}] ${AFTER} ${BEFORE} [${C}] ${AFTER}`;

  test("the thread changes at __switch_to, and not at the sample", async () => {
    const packets = (p) => round(round(p.psb("run", { tsc: 10 }), 10_100), 30_100);
    expect(await stays({ ...flow, packets })).toBe(whole);
  });

  test("a window may start after __switch_to, though no record says that the switch is over", async () => {
    const packets = (p) => round(round(p.psb("run", { tsc: 10 }), 10_100).psb("run", { tsc: 20_000 }), 30_100);
    const later = (p) => packets(p).psb("run", { tsc: 50_000 }).tnt("T").psb("leave", { tsc: 500_000 }).tnt("T");
    expect(await stays({ ...flow, packets: later })).toBe(`${whole} run leave`);
  });

  test("a switch that the trace does not show takes place where tracing starts again", async () => {
    const packets = (p) => p.psb("run", { tsc: 10 }).tnt("T").fup("leave").pgd().tsc(10_300).pge("start").tnt("TT");
    expect(await stays({ ...flow, packets })).toBe(`[${A}] run leave [${B}] 0 start arrive`);
  });
});
