// Lines and inlined frames in the words of perf, which text, JSON and the library share.

import type { Mapping } from "../mapping.js";
import type { LineRow, SourceFrame } from "./debug-info.js";
import { debugInfoOf } from "./open.js";
import { srclineOf } from "./source-files.js";

/** A function, and the line that it has reached. */
export interface InlinedFrame {
  readonly sym: string;
  /** As in `orders.cpp:87`. */
  readonly srcline: string;
}

/** `offset` counts from the start of the mapping. */
export function lineIn(mapping: Mapping | undefined, offset: number): LineRow | undefined {
  return mapping && debugInfoOf(mapping.file.image)?.lineAt(mapping.imageOffset + offset);
}

/** Innermost first. Empty without debug information. */
export function framesIn(mapping: Mapping | undefined, offset: number): readonly SourceFrame[] {
  return (mapping && debugInfoOf(mapping.file.image)?.placeAt(mapping.imageOffset + offset).frames) ?? [];
}

export function srclineIn(mapping: Mapping | undefined, offset: number, isFullPath = false): string | undefined {
  const row = lineIn(mapping, offset);
  return row && srclineOf(row, isFullPath);
}

/** Innermost first, ending with the real function under the name of its symbol. Undefined outside inlined code. */
export function inlinedIn(
  mapping: Mapping | undefined,
  offset: number,
  isFullPath = false,
): InlinedFrame[] | undefined {
  const frames = framesIn(mapping, offset);
  if (frames.length < 2) return undefined;
  const real = mapping?.symbolAt(offset)?.name;
  return frames.map((frame, index) => ({
    sym: (index === frames.length - 1 && real) || frame.function?.name || "[unknown]",
    srcline: srclineOf(frame, isFullPath),
  }));
}
