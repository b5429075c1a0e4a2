import { expect, test } from "vitest";
import { gainFrom, serialShare } from "./measure.js";

test.each([
  [2, 2, 0, 16],
  [1, 2, 1, 1],
  [1.6, 2, 0.25, 3.37],
  [2.5, 4, 0.2, 4],
  [0.9, 2, 1, 1],
])("a gain of %d from %d cores is a serial share of %d, and %d from 16", (gain, cores, share, fromMany) => {
  expect(serialShare(gain, cores)).toBeCloseTo(share);
  expect(gainFrom(16, serialShare(gain, cores))).toBeCloseTo(fromMany);
});
