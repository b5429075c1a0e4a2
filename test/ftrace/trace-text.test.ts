import fc from "fast-check";
import { expect, it } from "vitest";
import { ItraceError } from "../../src/base/errors.js";
import { TraceTextParser } from "../../src/ftrace/text/trace-text.js";
import { fuzzRuns, mutationsOf } from "../support/fuzz.js";

function describeEvent({ kind, thread, cpu, time, name, duration, entered, lost, caller }) {
  const details = [name, caller, duration, lost, entered === false ? "unentered" : undefined];
  return [`${thread.tid}@${cpu}`, time, kind, ...details.filter((detail) => detail !== undefined)].join(" ");
}

async function parse(input, parser = new TraceTextParser()) {
  const events = [];
  for await (const batch of parser.read(typeof input === "string" ? [Buffer.from(input)] : input))
    events.push(...batch);
  return events.map(describeEvent);
}

const FULL = `# tracer: function_graph
    5.000001 |   1)  a-b|c 1-20  |  d.h1. |               |  rpc [9pnet]() {
    5.000002 |   1)  a-b|c 1-20  |  ..... |               |    /* two
lines */
    5.000002 |   1)  a-b|c 1-20  |  ..... |   ==========> |
    5.000003 |   1)  a-b|c 1-20  |  ..... |   0.250 us    |    lock.isra.0(); /* = 0x0 */
    7.000009 |   0)  a-b|c 1-20  |  ..... | $ 2000008 us  |  } /* rpc [9pnet] = -2 */
 (Overruns: 0)
`;
const FULL_EVENTS = [
  "20@1 5000001000 enter rpc",
  "20@1 5000003000 enter lock.isra.0",
  "20@1 5000003250 exit lock.isra.0 250",
  "20@0 7000009000 exit rpc 2000008000",
];

it("reads every column, and passes over remarks", async () => {
  const parser = new TraceTextParser();
  expect(await parse(FULL, parser)).toEqual(FULL_EVENTS);
  expect(parser.skipped.count).toBe(0);
});

it.each([
  ["CRLF", Buffer.from(FULL.replaceAll("\n", "\r\n"))],
  ["a BOM and blank lines", Buffer.from(`\ufeff${FULL.replaceAll("\n", "\n \n")}`)],
  ["UTF-16", Buffer.from(`\ufeff${FULL}`, "utf16le")],
  ["no final newline", Buffer.from(FULL.slice(0, FULL.indexOf("\n (Over")))],
])("reads the same with %s, a byte at a time", async (_, bytes) => {
  expect(await parse(Array.from(bytes, (byte) => Uint8Array.of(byte)))).toEqual(FULL_EVENTS);
});

it("derives times from durations, and threads from task switches", async () => {
  const text = ` 0)               |  read() {
 0)   1.500 us    |    lock();
 ------------------------------------------
 0)    cat-7     =>    <idle>-0
 ------------------------------------------
 0) + 10.000 us   |  tick();
 1)    <idle>-0    =>    cat-7
 1) # 1200.25 us |  }`;
  expect(await parse(text)).toEqual([
    "7@0 0 enter read",
    "7@0 0 enter lock",
    "7@0 1500 exit lock 1500",
    "0@0 0 enter tick",
    "0@0 10000 exit tick 10000",
    "7@1 1200250 exit read 1200250",
  ]);
});

it("follows an unnamed task to another CPU", async () => {
  const text = " 0)               |  schedule() {\n 1)   2.000 us    |  } /* schedule */";
  expect(await parse(text)).toEqual(["-1@0 0 enter schedule", "-1@1 2000 exit schedule 2000"]);
});

it("tells a duration mark from a comment", async () => {
  expect(await parse("# 1500.000 us |  slow();")).toEqual(["-1@-1 0 enter slow", "-1@-1 1500000 exit slow 1500000"]);
});

it("ends open calls at lost events, except on other CPUs", async () => {
  const text = ` 0)  a-1  |               |  sleeps() {
 0)  b-2  |               |  runs() {
 1)  c-3  |               |  elsewhere() {
CPU:0 [LOST 12 EVENTS]
 0)  b-2  |   1.000 us    |  } /* runs */
 1)  c-3  |   2.000 us    |  }`;
  expect((await parse(text)).slice(3)).toEqual([
    "2@0 0 gap 12",
    "1@0 0 gap",
    "2@0 1000 exit runs 1000 unentered",
    "3@1 2000 exit elsewhere 2000",
  ]);
});

it("nests an interrupt that is printed at the depth of the call it interrupts", async () => {
  const text = " 0)           |  schedule() {\n 0) 1.000 us  |  tick();\n 0) 3.000 us  |  }";
  expect((await parse(text)).slice(2)).toEqual(["-1@0 1000 exit tick 1000", "-1@0 3000 exit schedule 3000"]);
});

it("corrects an entry that bears the task and time of another CPU's event", async () => {
  const text = ` 0.000001 | 1)  b-2  |           |  tick() {
 0)  a-1  =>  b-2
 0.000003 | 0)  b-2  |           |  softirq() {
 0.000003 | 1)  b-2  | 2.000 us  |  }
 0)  b-2  =>  a-1
 0.000005 | 0)  a-1  | 3.000 us  |  }`;
  expect((await parse(text)).slice(1)).toEqual([
    "1@0 0 enter softirq",
    "2@1 3000 exit tick 2000",
    "1@0 3000 exit softirq 3000",
  ]);
});

it("corrects an entry that bears the task that runs after it", async () => {
  const text = ` 0)  a-1  =>  b-2
 0)           |  schedule() {
 0) 1.000 us  |  tick();
 0)  b-2  =>  a-1
 0)           |    last() {`;
  const events = ["1@0 0 enter schedule", "2@0 0 enter tick", "2@0 1000 exit tick 1000", "1@0 0 enter last"];
  expect(await parse(text)).toEqual(events);
});

it("reports a gap where a damaged line hides an exit", async () => {
  const parser = new TraceTextParser();
  const events = await parse(" 0)      |    a() {\n 0) ???\n 0)      |  b() {", parser);
  expect([events[1], parser.skipped]).toEqual(["-1@0 0 gap", { count: 1, firstLine: 2 }]);
});

it.each([
  "     my cat-145     [002] d.h..    10.000002: rpc <-walk",
  "     my cat-145     [002]     10.000002: rpc <-walk",
  "        cat-145     (-------) [002] .....    10.000002: rpc+0x0/0x410 [9pnet] <-walk+0x85/0x230 [9pnet]",
  "     cat-145       2d.h.. 10000002us!: rpc <-walk",
])("reads the function tracer's %j", async (line) => {
  const other = "   cat-145  [002] ..... 11.000000: sched_waking: comm=a pid=1";
  expect(await parse(`${line}\n${other}`)).toEqual(["145@2 10000002000 enter rpc walk", "145@2 10000002000 exit rpc"]);
});

it("refuses other text and endless lines, but not an empty trace", async () => {
  await expect(parse("# notes\nhello")).rejects.toThrow("see line 2");
  await expect(parse(" ".repeat(70_000))).rejects.toThrow("longer than 65536");
  expect(await parse("# tracer: function_graph\n")).toEqual([]);
});

it("keeps calls nested and time in order, whatever the damage", async () => {
  const property = fc.asyncProperty(
    mutationsOf(Buffer.from(`${FULL}CPU:1 [LOST 2 EVENTS]\n${FULL}`)),
    async (bytes) => {
      const threads = new Map();
      try {
        for await (const batch of new TraceTextParser().read([bytes])) {
          for (const { kind, thread, name, time, entered } of batch) {
            const { open, clock } = threads.get(thread) ?? { open: [], clock: 0n };
            expect(time).toBeGreaterThanOrEqual(clock);
            if (kind === "enter") open.push(name);
            if (entered) expect(open.pop()).toBe(name);
            threads.set(thread, { open: kind === "gap" ? [] : open, clock: time });
          }
        }
      } catch (error) {
        if (!(error instanceof ItraceError)) throw error;
      }
    },
  );
  await fc.assert(property, fuzzRuns(300));
});
