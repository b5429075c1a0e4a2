import fc from "fast-check";
import { expect, test } from "vitest";
import { appended, logOf, rangeAt } from "../../src/machine/range-log.js";
import { fuzzRuns } from "../support/fuzz.js";

test("every state gives what is left of the latest range at an address", () => {
  const slice = (old, start, end) => ({ ...old, start, end });
  const ranges = fc.array(fc.tuple(fc.nat(50), fc.integer({ min: 1, max: 12 })), { maxLength: 80, size: "max" });
  const property = fc.property(ranges, (list) => {
    const owners = new Array(64).fill(-1);
    let log = logOf(undefined);
    for (const [id, [start, size]] of list.entries()) {
      log = appended(log, { id, start: BigInt(start), end: BigInt(start + size) }, slice);
      owners.fill(id, start, start + size);
      const expected = owners.map((owner, at) => {
        const before = owners.findLastIndex((other, place) => place < at && other !== owner);
        const after = owners.findIndex((other, place) => place > at && other !== owner);
        return owner < 0 ? "" : `${owner} ${before + 1} ${after}`;
      });
      const found = owners.map((_, at) => Object.values(rangeAt(log, BigInt(at), slice) ?? {}).join(" "));
      expect(found.join()).toBe(expected.join());
    }
  });
  fc.assert(property, fuzzRuns(20));
});
