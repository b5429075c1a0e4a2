// The parts of a line that show source lines.

import type { Site } from "../../../decoder/code/sites.js";
import { escapeText } from "../../base/escape.js";
import type { EarlierLines } from "./earlier-lines.js";
import { type FragmentPool, SiteFragments } from "./fragments.js";
import type { Part } from "./parts.js";
import type { SiteLines } from "./site-lines.js";

const LINE_NUMBER_WIDTH = 8;

/** It stands on a line of its own. */
export function srclineText(srcline: string | undefined): string {
  return srcline === undefined ? "" : `\n  ${escapeText(srcline)}`;
}

/** The text of the sample's source line, unless it is the last that its thread has shown. */
export function srccodePart(pool: FragmentPool, lines: SiteLines, earlier: EarlierLines): Part {
  const places = new Map<Site, string>();
  const texts = new SiteFragments(pool, (site) => {
    const code = lines.srccode(site);
    if (!code) return "";
    places.set(site, `${code.file}:${code.line}`);
    const text = code.text.split("\t").map(escapeText).join("\t");
    return `|${String(code.line).padEnd(LINE_NUMBER_WIDTH)} ${text}\n`;
  });
  return (batch, sample, out) => {
    const text = texts.of(batch.ip[sample]);
    const place = places.get(batch.ip[sample]);
    if (place && earlier.movesTo(batch.contexts[batch.context[sample]].tid, place)) pool.write(text, out);
  };
}
