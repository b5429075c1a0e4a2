// The part of a line that shows a call chain.

import type { Site } from "../../../decoder/code/sites.js";
import { escapeText, hexText } from "../../base/escape.js";
import type { EncoderContext } from "../encoder.js";
import { AddressFormatter, symbolOf } from "./address-formatter.js";
import type { Field, TextOptions } from "./fields.js";
import type { FragmentPool } from "./fragments.js";
import { type Part, writeAscii } from "./parts.js";
import { NumberedPieces, Pieces } from "./pieces.js";
import { SiteLines } from "./site-lines.js";
import { srclineText } from "./source-parts.js";

/**
 * Writes the entries of a sample's call chain. A caller is named by the site of its call: the return address may
 * belong to the next statement, or even to the next function.
 */
export function chainEntriesPart(
  pieces: Pieces,
  { functionTable }: EncoderContext,
  { maxStack = Number.POSITIVE_INFINITY }: TextOptions,
  textOf: (site: Site, namedBy: Site) => string,
): Part {
  const innermost = new NumberedPieces(pieces, (site) => textOf(site, site));
  const callers = new NumberedPieces(pieces, (site) => textOf(site, functionTable.namingSiteOf(site)));
  return ({ callchains: { words, start, end } }, sample, out) => {
    const first = start[sample];
    const stop = Math.min(end[sample], first + maxStack);
    for (let at = first; at < stop; at++) (at === first ? innermost : callers).write(words[at], out);
  };
}

/** As in perf, an inlined function is a frame with the address and the offset of its real function, and no file. */
export function callchainPart(
  pool: FragmentPool,
  encoding: EncoderContext,
  fields: ReadonlySet<Field>,
  options: TextOptions,
): Part {
  const { sites } = encoding;
  const formatter = new AddressFormatter(sites, fields, options.alignsFiles);
  const bare = new AddressFormatter(sites, new Set());
  const lines = new SiteLines(sites, fields, options);
  const shown = (srcline: string | undefined): string => (fields.has("srcline") ? srclineText(srcline) : "");
  const inlinedName = (name: string, site: Site, namedBy: Site): string => {
    const symbol = fields.has("symoff") ? symbolOf(sites, site, namedBy) : undefined;
    return fields.has("sym") ? ` ${escapeText(name)}${symbol ? `+${hexText(symbol.offset)}` : ""}` : "";
  };
  const writeEntries = chainEntriesPart(new Pieces(pool), encoding, options, (site, namedBy) => {
    const frames = lines.inlined(namedBy) ?? [];
    const realLine = frames.pop()?.srcline ?? lines.srcline(namedBy);
    const inlined = frames.map(
      ({ sym, srcline }) => `\t${bare.frame(site)}${inlinedName(sym, site, namedBy)}${shown(srcline)} (inlined)\n`,
    );
    return `${inlined.join("")}\t${formatter.frame(site, namedBy)}${shown(realLine)}\n`;
  });
  return (batch, sample, out) => {
    writeAscii("\n", out);
    writeEntries(batch, sample, out);
  };
}
