import fc from "fast-check";
import { expect, test } from "vitest";
import { NumberPacker, NumberUnpacker } from "../../../synth/calls/packed-numbers.js";
import { fuzzRuns } from "../../support/fuzz.js";

test("any numbers come back as they were packed", () => {
  const packer = new NumberPacker();
  const numbers = fc.oneof(fc.integer({ min: -40, max: 40 }), fc.integer(), fc.maxSafeInteger(), fc.double());
  const property = fc.property(fc.array(numbers, { maxLength: 1500, size: "max" }), (values) => {
    for (const value of values) packer.put(value);
    const unpacker = new NumberUnpacker(packer.take());
    // Adding 0 makes -0 the same as 0.
    expect(values.map(() => unpacker.next())).toEqual(values.map((value) => value + 0));
    expect(unpacker.hasMore).toBe(false);
  });
  fc.assert(property, fuzzRuns(30));
});
