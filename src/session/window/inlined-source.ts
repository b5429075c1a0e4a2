import type { SiteTable } from "../../../decoder/code/sites.js";
import type { CalledFunction, FrameDetail } from "../../../synth/calls/call-events.js";
import type { InlinedSource } from "../../../synth/stacks/inlined-code.js";
import type { SourcePlace } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import { srclineOf } from "../../machine/dwarf/source-files.js";
import { StraightCodeReader } from "../../machine/images/code-reader.js";
import type { Mapping } from "../../machine/mapping.js";

const NO_FRAMES: readonly CalledFunction[] = [];

/** With lines, each line of a function is a frame of its own, and the first frame is a line of the real function. */
export function inlinedSourceOf(sites: SiteTable<Mapping>, detail: FrameDetail): InlinedSource {
  const code = new StraightCodeReader(sites);
  return (last, distance) => {
    const mapping = sites.region(last);
    if (!mapping) return [NO_FRAMES];
    const debugInfo = debugInfoOf(mapping.file.image);
    const offsets = code.offsetsUpTo(last, distance);
    if (offsets.length === 0) offsets.push(mapping.imageOffset + sites.offset(last));
    let frames = NO_FRAMES;
    let placeEnd = 0;
    return offsets.map((offset) => {
      if (debugInfo && offset >= placeEnd) {
        const place = debugInfo.placeAt(offset);
        frames = framesOf(place, mapping, offset, detail);
        placeEnd = place.to;
      }
      return frames;
    });
  };
}

function framesOf({ frames }: SourcePlace, { file }: Mapping, offset: number, detail: FrameDetail): CalledFunction[] {
  const named = frames.toReversed().map((frame, level): CalledFunction => {
    const realName = level === 0 && detail === "lines" ? file.image.functionAt(offset)?.name : undefined;
    return {
      name: realName ?? (frame.function?.name || "[unknown]"),
      file: file.name,
      aliases: frame.function?.aliases,
      srcline: detail === "lines" ? srclineOf(frame, true) : "",
    };
  });
  return detail === "lines" ? named : named.slice(1);
}
