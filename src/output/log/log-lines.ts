// The lines of the debug log.

import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import type { SiteTable } from "../../../decoder/code/sites.js";
import { RowKind } from "../../../decoder/flow/row-layout.js";
import type { RowBatch } from "../../../decoder/flow/rows.js";
import type { Packet } from "../../../decoder/packets/packet.js";
import { PacketType } from "../../../decoder/packets/packet-type.js";
import type { ThreadContext } from "../../../synth/samples/sample-batch.js";
import { faultOf } from "../../../synth/samples/trace-errors.js";
import { escapeText } from "../../base/escape.js";
import { packetText } from "../dump/packet-text.js";
import { hexOf } from "../text/address-formatter.js";
import { compactFlagsText } from "../text/flag-names.js";

const INDENT = " ".repeat(12);

/** What the numbers in a row stand for. */
interface RowContext {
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
export function rowLine(rows: RowBatch, row: number, encoding: RowContext): string {
  const text = rowText(rows, row, encoding);
  return text && `${INDENT}${encoding.timeText(rows.time[row])}${text}\n`;
}

function rowText({ kind, flags, from, to }: RowBatch, row: number, { sites, contexts }: RowContext): string {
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
