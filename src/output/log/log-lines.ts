// The wording of the debug log.

import type { FlowBatch } from "../../../decoder/flow.js";
import type { Packet } from "../../../decoder/packet.js";
import { PacketType } from "../../../decoder/packet-type.js";
import { BranchFlag, RowKind } from "../../../decoder/row-layout.js";
import type { SiteTable } from "../../../decoder/sites.js";
import type { ThreadContext } from "../../../synth/sample-batch.js";
import { faultOf } from "../../../synth/trace-errors.js";
import { packetText } from "../dump/packet-text.js";
import { escapeText } from "../text/escape.js";
import { compactFlagsText } from "../text/flag-names.js";
import { hexOf } from "../text/places.js";

const INDENT = " ".repeat(12);

/** What the numbers in a row stand for. */
export interface RowLegend {
  readonly sites: SiteTable;
  readonly contexts: readonly ThreadContext[];
  /** Empty if there is no time. */
  timeText(ticks: number): string;
}

/** Each packet after its position in the queue. Only the last of a PSB+'s bytes can fail to be a whole one. */
export function packetLines(packet: Packet, bytes: Uint8Array, position: number): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += packet.size) {
    const type = packet.parse(bytes, at, bytes.length);
    if (type !== PacketType.Pad) text += `${(position + at).toString(16).padStart(8, "0")}  ${packetText(packet)}\n`;
    if (type <= PacketType.Incomplete) break;
  }
  return text;
}

/** Empty for a row that says no more than its packet. */
export function rowLine(rows: FlowBatch, row: number, legend: RowLegend): string {
  const text = rowText(rows, row, legend);
  return text && `${INDENT}${legend.timeText(rows.time[row])}${text}\n`;
}

function rowText({ kind, flags, from, to }: FlowBatch, row: number, { sites, contexts }: RowLegend): string {
  const source = hexOf(sites, from[row]);
  switch (kind[row]) {
    case RowKind.Branch:
      return `${compactFlagsText(flags[row])} ${source} => ${hexOf(sites, to[row])}`;
    case RowKind.Instruction:
      return `sample at ${source}`;
    case RowKind.Transaction:
      return `transaction ${flags[row] & BranchFlag.InTransaction ? "begins" : "ends"} at ${source}`;
    case RowKind.Error:
      return `error ${to[row]} at ${source}: ${faultOf(to[row]).message}`;
    case RowKind.Gap:
      return "trace is missing here";
    case RowKind.Context: {
      const { pid, tid, comm } = contexts[to[row]];
      return `thread ${pid}/${tid} ${escapeText(comm)}`;
    }
    default:
      return "";
  }
}
