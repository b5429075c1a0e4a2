import { setFlagsFromString } from "node:v8";
import { afterEach, expect, test, vi } from "vitest";
import { tuneV8 } from "../../src/cli/v8-flags.js";

vi.mock("node:v8", () => ({ setFlagsFromString: vi.fn() }));

afterEach(() => {
  vi.unstubAllGlobals();
  vi.clearAllMocks();
});

test.each([
  ["20.19.6", undefined, 1],
  ["20.19.6", 2, 1],
  ["20.19.6", 1, 0],
  ["24.16.0", 2, 0],
])("under Node %s, --jobs %s sets %i flags of V8", (node, jobs, count) => {
  vi.stubGlobal("process", { ...process, versions: { node } });
  tuneV8(jobs);
  expect(setFlagsFromString).toHaveBeenCalledTimes(count);
  if (count) expect(setFlagsFromString).toHaveBeenCalledWith("--interrupt-budget=400000");
});
