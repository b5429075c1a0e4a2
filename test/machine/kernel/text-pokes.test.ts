import { expect, test } from "vitest";
import { emptyImage } from "../../../src/machine/images/image.js";
import { TextPokes } from "../../../src/machine/kernel/text-pokes.js";
import { Mapping } from "../../../src/machine/mapping.js";

test("a place with too many versions has no code, and is one mapping however often it is met", () => {
  const bytes = new Uint8Array(60_000);
  const pokes = Array(2000).fill({ address: 0x1000n, oldBytes: bytes, newBytes: bytes });
  const mapping = new Mapping({ name: "kernel", isKernel: true, image: emptyImage() }, 0x1000n, 0x2000n, 0);
  const patched = new TextPokes(pokes, (whole) => whole);
  const first = patched.apply(mapping, 0x1000n, 1);
  expect(first.read(new Uint8Array(4), 0)).toBe(0);
  expect(patched.apply(mapping, 0x1004n, 2)).toBe(first);
});
