// The causes as one page, which needs no other file.

import { cached } from "../../../../decoder/memory/cached.js";
import { escapeMarkup, escapeText } from "../../../base/escape.js";
import { shortName } from "../../../base/short-name.js";
import type { Cause } from "../causes.js";
import type { CallCauses } from "../explanation.js";
import type { Slice } from "../sketch.js";
import { causeText, headline, lengthText, placeText, verdictOf } from "../text.js";
import { type Plot, plotOf } from "./plot.js";
import { SCRIPT } from "./script.js";
import { STYLE } from "./style.js";

/** What the page needs beyond the causes. */
export interface Drawings {
  readonly plot: Plot;
  /** By the ordinal of the call. */
  readonly charts: ReadonlyMap<number, readonly Slice[]>;
  readonly typical: number | undefined;
  /** Whether the lengths of calls are estimated from their instructions. */
  readonly isEstimated: boolean;
}

const MAX_BUTTONS = 6;
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

export function pageOf(explained: CallCauses, drawings: Drawings): string {
  const title = markup(headline(explained));
  const note = drawings.isEstimated ? " The clock is coarse, so traced time is estimated from instructions." : "";
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<title>${title}</title>
<style>${STYLE}</style>
<main>
<h1>${title}</h1>
<p class="hint" id="hint">Each dot is a slow call, in the colour of its cause. Click one, or use the arrow keys.${note}</p>
<canvas id="plot" tabindex="0" role="img" aria-label="The calls over time, by duration" aria-describedby="hint"></canvas>
${explained.causes.length > 0 ? tableOf(explained, drawings) : `<p>${markup(verdictOf(explained))}</p>`}
<div id="charts">
${chartOf("slow")}
${chartOf("typical")}
</div>
</main>
<script type="application/json" id="data">${JSON.stringify(dataOf(explained, drawings)).replaceAll("<", "\\u003c")}</script>
<script>${SCRIPT}</script>
</html>
`;
}

function tableOf({ causes, unit }: CallCauses, { charts }: Drawings): string {
  const rows = causes.map((cause, index) => {
    const charted = cause.calls.filter((ordinal) => charts.has(ordinal));
    const shown = (charted.length > 0 ? charted : cause.calls).slice(0, MAX_BUTTONS);
    const buttons = shown.map((ordinal) => `<button data-call="${ordinal}">#${ordinal}</button>`).join(" ");
    return `<tr>
<td class="count"><span class="dot" style="background: var(--cause${index})"></span>${cause.calls.length}</td>
<td class="extra">+${lengthText(cause.extraTime, unit)}</td>
<td class="cause">${markup(causeText(cause))}</td>
<td>${whereOf(cause)}</td>
<td>${buttons}${shown.length < cause.calls.length ? " …" : ""}</td>
</tr>`;
  });
  const heads = ["calls", "extra", "cause", "where", "which"].map((name) => `<th scope="col">${name}</th>`).join("");
  return `<table>\n<thead><tr>${heads}</tr></thead>\n<tbody>\n${rows.join("\n")}\n</tbody>\n</table>`;
}

function whereOf({ where, stack, beneath }: Cause): string {
  if (!where) return "";
  const lines = [...stack, ...beneath].map((frame) => {
    return `<li>${markup(frame.srcline ? `${shortName(frame.sym)} ${frame.srcline}` : placeText(frame))}</li>`;
  });
  return `<details><summary>${markup(placeText(where))}</summary><ol>${lines.join("")}</ol></details>`;
}

function chartOf(id: string): string {
  const chart = `<div class="chart" tabindex="0" role="group" aria-label="Flame chart. The arrow keys move in it"></div>`;
  return `<section id="${id}" hidden><h2 aria-live="polite"></h2><p class="detail" aria-live="polite"></p>${chart}</section>`;
}

function dataOf({ unit, functions, causes, outliers }: CallCauses, { plot, charts, typical }: Drawings) {
  const labels = new Map<string, number>();
  const labelOf = (text: string): number => cached(labels, text, () => labels.size);
  const packed = Array.from(charts, ([ordinal, slices]) => [
    ordinal,
    slices.map(({ kind, depth, start, end, name, line }) => {
      return [kind, depth, rounded(start), rounded(end), labelOf(name), labelOf(line)];
    }),
  ]);
  return {
    unit,
    command: `itrace graph ${functions.map((name) => `-G ${shellWord(escapeText(name))}`).join(" ")} --lines --call`,
    ...plotOf(plot, causes, outliers, charts),
    typical: typical !== undefined && charts.has(typical) ? typical : undefined,
    charts: Object.fromEntries(packed),
    labels: Array.from(labels.keys(), (text) => escapeText(shortName(text))),
  };
}

function shellWord(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function rounded(amount: number): number {
  return Math.round(10 * amount) / 10;
}

function markup(text: string): string {
  return escapeMarkup(escapeText(text));
}
