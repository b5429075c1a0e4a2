import fc from "fast-check";

/** How many cases a property gets: few as a rule, and FUZZ_RUNS in a long run by hand. */
export const fuzzRuns = (usual: number) => ({ numRuns: Number(process.env.FUZZ_RUNS ?? usual) });

type Range = readonly [start: number, length: number];

/** Copies of a file with bytes overwritten inside the ranges, often by others of its own, and sometimes cut short. */
export function mutationsOf(sound: Uint8Array, ranges: readonly Range[] = [[0, sound.length]]) {
  // fast-check favours the ends of a range, where a file has little more than its magic number.
  const place = fc.noBias(fc.oneof(...ranges.map(([min, length]) => fc.integer({ min, max: min + length - 1 }))));
  const value = fc.oneof(
    fc.constantFrom(0, 1, 0x7f, 0x80, 0xff),
    fc.noBias(fc.nat(255)),
    place.map((at) => sound[at]),
  );
  const edits = fc.array(fc.tuple(place, value, fc.constantFrom(1, 1, 1, 2, 4, 8)), { minLength: 1, maxLength: 12 });
  const end = fc.oneof({ arbitrary: fc.constant(sound.length), weight: 3 }, { arbitrary: place, weight: 1 });
  return fc.tuple(edits, end).map(([changes, length]) => {
    const bytes = Buffer.from(sound);
    for (const [at, byte, count] of changes) bytes.subarray(at, at + count).fill(byte);
    return bytes.subarray(0, length);
  });
}
