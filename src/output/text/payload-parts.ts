// The parts of a line that show a sample's raw payload.

import type { SiteTable } from "../../../decoder/code/sites.js";
import { readIpc } from "../../../synth/samples/cycle-count.js";
import { type PacketKind, readPayload } from "../../../synth/samples/packet-payloads.js";
import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { escapeText } from "../../base/escape.js";
import type { AddressSymbol } from "../../ftrace/print/context.js";
import type { TraceEventType } from "../../ftrace/tracing-data.js";
import type { EncoderContext } from "../encoder.js";
import { type FragmentPool, writeText } from "./fragments.js";
import { bytesText } from "./instructions.js";
import { madeEventPart } from "./made-events.js";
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
export function traceEventPart(type: TraceEventType | undefined, { sites }: EncoderContext, pool: FragmentPool): Part {
  // A batch does not say what kind of region its address spaces have.
  const addresses: SiteTable = sites;
  const textOf = (batch: SampleBatch, sample: number): string => {
    const raw = batch.rawOf(sample);
    if (!raw) return "";
    const { space } = batch.contexts[batch.context[sample]];
    const symbolize = (address: bigint): AddressSymbol | undefined => {
      const site = addresses.findAddress(space, address);
      return sites.region(site)?.symbolAt(sites.offset(site));
    };
    return type ? type.print(raw, { symbolize, escape: escapeText }) : `[no format] ${bytesText(raw)}`;
  };
  const anyEvent: Part = (batch, sample, out) => writeText(textOf(batch, sample), out);
  const made = type && madeEventPart(type, sites, pool, textOf);
  if (!made) return anyEvent;
  return (batch, sample, out) => (batch.payloads.end[sample] > 0 ? made : anyEvent)(batch, sample, out);
}
