// The text of trace events that are made from calls. It is what their formats give, but they come by the million, so it
// is put together from fragments.

import { NO_SITE, type Site, type SiteTable } from "../../../decoder/code/sites.js";
import { PairIndex } from "../../../synth/calls/pair-index.js";
import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { escapeText } from "../../base/escape.js";
import { FUNCTION_EVENT } from "../../ftrace/event-definition.js";
import type { EventField } from "../../ftrace/event-format.js";
import { cString } from "../../ftrace/payload.js";
import { formatFrame, STACK_HEADING } from "../../ftrace/print/pointers.js";
import type { TraceEventType } from "../../ftrace/tracing-data.js";
import type { Mapping } from "../../machine/mapping.js";
import { type Fragment, type FragmentPool, writeText } from "./fragments.js";
import { type Part, writeAscii } from "./parts.js";
import { NumberedPieces, Pieces } from "./pieces.js";

/** For the samples that have their payload in `batch.payloads`. Undefined if the event has no quicker way than `textOf`. */
export function madeEventPart(
  { name, format: { fields } }: TraceEventType,
  sites: SiteTable<Mapping>,
  pool: FragmentPool,
  textOf: (batch: SampleBatch, sample: number) => string,
): Part | undefined {
  if (name === `${FUNCTION_EVENT.system}:${FUNCTION_EVENT.name}`) return functionPart(sites, pool, textOf);
  // Only an event with a stack is sure to print as a list of its fields.
  if (!fields.some(({ kind }) => kind === "stack")) return undefined;
  const parts = fields.flatMap((field) => valuePart(field, sites, pool) ?? []);
  if (parts.length < fields.length) return undefined;
  const labels = fields.map((field, index) => pool.add(`${index === 0 ? "" : ", "}${field.name}=`));
  return (batch, sample, out) => {
    for (let index = 0; index < parts.length; index++) {
      pool.write(labels[index], out);
      parts[index](batch, sample, out);
    }
  };
}

/** Its text follows from its two sites. */
function functionPart(
  sites: SiteTable,
  pool: FragmentPool,
  textOf: (batch: SampleBatch, sample: number) => string,
): Part {
  const pairs = new PairIndex();
  const fragments: Fragment[] = [];
  const parentAt = FUNCTION_EVENT.fields[1].offset;
  return (batch, sample, out) => {
    const parent = siteAt(sites, batch, sample, batch.payloads.start[sample] + parentAt);
    const pair = pairs.numberOf(batch.ip[sample], parent);
    fragments[pair] ??= pool.add(textOf(batch, sample));
    pool.write(fragments[pair], out);
  };
}

function valuePart(field: EventField, sites: SiteTable<Mapping>, pool: FragmentPool): Part | undefined {
  const { kind, location, offset, size, signed } = field;
  if (kind === "stack") return stackPart(offset, sites, pool);
  if (kind === "string" && location === "dynamic") return stringPart(offset);
  return kind === "integer" && size === 8 && !signed ? unsignedPart(offset) : undefined;
}

function unsignedPart(offset: number): Part {
  return ({ payloads: { view, start } }, sample, out) => {
    const at = start[sample] + offset;
    writeAscii(
      String(view.getUint32(at + 4, true) === 0 ? view.getUint32(at, true) : view.getBigUint64(at, true)),
      out,
    );
  };
}

function stringPart(offset: number): Part {
  return (batch, sample, out) => {
    const { bytes } = batch.payloads;
    const from = dataAt(batch, sample, offset);
    let end = from;
    while (bytes[end] >= 0x20 && bytes[end] < 0x7f) end++;
    // Anything but printable ASCII may need escapes.
    if (bytes[end] !== 0) return writeText(escapeText(cString(bytes.subarray(from))), out);
    out.reserve(end - from + 1);
    for (let at = from; at < end; at++) out.bytes[out.at++] = bytes[at];
  };
}

function stackPart(offset: number, sites: SiteTable<Mapping>, pool: FragmentPool): Part {
  const heading = pool.add(STACK_HEADING);
  const frames = new NumberedPieces(new Pieces(pool), (site) => {
    const symbolize = () => sites.region(site)?.symbolAt(sites.offset(site));
    return `\n${formatFrame(sites.address(site), { symbolize, escape: escapeText })}`;
  });
  return (batch, sample, out) => {
    const countAt = dataAt(batch, sample, offset);
    const count = batch.payloads.view.getInt32(countAt, true);
    pool.write(heading, out);
    for (let frame = 1; frame <= count; frame++) {
      const site = siteAt(sites, batch, sample, countAt + 8 * frame);
      if (site === NO_SITE) return;
      frames.write(site, out);
    }
  };
}

/** Where the data of a dynamic field lies among the batch's payloads. */
function dataAt({ payloads: { view, start } }: SampleBatch, sample: number, offset: number): number {
  return start[sample] + view.getUint16(start[sample] + offset, true);
}

/** The site of an address that lies among the batch's payloads. */
function siteAt(
  sites: SiteTable,
  { payloads: { view }, contexts, context }: SampleBatch,
  sample: number,
  at: number,
): Site {
  return sites.find(contexts[context[sample]].space, view.getInt32(at, true), view.getInt32(at + 4, true));
}
