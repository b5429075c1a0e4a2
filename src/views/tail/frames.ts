import { posix } from "node:path";
import { hexText } from "../../base/escape.js";
import { shortName } from "../../base/short-name.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import { type SourceFiles, srclineOf } from "../../machine/dwarf/source-files.js";
import type { Image, ImageFunction } from "../../machine/images/image.js";
import type { Mapping } from "../../machine/mapping.js";

export const UNKNOWN = "[unknown]";

/** A function, inlined or not, and the place that it has reached. */
export interface TailFrame {
  readonly sym: string;
  /** As in `orders.cpp:87`. Null without debug information. */
  readonly srcline: string | null;
  /** The text of that line, if its file is at hand. */
  readonly source: string | null;
  /** Whether its code is part of the next frame's. */
  readonly inlined: boolean;
  /** As in `0x401000`. For a caller it is the return address. Null for a caller whose call was not seen. */
  readonly address: string | null;
  /** Of the address, from the start of the real function or, where none is known, of the file. */
  readonly offset: number | null;
  readonly dso: string | null;
  /** For a caller: its call is a guess, or was open while trace was missing. */
  readonly unconfirmed?: true;
}

/**
 * The frames at an address, innermost first. With `isReturn` they are those of the call before it, which may be on
 * another line or, if it never returns, in another function.
 */
export function framesAt(
  mapping: Mapping | undefined,
  address: bigint,
  sources: SourceFiles,
  isReturn = false,
): TailFrame[] {
  const unknown = { ...bareFrame(UNKNOWN), address: hexText(address) };
  if (!mapping) return [unknown];
  const { image, name: dso } = mapping.file;
  const offset = mapping.imageOffset + Number(address - mapping.start);
  const inside = isReturn ? offset - 1 : offset;
  const { name, start = 0 } = image.symbolAt(inside) ?? namedFunctionAt(image, inside) ?? {};
  const real = { ...unknown, sym: name ?? unknown.sym, offset: offset - start, dso };
  const frames = debugInfoOf(image)?.placeAt(inside).frames ?? [];
  if (frames.length === 0) return [real];
  return frames.map((frame, index) => {
    const inlined = index < frames.length - 1;
    const source = image.binary && sources.linesOf(image.binary, frame.file)?.[frame.line - 1];
    const sym = (inlined ? undefined : name) ?? frame.function?.name ?? real.sym;
    return { ...real, sym, inlined, srcline: srclineOf(frame), source: source?.trim() ?? null };
  });
}

/** Some functions have a name and no symbol, as the variants of an IFUNC in a stripped library do. */
function namedFunctionAt(image: Image, offset: number): ImageFunction | undefined {
  const found = image.functionAt(offset);
  return found?.name === undefined ? undefined : found;
}

export function bareFrame(sym: string, dso: string | null = null): TailFrame {
  return { sym, srcline: null, source: null, inlined: false, address: null, offset: null, dso };
}

/** Such as `parse`, or without a line `parse+0x1c`. */
export function functionText({ sym, srcline, offset, dso, address }: TailFrame): string {
  if (sym === UNKNOWN && offset === null) return address ?? sym;
  const name = sym === UNKNOWN && dso !== null ? posix.basename(dso) : shortName(sym);
  return srcline === null && offset !== null ? `${name}+${hexText(offset)}` : name;
}
