import { NO_STACK, type StackId } from "../../../../synth/calls/stack-tree.js";
import { escapeMarkup } from "../../../base/escape.js";
import type { Sink } from "../../../base/files/destination.js";
import { shortName } from "../../../base/short-name.js";
import type { CallPass } from "../../view.js";
import { writeTexts } from "../../write-buffer.js";
import type { Weight } from "../stack-weights.js";
import { type Flames, flamesOf } from "./frames.js";
import { FOOTER, HEADER, MIN_SHARE, ROW, SCRIPT, STYLE } from "./svg-page.js";

/** What a flame graph says beside its names and widths. */
export interface FlameStyle {
  readonly heading: string;
  /** For the tooltip of a frame with this weight, without parentheses. The frame beneath all others is `NO_STACK`. */
  noteOn(id: StackId, total: number): string;
  /** By default, a warm colour that goes by the name. */
  fillOf?(id: StackId): string;
}

interface FlameFrame {
  readonly id: StackId;
  readonly name: string;
  readonly depth: number;
  /** The weight of all that is to its left. */
  readonly offset: number;
  readonly total: number;
}

/** Browsers slow down beyond this. The narrowest frames are left out, and stay part of their callers. */
const MAX_FRAMES = 100_000;
const TITLES = {
  time: "traced time",
  instructions: "instructions",
  untraced: "untraced time",
  calls: "calls",
  wall: "wall time",
};

export async function writeFlameGraph(pass: CallPass, weight: Weight, sink: Sink): Promise<void> {
  const isTime = weight !== "calls" && weight !== "instructions";
  await writeFlameSvg(sink, await flamesOf(pass, weight), {
    heading: `Flame graph by ${TITLES[weight]}`,
    noteOn: (_, total) => (isTime ? `${(total / 1000).toFixed(3)} us` : `${total} ${weight}`),
  });
}

/** A flame graph that needs no other file. It is a plain picture where scripts do not run. */
export async function writeFlameSvg(sink: Sink, flames: Flames, style: FlameStyle): Promise<void> {
  await writeTexts(sink, partsOf(widestFramesOf(flames), style));
}

/** With one frame for everything beneath them. */
function widestFramesOf({ total: whole, totals, names, nameOf, walk }: Flames): FlameFrame[] {
  const bar = totals.toSorted().at(-MAX_FRAMES) ?? 0;
  let roomAtBar = MAX_FRAMES - totals.filter((total) => total > bar).length;
  const kept = [{ id: NO_STACK, name: "all", depth: 0, offset: 0, total: whole }];
  // By depth, where the next frame starts.
  const offsets = [0];
  while (walk.next()) {
    const { id, depth } = walk;
    const [offset, total] = [offsets[depth], totals[id]];
    offsets[depth] += total;
    offsets[depth + 1] = offset;
    if (total > bar || (total === bar && total > 0 && roomAtBar-- > 0))
      kept.push({ id, name: names[nameOf(id)], depth: depth + 1, offset, total });
  }
  return kept;
}

function* partsOf(frames: readonly FlameFrame[], style: FlameStyle): Generator<string> {
  const whole = frames[0].total || 1;
  const deepest = frames.reduce(
    (most, { depth, total }) => (total / whole >= MIN_SHARE ? Math.max(most, depth) : most),
    0,
  );
  const base = HEADER + ROW * (deepest + 1);
  yield `<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="${base + FOOTER}">
<style>${STYLE}</style>
<rect width="100%" height="100%" fill="#fdfcf8"/>
<text x="50%" y="21" text-anchor="middle" style="font-size: 16px">${escapeMarkup(style.heading)}</text>
<text id="reset" class="button" x="1%" y="21" display="none">Reset zoom</text>
<text id="search" class="button" x="99%" y="21" text-anchor="end">Search</text>
<g id="plot" transform="translate(0 ${base})">
<text id="details" x="1%" y="18"></text>
<text id="matched" x="99%" y="18" text-anchor="end"></text>
<svg id="frames" x="1%" width="98%" overflow="visible">
`;
  for (const frame of frames) yield frameElement(frame, whole, style);
  yield `</svg>\n</g>\n<script><![CDATA[${SCRIPT}]]></script>\n</svg>\n`;
}

/** An inner `svg` clips its label, however far it is zoomed. */
function frameElement({ id, name, depth, offset, total }: FlameFrame, whole: number, style: FlameStyle): string {
  const percent = (amount: number, digits: number): string => `${((100 * amount) / whole).toFixed(digits)}%`;
  const fill = style.fillOf?.(id) ?? (depth < 2 ? "#d9d4c7" : colourOf(name));
  const place =
    total / whole >= MIN_SHARE ? `x="${percent(offset, 4)}" width="${percent(total, 4)}"` : 'display="none"';
  return (
    `<svg ${place} y="${-ROW * (depth + 1)}" height="${ROW}" data-box="${offset} ${total} ${depth}">` +
    `<title>${escapeMarkup(name)} (${escapeMarkup(style.noteOn(id, total))}, ${percent(total, 2)})</title>` +
    `<rect width="100%" height="${ROW - 1}" fill="${fill}"/><text x="4" y="12">${escapeMarkup(shortName(name))}</text></svg>\n`
  );
}

/** A function has the same warm colour everywhere. */
function colourOf(name: string): string {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x9e3779b1) >>> 0;
  return `hsl(${8 + ((hash >>> 20) % 44)},90%,${60 + ((hash >>> 10) % 12)}%)`;
}
