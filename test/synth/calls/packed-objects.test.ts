import fc from "fast-check";
import { expect, test } from "vitest";
import { ObjectPacker, unpackObject } from "../../../synth/calls/packed-objects.js";
import { fuzzRuns } from "../../support/fuzz.js";

const number = fc.oneof(
  fc.integer(),
  fc.double().filter((value) => !Object.is(value, -0)),
);
const { object } = fc.letrec((tie) => ({
  object: fc.dictionary(fc.constantFrom("a", "b", "c", "d"), tie("value"), { noNullPrototype: true }),
  value: fc.oneof(
    { maxDepth: 3 },
    number,
    fc.constantFrom(true, false, undefined, null),
    fc.string(),
    fc.array(number),
    fc.int32Array({ maxLength: 300, size: "max" }),
    tie("object"),
  ),
}));

test("packed objects come back the same, also in another thread", () => {
  const packer = new ObjectPacker();
  const property = fc.property(fc.array(object, { maxLength: 3 }), (objects) => {
    const sent = structuredClone(objects.map((it) => packer.pack(it)));
    expect(sent.map(unpackObject)).toStrictEqual(objects);
  });
  fc.assert(property, fuzzRuns(200));
});
