// The parts of a line that show source lines and inlined functions.

import type { Site } from "../../../decoder/code/sites.js";
import { escapeText } from "../../base/escape.js";
import { AddressFormatter } from "./address-formatter.js";
import type { EarlierLines } from "./earlier-lines.js";
import { type FragmentPool, SiteFragments } from "./fragments.js";
import { type Part, writeAscii } from "./parts.js";
import { NumberedPieces, Pieces } from "./pieces.js";
import type { SiteLines } from "./site-lines.js";

const LINE_NUMBER_WIDTH = 8;

/** It stands on a line of its own. */
export function srclineText(srcline: string | undefined): string {
  return srcline === undefined ? "" : `\n  ${escapeText(srcline)}`;
}

/** Writes the entries of a sample's call chain, whose text depends on whether they are return addresses. */
export function chainPart(
  pieces: Pieces,
  lines: SiteLines,
  maxFrames: number | undefined,
  textOf: (site: Site, isReturnAddress: boolean) => string,
): Part {
  const texts = new NumberedPieces(pieces, (key) => textOf(key >> 1, (key & 1) === 1));
  return ({ callchains }, sample, out) => {
    const end = Math.min(callchains.end[sample], callchains.start[sample] + (maxFrames ?? Number.POSITIVE_INFINITY));
    for (let at = callchains.start[sample]; at < end; at++) {
      texts.write(2 * callchains.words[at] + (lines.isReturnAddress(callchains, sample, at) ? 1 : 0), out);
    }
  };
}

/** A call chain with source lines, inlined functions or both. An inlined frame has its real function's offset. */
export function detailedCallchainPart(pool: FragmentPool, formatter: AddressFormatter, lines: SiteLines): Part {
  const { sites, fields, options } = lines;
  const bare = new AddressFormatter(sites, new Set());
  const shown = (srcline: string | undefined): string => (fields.has("srcline") ? srclineText(srcline) : "");
  const writeFrames = chainPart(new Pieces(pool), lines, options.maxStack, (site, isReturnAddress) => {
    const frames = lines.inlined(site, isReturnAddress) ?? [];
    const realLine = frames.pop()?.srcline ?? lines.srcline(site, isReturnAddress);
    const symbol = fields.has("symoff") ? sites.region(site)?.symbolAt(sites.offset(site)) : undefined;
    const offset = symbol ? `+0x${symbol.offset.toString(16)}` : "";
    const inlined = frames.map(({ sym, srcline }) => {
      const name = fields.has("sym") ? ` ${escapeText(sym)}${offset}` : "";
      return `\t${bare.frame(site)}${name}${shown(srcline)} (inlined)\n`;
    });
    return `${inlined.join("")}\t${formatter.frame(site)}${shown(realLine)}\n`;
  });
  return (batch, sample, out) => {
    writeAscii("\n", out);
    writeFrames(batch, sample, out);
  };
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
