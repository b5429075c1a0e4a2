import fc from "fast-check";
import { expect, test } from "vitest";
import { StackSums } from "../../../synth/calls/stack-sums.js";
import { NO_STACK, StackTree } from "../../../synth/calls/stack-tree.js";
import { fuzzRuns } from "../../support/fuzz.js";

const FUNCTIONS = Array.from({ length: 64 }, (_, id) => id);

/** In one window, a stack has some calls, may then have a caller inferred beneath it, and may end. */
const turn = fc.record({
  stack: fc.nat(3),
  firstPath: fc.nat(5000),
  // The last is enough for a tree of its own.
  pathCount: fc.constantFrom(0, 3, 40, 2100),
  caller: fc.option(fc.nat(3), { freq: 2 }),
  endsAs: fc.constantFrom(null, null, null, "one", "other"),
});
const windows = fc.array(fc.uniqueArray(turn, { selector: ({ stack }) => stack }), { maxLength: 7, size: "max" });

/** Outermost first. */
const pathOf = (number) => [...number.toString(16)].map((digit) => Number.parseInt(digit, 16));

/** Gives the sums, and what they should be, by stack as text. */
function sumUp(windows) {
  const sums = new StackSums(2);
  const expected = new Map();
  const live = new Map();
  const last = [0, 1, 2, 3].map((stack) => ({ stack, pathCount: 0, caller: null, endsAs: "one" }));
  for (const [window, turns] of [...windows, last].entries()) {
    const [tree, inferred, retired] = [new StackTree(2), new Map(), new Map()];
    for (const { stack, firstPath, pathCount, caller, endsAs } of turns) {
      const calls = live.get(stack) ?? [];
      live.set(stack, calls);
      const root = tree.root(stack);
      for (let number = firstPath; number < firstPath + pathCount; number++) {
        const node = pathOf(number).reduce((parent, id) => tree.numberOf(parent, id), root);
        tree.addRow(node, Float64Array.of(1, number + window), 0);
        calls.push({ path: pathOf(number), amount: number + window });
      }
      if (caller !== null) {
        tree.inferCaller(root, caller);
        inferred.set(stack, [caller]);
        for (const { path } of calls) path.unshift(caller);
      }
      if (!endsAs) continue;
      retired.set(stack, endsAs);
      for (const { path, amount } of calls.splice(0)) {
        const key = [endsAs, ...path].join();
        const [count, total] = expected.get(key) ?? [0, 0];
        expected.set(key, [count + 1, total + amount]);
      }
    }
    sums.add({ nodes: tree.save(), inferred, retired }, FUNCTIONS);
  }
  return { found: textsOf(sums), expected };
}

/** It relies on parents coming before their children, as the writers do. */
function textsOf({ tree: { count, first, second, amounts }, threadNames }) {
  const [texts, found] = [[], []];
  for (let id = 0; id < count; id++) {
    texts[id] = first[id] === NO_STACK ? threadNames[second[id]] : `${texts[first[id]]},${second[id]}`;
    if (amounts[2 * id] > 0) found.push([texts[id], [amounts[2 * id], amounts[2 * id + 1]]]);
  }
  return found;
}

const linesOf = (entries) =>
  Array.from(entries, (entry) => entry.join(" "))
    .sort()
    .join("\n");

test("small and large stacks are summed under their thread's name and the callers that are inferred later", () => {
  const property = fc.property(windows, (windows) => {
    const { found, expected } = sumUp(windows);
    expect(linesOf(found)).toBe(linesOf(expected));
  });
  fc.assert(property, fuzzRuns(100));
});
