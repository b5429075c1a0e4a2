import { setFlagsFromString } from "node:v8";
import { afterEach, expect, test, vi } from "vitest";
import { tuneV8 } from "../../src/cli/v8-flags.js";

vi.mock("node:v8", () => ({ setFlagsFromString: vi.fn() }));

afterEach(() => {
  vi.unstubAllGlobals();
  vi.clearAllMocks();
});

const [BUDGET, GROWTH] = ["--interrupt-budget=400000", "--heap-growing-percent=50"];

test.each([
  ["20.19.6", undefined, [BUDGET, GROWTH]],
  ["20.19.6", 2, [BUDGET, GROWTH]],
  ["20.19.6", 1, [GROWTH]],
  ["24.16.0", 2, [GROWTH]],
  ["100.0.0", 2, []],
])("under Node %s, --jobs %s sets the flags %j of V8", (node, jobs, flags) => {
  vi.stubGlobal("process", { ...process, versions: { node } });
  tuneV8(jobs);
  expect(setFlagsFromString.mock.calls.flat()).toEqual(flags);
});
