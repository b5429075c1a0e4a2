import fc from "fast-check";
import { expect, test } from "vitest";
import { ItraceError } from "../../src/index.js";
import { fuzzRuns } from "../support/fuzz.js";
import { captured, eventsOf, textOf, using } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";

const recording = recordFlow({
  code: "main: call f; jz main; syscall   f: ret",
  cpus: 1,
  records: (file, { packets }) => {
    const trace = packets().psb("main", { tsc: 1000 });
    for (let lap = 1; lap <= 20; lap++) trace.tsc(1000 + lap * 400_000).tnt("TT");
    file.trace(trace.ovf().fup("main+5").tip("f").bytes, { time: 9_000_000, truncated: true });
  },
});

test.each([
  ["cre", "e, r c"],
  ["i1ms", "i1000us"],
  ["i1ms", "i1000000ns"],
  ["i1ms", "i1000000t"],
  ["i1ms", "i1000000"],
  ["i", "i100us"],
  ["i3ig", "g16i3i"],
  ["i3il", "i 3i,l64"],
])("%s means the same as %s", async (first, second) => {
  const text = await textOf(recording, { itrace: first });
  expect(text).not.toBe("");
  expect(await textOf(recording, { itrace: second })).toBe(text);
});

test.each([
  ["e", [7, 6, 8]],
  ["e-o", [6, 8]],
  ["e-l", [7, 6]],
  ["e-o-l", [6]],
  ["c", []],
])("%s reports the errors %j", async (itrace, codes) => {
  expect((await eventsOf(recording, { itrace })).flatMap(({ error }) => error?.code ?? [])).toEqual(codes);
});

test.each([
  ["crk", "'k'"],
  ["i10k", "unit"],
  ["i10m", "unit"],
  [`i${"9".repeat(30)}ms`, "too large"],
  ["ig0", "'g'"],
  ["il1025", "'l'"],
  ["e-z", "'-z'"],
  ["bs", "'s'"],
])("%s is refused with a message about %s", async (itrace, words) => {
  await expect(eventsOf(recording, { itrace })).rejects.toMatchObject({
    code: "USAGE",
    message: expect.stringContaining(words),
  });
});

test("any string either runs or is a usage error", async () => {
  const pieces = fc.constantFrom(..."bcreiglsxwpyIAZGLqto+-, 019é\0", "ms", "us", "ns", "1024", "4294967296");
  const strings = fc.array(pieces, { maxLength: 6 }).map((parts) => parts.join(""));
  const property = fc.asyncProperty(strings, fc.constantFrom("print", "inject"), (itrace, method) =>
    using(recording, (opened) => captured((stream) => opened[method](stream, { itrace }))).then(
      () => true,
      (error) => error instanceof ItraceError && error.code === "USAGE",
    ),
  );
  await fc.assert(property, fuzzRuns(200));
});
