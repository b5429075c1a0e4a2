import fc from "fast-check";

export const fuzzRuns = { numRuns: Number(process.env.FUZZ_RUNS ?? 300) };

/** Copies of `original` with bytes overwritten, often by others of its own, and sometimes cut short. */
export function mutationsOf(original) {
  const place = fc.noBias(fc.nat(original.length - 1));
  const byte = fc.oneof(
    fc.nat(255),
    place.map((index) => original[index]),
  );
  const edits = fc.array(fc.tuple(place, byte), { minLength: 1, maxLength: 6 });
  return fc.tuple(edits, fc.option(place, { freq: 2 })).map(([changes, length]) => {
    const bytes = Buffer.from(original);
    for (const [index, value] of changes) bytes[index] = value;
    return bytes.subarray(0, length ?? bytes.length);
  });
}
