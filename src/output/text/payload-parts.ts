// The parts of a line that show a sample's raw payload.

import type { SiteTable } from "../../../decoder/code/sites.js";
import { readIpc } from "../../../synth/samples/cycle-count.js";
import { type PacketKind, readPayload } from "../../../synth/samples/packet-payloads.js";
import { escapeText } from "../../base/escape.js";
import type { AddressSymbol } from "../../ftrace/print/context.js";
import type { TraceEventType } from "../../ftrace/tracing-data.js";
import type { EncoderContext } from "../encoder.js";
import { writeText } from "./fragments.js";
import { bytesText } from "./instructions.js";
import { packetText } from "./packet-text.js";
import { type Part, writeAscii } from "./parts.js";

export function packetPart(kind: PacketKind): Part {
  return (batch, sample, out) => {
    const raw = batch.details.get(sample)?.raw;
    const payload = raw && readPayload(kind, raw);
    if (payload) writeAscii(packetText(payload), out);
  };
}

export const ipcPart: Part = (batch, sample, out) => {
  const ipc = readIpc(batch.details.get(sample)?.raw);
  if (!ipc) return;
  const hundredths = Math.floor((100 * ipc.instructions) / ipc.cycles);
  writeAscii(` \t IPC: ${(hundredths / 100).toFixed(2)} (${ipc.instructions}/${ipc.cycles}) `, out);
};

/** Without a format, all that can be shown are the bytes. */
export function traceEventPart(type: TraceEventType | undefined, { sites }: EncoderContext): Part {
  // A batch does not say what kind of region its address spaces have.
  const addresses: SiteTable = sites;
  return (batch, sample, out) => {
    const raw = batch.details.get(sample)?.raw;
    if (!raw) return;
    const { space } = batch.contexts[batch.context[sample]];
    const symbolize = (address: bigint): AddressSymbol | undefined => {
      const site = addresses.findAddress(space, address);
      return sites.region(site)?.symbolAt(sites.offset(site));
    };
    writeText(type ? type.print(raw, { symbolize, escape: escapeText }) : `[no format] ${bytesText(raw)}`, out);
  };
}
