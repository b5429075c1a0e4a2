import type { CalledFunction } from "../../../synth/calls/call-events.js";
import { escapeText, hexText, jsonText } from "../../base/escape.js";
import { shortName } from "../../base/short-name.js";
import { amountText, symbolOf, timeUnitOf, type Unit } from "../amounts.js";
import { remarksOn } from "../calls/call.js";
import type { Latencies, LatencyBucket, SlowCall } from "./latencies.js";

const BAR_WIDTH = 46;
const MAX_FRAMES_SHOWN = 64;

export function latencyText(latency: Latencies): string {
  return [histogramText(latency), ...latency.slowest.map((call) => slowCallText(call, latency.unit))].join("\n");
}

/** As in the JSON of samples, a time is a decimal string, and any other 64-bit value a hexadecimal one. */
export function latencyJson({ slowest, ...latency }: Latencies): string {
  const calls = slowest.map((call) => ({ ...call, start: String(call.start), end: String(call.end) }));
  return `${jsonText({ ...latency, slowest: calls })}\n`;
}

function histogramText({ buckets, calls: all, partial, percentiles, unit }: Latencies): string {
  const rows = buckets.map((bucket) => {
    const bar = "#".repeat(Math.ceil((BAR_WIDTH * bucket.count) / all));
    return `${rangeText(bucket, unit).padStart(22)} | ${String(bucket.count).padStart(10)} | ${bar.padEnd(BAR_WIDTH)} |\n`;
  });
  const head = `#${"DURATION".padStart(21)} |      COUNT | ${"GRAPH".padEnd(BAR_WIDTH)} |\n`;
  const foot = `# ${all} call${all === 1 ? "" : "s"}${partial > 0 ? `, and ${partial} seen only in part` : ""}\n`;
  const ranks = Object.entries(percentiles ?? {}).map(
    ([name, value]) => `${name} ${amountText(value, unit)} ${symbolOf(unit)}`,
  );
  return head + rows.join("") + foot + (ranks.length > 0 ? `# ${ranks.join(", ")}\n` : "");
}

function rangeText({ from, to }: LatencyBucket, unit: Unit): string {
  const [symbol, size] = unit === "instructions" ? ["insn", 1] : timeUnitOf(from);
  return `${from / size} - ${String(to / size).padEnd(4)} ${symbol.padEnd(2)}`;
}

function slowCallText(call: SlowCall, unit: Unit): string {
  const { amount, ordinal, ptwrites = [], thread, time, stack } = call;
  const parts = [
    `${amountText(amount, unit)} ${symbolOf(unit)}`,
    escapeText(thread.comm),
    thread.tid < 0 ? "" : `--tid ${thread.tid}`,
    time === undefined ? `from instruction ${call.start}` : `--time ${time}`,
    ordinal === undefined ? "" : `#${ordinal}`,
    ptwrites.length === 0 ? "" : `ptwrite ${ptwrites.map(hexText).join(",")}`,
    ...remarksOn(call).map((remark) => `(${remark})`),
  ];
  return `${[parts.filter(Boolean).join(" "), ...stackLines(stack)].join("\n    ")}\n`;
}

/** A recursion takes one line. */
function stackLines(stack: readonly CalledFunction[]): string[] {
  const lines: string[] = [];
  for (let at = 0; at < stack.length; ) {
    if (lines.length === MAX_FRAMES_SHOWN) return [...lines, `... and ${stack.length - at} more`];
    const first = at;
    while (stack[at]?.name === stack[first].name && stack[at].file === stack[first].file) at++;
    lines.push(escapeText(shortName(stack[first].name)) + (at - first > 1 ? ` (${at - first} times)` : ""));
  }
  return lines;
}
