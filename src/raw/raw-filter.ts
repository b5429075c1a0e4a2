// The address filters of a raw trace, in the syntax of `perf record --filter`.

import { resolve } from "node:path";
import { ItraceError } from "../base/errors.js";
import { hexText } from "../base/escape.js";
import { ImageStore } from "../machine/images/image-store.js";
import type { RawMapping } from "./raw-images.js";

const FILTER = /^(filter|start|stop|tracestop)\s+([^\s/@]+)\s*(?:\/\s*([^\s/@]+))?\s*(?:@\s*(.+))?$/s;
const BEFORE_FILTER = /[\s,]+(?=(?:filter|start|stop|tracestop)\s+[^\s/@])/;
const NUMBER = /^(0x[\da-f]+|\d+)$/i;
/** A processor has at most four ranges, and the text must fit in a record. */
const MAX_FILTERS = 64;
const ADDRESS_LIMIT = 1n << 64n;

interface Place {
  readonly address: bigint;
  /** Where the function ends, if a function names the place. */
  readonly end?: bigint;
}

/** The same filters with nothing but addresses and sizes, as a recording states those of the kernel. */
export function resolveFilters(
  text: string,
  mappings: readonly RawMapping[],
  binaries: ReadonlyMap<string, Uint8Array>,
): string {
  const filters = text.trim().split(BEFORE_FILTER);
  if (filters.length > MAX_FILTERS)
    throw new ItraceError("USAGE", `there are more than ${MAX_FILTERS} address filters`);
  const store = new ImageStore({ binaries });
  try {
    return filters.map((filter) => resolveFilter(filter, mappings, store)).join(",");
  } finally {
    store.close();
  }
}

function resolveFilter(filter: string, allMappings: readonly RawMapping[], store: ImageStore): string {
  const refuse = (reason: string): never => {
    throw new ItraceError("USAGE", `bad address filter '${filter}': ${reason}`);
  };
  const [, action, from, to, file] =
    FILTER.exec(filter) ?? refuse("expected filter, start, stop or tracestop, then START[/SIZE][@FILE]");
  const mappings = allMappings.filter(({ path }) => file === undefined || path === resolve(file));
  if (file !== undefined && mappings.length === 0) refuse(`${file} is not among the images`);

  const placeOf = (word: string): Place => {
    if (NUMBER.test(word) && file === undefined) return { address: BigInt(word) };
    const places = NUMBER.test(word) ? placesAt(Number(word), mappings) : placesNamed(word, mappings, store);
    if (places.length > 1) refuse(`${word} is in ${places.length} places, so give its address`);
    return places[0] ?? refuse(`no image has code at '${word}'; hexadecimal numbers start with 0x`);
  };
  const { address, end } = placeOf(from);
  if (address >= ADDRESS_LIMIT) refuse("its address exceeds 64 bits");
  const start = `${action} ${hexText(address)}`;
  if (to === undefined && (action === "start" || action === "stop")) return start;
  const limit = to === undefined ? end : NUMBER.test(to) ? address + BigInt(to) : placeOf(to).end;
  if (limit === undefined || limit <= address) return refuse("it needs a size above 0, as in 0x401000/0x100");
  if (limit > ADDRESS_LIMIT) refuse("its end exceeds 64 bits");
  return `${start}/${hexText(limit - address)}`;
}

function placesAt(offset: number, mappings: readonly RawMapping[]): Place[] {
  return mappings
    .filter((mapping) => offset >= mapping.offset && offset < mapping.offset + mapping.size)
    .map((mapping) => ({ address: mapping.address + BigInt(offset - mapping.offset) }));
}

function placesNamed(name: string, mappings: readonly RawMapping[], store: ImageStore): Place[] {
  const places = mappings.flatMap((mapping) =>
    store
      .open({ path: mapping.path })
      .symbolsNamed(name)
      .flatMap(({ start, end }) =>
        placesAt(start, [mapping]).map(({ address }) => ({ address, end: address + BigInt(end - start) })),
      ),
  );
  return [...new Map(places.map((place) => [place.address, place])).values()];
}
