import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble } from "../../../src/testing/encode/assembler.js";
import { callStack } from "../../../src/testing/model/interpreter.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { all, eventsOf, SAMPLE_RECORDING, textOf, using } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { recordScenario, scenarios } from "../../support/scenarios.js";

const { numRuns } = fuzzRuns(12);
const FUNCTION = "ftrace:function";
const LATENCY = "synthetic:call_latency";
const BOTH = [{ event: FUNCTION }, { event: LATENCY }];
const windowSizes = fc.constantFrom(undefined, 16, 300);

const depthEvent = {
  name: "depth",
  fields: "u8 low; s16 minus; char name[5]; unsigned long site; unsigned long stack[]",
  values: ({ depth, function: { name }, stack }) =>
    depth > 0 ? { low: 256 + depth, minus: -depth, name, site: stack[0], stack } : undefined,
};

const made = (event, filter) => eventsOf(SAMPLE_RECORDING, { events: [{ event, filter }] });
const countOf = async (event, filter) => (await made(event, filter)).length;
/** An id depends on the place of its request. */
const plain = ({ id, ...event }) => event;

async function received(recorded, requests, options = {}) {
  const lists = requests.map(() => []);
  const subscribers = requests.map((request, index) => ({ ...request, onEvent: (it) => lists[index].push(plain(it)) }));
  await using(recorded, (recording) => recording.subscribe(subscribers, options));
  return lists;
}

describe("on random programs", () => {
  const hard = { hardStacks: true, instructions: 400 };

  test("each call of the model gives a function event, and each return a latency with the model's stack", async () => {
    const timed = scenarios({ instructions: 400, encoding: { tsc: true } });
    const property = fc.asyncProperty(timed, windowSizes, async (scenario, windowBytes) => {
      const recording = recordScenario(scenario);
      const events = await eventsOf(recording, { events: BOTH, windowBytes });
      for (const { tid, steps } of recording.threads) {
        const wanted = steps.flatMap((step, index) => {
          const [before, after] = [step.stack, steps[index + 1]?.stack];
          if (after && after.caller === before) return [[step.next, after.returnAddress]];
          if (step.kind !== "return" || !before) return [];
          return [[before.entry, ...callStack(step).map((frame) => frame.returnAddress)].slice(0, 127)];
        });
        const own = events.filter((event) => event.tid === tid).map(({ fields }) => fields);
        expect(own.slice(1).map(({ ip, parent_ip, stack }) => stack ?? [ip, parent_ip])).toEqual(wanted);
      }
    });
    await fc.assert(property, { numRuns });
  });

  test("the latencies are those of the calls that were seen whole, also with gaps and hard stacks", async () => {
    const property = fc.asyncProperty(
      scenarios({ ...hard, gaps: true }),
      windowSizes,
      async (scenario, windowBytes) => {
        const recording = recordScenario(scenario);
        const calls = await using(recording, (opened) => all(opened.calls({ jobs: 1 })));
        const whole = calls.filter(({ inferred, ending }) => !inferred && ending !== "gap" && ending !== "open");
        const events = await eventsOf(recording, { events: [{ event: LATENCY }], windowBytes });
        expect(events.map(({ tid, fields }) => `${tid} ${fields.name} ${fields.lat} ${fields.self}`)).toEqual(
          whole.map((call) => `${call.thread.tid} ${call.function.name} ${call.duration} ${call.self}`),
        );
      },
    );
    await fc.assert(property, { numRuns });
  });

  test("events and other samples come in time order, and neither changes the other", async () => {
    const timed = scenarios({ ...hard, gaps: true, encoding: { tsc: true } });
    const property = fc.asyncProperty(timed, fc.constantFrom("cre", "b", "i7ie"), async (scenario, itrace) => {
      const recording = recordScenario(scenario);
      const mixed = await eventsOf(recording, { itrace, events: BOTH, windowBytes: 300 });
      const times = mixed.filter(({ error }) => !error).map(({ time }) => time);
      expect(times).toEqual(times.toSorted((a, b) => Number(a - b)));
      const samples = await eventsOf(recording, { itrace });
      const events = await eventsOf(recording, { events: BOTH });
      expect(mixed.filter(({ fields }) => !fields).map(plain)).toEqual(samples.map(plain));
      expect(mixed.filter(({ fields }) => fields).map(plain)).toEqual(events.map(plain));
    });
    await fc.assert(property, { numRuns });
  });

  test("adding or removing one subscriber never changes what another receives", async () => {
    const requests = fc.constantFrom(
      ...[undefined, "ip == f1", "ip != main && cpu == 0", "parent_ip == main"].map((filter) => ({
        event: FUNCTION,
        filter,
      })),
      ...[undefined, "lat > 20", 'name ~ "f[12]"'].map((filter) => ({ event: LATENCY, filter })),
      ...[undefined, "low & 1", "site == f1"].map((filter) => ({ event: depthEvent, filter })),
    );
    const lists = fc.array(requests, { minLength: 2, maxLength: 5 });
    const property = fc.asyncProperty(
      scenarios({ ...hard, gaps: true }),
      lists,
      fc.nat(),
      async (scenario, list, n) => {
        const recording = recordScenario(scenario);
        const removed = n % list.length;
        const withAll = await received(recording, list);
        expect(await received(recording, list.toSpliced(removed, 1))).toEqual(withAll.toSpliced(removed, 1));
      },
    );
    await fc.assert(property, { numRuns });
  });
});

test.each([
  [FUNCTION, "ip == hash", 136],
  [FUNCTION, "ip == hash && parent_ip == lookup", 8],
  [FUNCTION, 'ip == "lookup,rebuild_*"', 10],
  [FUNCTION, 'ip == lookup && comm == "demo" && common_pid > 0', 8],
  [FUNCTION, 'comm == "other"', 0],
  [LATENCY, 'name == "handle_request" && lat > 0', 24],
  [depthEvent, 'name == "hand" && low == 2 && minus == -2', 24],
  [depthEvent, "site == rebuild_cache", 2],
])("on the sample, %o with %s fires %i times", async (event, filter, count) => {
  expect(await countOf(event, filter)).toBe(count);
});

test("an address is also compared as a number, and the filter on symbols applies too", async () => {
  const [{ ip }] = await made(FUNCTION, "ip == lookup");
  expect(await countOf(FUNCTION, `ip == 0x${ip.toString(16)}`)).toBe(8);
  expect(await eventsOf(SAMPLE_RECORDING, { events: BOTH, symbols: ["lookup"] })).toHaveLength(16);
});

test("a function answers to a name that it is not shown by", async () => {
  const code = assemble("main: call cfree; syscall; cfree: ret");
  code.functions.push({ ...code.functions.at(-1), name: "free" });
  const recording = recordFlow({ code, packets: (p) => p.psb("main").tnt("T").pgd() });
  const text = await textOf(recording, { events: [{ event: FUNCTION, filter: "ip == free" }] });
  expect(text).toMatch(/^.* ftrace:function: {2}cfree <-- main\n$/);
});

test("a function event comes right after the sample of its call, and has an id of its own", async () => {
  const requests = [1, 2].map(() => ({ event: FUNCTION, filter: "ip == main" }));
  const events = await eventsOf(SAMPLE_RECORDING, { itrace: "cr", events: requests });
  const at = events.findIndex(({ event }) => event === FUNCTION);
  const [call, first, second] = events.slice(at - 1);
  expect(first).toMatchObject({ ip: call.addr, time: call.time, cpu: call.cpu });
  expect(second).toMatchObject({ ...first, id: first.id + 1n });
});

test("more events than a batch holds lose none", async () => {
  const lists = await received(SAMPLE_RECORDING, Array(40).fill({ event: FUNCTION, filter: "ip == hash" }));
  expect(lists.map(({ length }) => length)).toEqual(Array(40).fill(136));
});

test("the number of jobs changes nothing", async () => {
  const options = { itrace: "cr", events: [...BOTH, { event: depthEvent }] };
  const text = await textOf(SAMPLE_RECORDING, options);
  expect(text).toContain("synthetic:depth: low=1, minus=-1, name=main");
  expect(await textOf(SAMPLE_RECORDING, { ...options, jobs: 2, windowBytes: 256 })).toBe(text);
});

test("a user's function runs once for a call, however many subscribe", async () => {
  let count = 0;
  const event = { name: "counted", fields: "u32 count", values: () => ({ count: ++count }) };
  const [every, odd] = await received(SAMPLE_RECORDING, [{ event }, { event, filter: "count & 1" }]);
  expect(every).toHaveLength(count);
  expect(odd).toEqual(every.filter((_, index) => index % 2 === 0));
});

test("the run waits for a subscriber's promise, and ends with its failure", async () => {
  let count = 0;
  const onEvent = () => (++count === 3 ? Promise.reject(new Error("enough")) : Promise.resolve());
  const run = using(SAMPLE_RECORDING, (recording) => recording.subscribe([{ event: FUNCTION, onEvent }]));
  await expect(run).rejects.toThrow("enough");
  expect(count).toBe(3);
});

test.each([
  [[{ ...depthEvent, fields: "float x" }], "unknown type"],
  [[{ ...depthEvent, values: () => ({}) }], "the field low of synthetic:depth needs an integer"],
  [[{ name: "x" }], "it needs a name, fields"],
  [[{ ...depthEvent, name: "call_latency" }, LATENCY], "two different events are named synthetic:call_latency"],
])("a bad definition is wrong usage: %#", async (definitions, message) => {
  const run = eventsOf(SAMPLE_RECORDING, { events: definitions.map((event) => ({ event })) });
  await expect(run).rejects.toMatchObject({ code: "USAGE", message: expect.stringContaining(message) });
});
