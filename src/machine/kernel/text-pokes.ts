import { cached } from "../../../decoder/memory/cached.js";
import type { TextPoke } from "../../perf-data/sideband.js";
import { History } from "../history.js";
import { Mapping } from "../mapping.js";
import { countStartingBy, intersection, type Range, type Slicer } from "../range-tree.js";

/** A run of addresses where instructions change. Its history counts pokes, not time. */
interface Zone extends Range {
  end: bigint;
  readonly pokes: (TextPoke & { readonly number: number })[];
  versions?: History<Patch>;
}

/** A value for each byte of a zone. */
type Patch = Int16Array;

const UNCHANGED = -1;
/** For a zone with too many versions to keep. No code is read there. */
const UNKNOWN: Patch = new Int16Array();
/** An instruction that starts this far before a poke may reach into it. */
const REACH = 14n;
const MAX_PATCH_BYTES = 1 << 26;

/**
 * The kernel's changes to its own code. A mapping never changes, so each version of each changed place is a small
 * mapping of its own, and the mappings around it end where it starts.
 */
export class TextPokes {
  private readonly zones: Zone[] = [];
  private readonly patched = new Map<Patch, Map<Mapping, Mapping>>();

  /** `pokes` are in the order in which they happened. */
  constructor(
    pokes: readonly TextPoke[],
    private readonly slice: Slicer<Mapping>,
  ) {
    const numbered = pokes.map((poke, index) => ({ ...poke, number: index + 1 }));
    for (const poke of numbered.sort((a, b) => Number(a.address - b.address))) {
      const start = poke.address - REACH;
      const end = poke.address + BigInt(Math.max(poke.oldBytes.length, poke.newBytes.length));
      const last = this.zones.at(-1);
      if (last && start < last.end) {
        last.pokes.push(poke);
        if (end > last.end) last.end = end;
      } else this.zones.push({ start, end, pokes: [poke] });
    }
  }

  /** The part of `mapping` around `address`, as it was after the first `count` pokes. */
  apply(mapping: Mapping, address: bigint, count: number): Mapping {
    if (this.zones.length === 0) return mapping;
    const index = countStartingBy(this.zones, address);
    const zone: Zone | undefined = this.zones[index - 1];
    const within = (start = mapping.start, end = mapping.end): Mapping => {
      const common = intersection(mapping, { start, end });
      return this.slice(mapping, common.start, common.end);
    };
    if (!zone || address >= zone.end) return within(zone?.end, this.zones[index]?.start);
    zone.versions ??= versionsOf(zone);
    const patch = zone.versions.at(count) ?? UNKNOWN;
    const part = within(zone.start, zone.end);
    const known = cached(this.patched, patch, () => new Map());
    return cached(known, part, () => new PatchedMapping(part, patch.subarray(Number(part.start - zone.start))));
  }
}

/**
 * A copy of the kernel may be from any time, so even the first version comes from the records: from their old bytes.
 */
function versionsOf({ start, end, pokes }: Zone): History<Patch> {
  const versions = new History<Patch>();
  if (Number(end - start) * pokes.length > MAX_PATCH_BYTES) return versions;
  let patch = new Int16Array(Number(end - start)).fill(UNCHANGED);
  pokes.sort((a, b) => a.number - b.number);
  for (const { address, oldBytes, newBytes } of pokes.toReversed()) {
    replace(patch, Number(address - start), newBytes, oldBytes);
  }
  versions.set(0, patch);
  for (const { address, oldBytes, newBytes, number } of pokes) {
    patch = patch.slice();
    replace(patch, Number(address - start), oldBytes, newBytes);
    versions.set(number, patch);
  }
  return versions;
}

function replace(patch: Patch, at: number, before: Uint8Array, after: Uint8Array): void {
  patch.fill(UNCHANGED, at, at + before.length).set(after, at);
}

class PatchedMapping extends Mapping {
  constructor(
    { file, start, end, imageOffset }: Mapping,
    private readonly patch: Patch,
  ) {
    super(file, start, end, imageOffset);
  }

  /** A poke is also how code comes that no file holds, such as a trampoline. An empty patch stands for unknown code. */
  override read(into: Uint8Array, offset: number): number {
    if (this.patch.length === 0) return 0;
    let count = super.read(into, offset);
    this.patch.subarray(offset, offset + into.length).forEach((byte, index) => {
      if (byte === UNCHANGED) return;
      into[index] = byte;
      if (index === count) count++;
    });
    return count;
  }
}
