import type { SiteTable } from "../../../decoder/code/sites.js";
import type { CalledFunction, FrameDetail } from "../../../synth/calls/call-events.js";
import type { InlinedSource } from "../../../synth/stacks/inlined-code.js";
import type { SourcePlace } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import { srclineOf } from "../../machine/dwarf/source-files.js";
import type { Mapping } from "../../machine/mapping.js";

/** With lines, each line of a function is a frame of its own, and the first frame is a line of the real function. */
export function inlinedSourceOf(sites: SiteTable<Mapping>, detail: FrameDetail): InlinedSource {
  let latest: { mapping: Mapping; place: SourcePlace; frames: CalledFunction[] } | undefined;
  return (site) => {
    const mapping = sites.region(site);
    const debugInfo = mapping && debugInfoOf(mapping.file.image);
    if (!debugInfo) return [];
    const offset = mapping.imageOffset + sites.offset(site);
    if (latest?.mapping !== mapping || offset < latest.place.from || offset >= latest.place.to) {
      const place = debugInfo.placeAt(offset);
      latest = { mapping, place, frames: framesOf(place, mapping, offset, detail) };
    }
    return latest.frames;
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
