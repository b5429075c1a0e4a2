import { expect, test } from "vitest";
import { withIdentifier } from "../../src/output/perf-data/identifiers.js";
import { deriveAttr, SampleType } from "../../src/perf-data/attr.js";

test("a mask with its top bit set can have bits added", () => {
  const attr = deriveAttr(undefined, { name: "a", ids: [], sampleType: 2 ** 31 });
  expect(withIdentifier(attr, 1n).sampleType).toBe(2 ** 31 + SampleType.Identifier);
});
