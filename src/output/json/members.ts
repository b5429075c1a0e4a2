// The members of a sample's JSON object. They have the names of perf's fields.

import { NO_SITE, type Site } from "../../../decoder/code/sites.js";
import { readIpc } from "../../../synth/samples/cycle-count.js";
import { readPayload } from "../../../synth/samples/packet-payloads.js";
import type { ThreadContext } from "../../../synth/samples/sample-batch.js";
import type { TraceEventType } from "../../ftrace/tracing-data.js";
import type { EventAttr } from "../../perf-data/attr.js";
import { isBranchEvent, packetKindOf, plainNameOf } from "../../perf-data/event-kinds.js";
import type { EncoderContext } from "../encoder.js";
import { hexOf, symbolOf } from "../text/address-formatter.js";
import { chainEntriesPart } from "../text/chain-parts.js";
import { type Field, showsCallchain, type TextOptions } from "../text/fields.js";
import { compactFlagsText } from "../text/flag-names.js";
import { writeText } from "../text/fragments.js";
import { bytesText, disassemble, instructionAt } from "../text/instructions.js";
import { type Part, writeAscii } from "../text/parts.js";
import { NumberedPieces, type Pieces } from "../text/pieces.js";
import { SiteLines } from "../text/site-lines.js";
import { close, membersOf, objectOf, simpleMembersOf } from "./json-text.js";
import type { JsonTime } from "./json-time.js";

interface Shape {
  readonly attr: EventAttr;
  readonly type: TraceEventType | undefined;
  readonly fields: ReadonlySet<Field>;
  readonly options: TextOptions;
  readonly encoding: EncoderContext;
  readonly pieces: Pieces;
  readonly time: JsonTime;
}

/** The members that come first: the event, and the thread. */
export function headMembers(attr: EventAttr, fields: ReadonlySet<Field>, context: ThreadContext): string {
  return chosen(fields, { event: plainNameOf(attr) }) + chosen(fields, context);
}

/** The members that follow those of `headMembers`. */
export function sampleMembers(shape: Shape): Part[] {
  const { attr, fields, options, encoding, pieces, time } = shape;
  const lines = new SiteLines(encoding.sites, fields, options);
  const source = (site: Site): string =>
    (fields.has("ip") ? placeMembers(shape, "ip", site) : "") + lineMembers(lines, site, lines.srccode(site)?.text);
  const target = (site: Site): string =>
    site === NO_SITE && !isBranchEvent(attr) ? "" : placeMembers(shape, "addr", site);
  const [sources, targets] = [new NumberedPieces(pieces, source), new NumberedPieces(pieces, target)];
  const flags = new NumberedPieces(pieces, (bits) => (bits === 0 ? "" : membersOf({ flags: compactFlagsText(bits) })));
  const code = new NumberedPieces(pieces, (site) => instructionMembers(fields, encoding, site));
  const hasAny = (...names: Field[]): boolean => names.some((name) => fields.has(name));
  const parts: [boolean, Part][] = [
    [fields.has("time"), (batch, sample, out) => time.write(batch.time[sample], out)],
    [fields.has("period"), periodMember(pieces)],
    [fields.has("flags"), (batch, sample, out) => flags.write(batch.flags[sample], out)],
    [
      fields.has("callindent") && isBranchEvent(attr),
      (batch, sample, out) => writeAscii(`"depth":${batch.depth[sample]},`, out),
    ],
    [hasAny("ip", "srcline", "srccode"), (batch, sample, out) => sources.write(batch.ip[sample], out)],
    [fields.has("addr"), (batch, sample, out) => targets.write(batch.addr[sample], out)],
    [hasAny("synth", "trace"), rawPart((raw) => payloadMembers(shape, raw))],
    [fields.has("ip") && showsCallchain(attr, options), callchainMember(shape, lines)],
    [fields.has("ipc"), rawPart((raw) => membersOf({ ipc: readIpc(raw) }))],
    [hasAny("brstack", "brstacksym", "brstackoff"), branchStackMember(shape)],
    [hasAny("insnlen", "insn", "disasm"), (batch, sample, out) => code.write(batch.ip[sample], out)],
  ];
  return parts.filter(([isWanted]) => isWanted).map(([, part]) => part);
}

function chosen(fields: ReadonlySet<Field>, values: Partial<Record<Field, unknown>>): string {
  const names: ReadonlySet<string> = fields;
  return membersOf(Object.fromEntries(Object.entries(values).filter(([name]) => names.has(name))));
}

function periodMember(pieces: Pieces): Part {
  const one = pieces.share('"period":1,');
  return ({ period }, sample, out) =>
    period[sample] === 1 ? pieces.write(one, out) : writeAscii(`"period":${period[sample]},`, out);
}

function placeMembers({ fields, encoding: { sites } }: Shape, name: "ip" | "addr", site: Site, namedBy = site): string {
  const mapping = sites.region(site);
  const symbol = fields.has("sym") ? symbolOf(sites, site, namedBy) : undefined;
  const address = `0x${hexOf(sites, site)}`;
  const sym = symbol?.name;
  const symoff = fields.has("symoff") ? symbol?.offset : undefined;
  const dso = fields.has("dso") ? mapping?.file.name : undefined;
  if (name === "ip") return simpleMembersOf({ ip: address, sym, symoff, dso });
  return simpleMembersOf({ addr: address, addr_sym: sym, addr_symoff: symoff, addr_dso: dso });
}

function lineMembers(lines: SiteLines, site: Site, srccode?: string): string {
  return simpleMembersOf({ srcline: lines.srcline(site), srccode, inlined: lines.inlined(site) });
}

function instructionMembers(fields: ReadonlySet<Field>, encoding: EncoderContext, site: Site): string {
  const bytes = instructionAt(encoding, site);
  if (bytes.length === 0) return "";
  const disasm = fields.has("disasm") ? disassemble(encoding, site, bytes) : undefined;
  return chosen(fields, { insnlen: bytes.length, insn: bytesText(bytes), disasm });
}

/** Members that only samples with a raw payload have. */
function rawPart(textOf: (raw: Uint8Array) => string): Part {
  return (batch, sample, out) => {
    const raw = batch.rawOf(sample);
    if (raw) writeText(textOf(raw), out);
  };
}

function payloadMembers({ attr, type }: Shape, raw: Uint8Array): string {
  const kind = packetKindOf(attr);
  return membersOf({ synth: kind && readPayload(kind, raw), trace: type?.decode(raw) });
}

function callchainMember(shape: Shape, lines: SiteLines): Part {
  const writeFrames = chainEntriesPart(shape.pieces, shape.encoding, shape.options, (site, namedBy) => {
    return `${objectOf(placeMembers(shape, "ip", site, namedBy) + lineMembers(lines, namedBy))},`;
  });
  return (batch, sample, out) => {
    writeAscii('"callchain":[', out);
    writeFrames(batch, sample, out);
    close("],", out);
  };
}

function branchStackMember(shape: Shape): Part {
  const placeOf = (site: Site): string => objectOf(placeMembers(shape, "ip", site));
  const sources = new NumberedPieces(shape.pieces, (site) => `{"from":${placeOf(site)},`);
  const targets = new NumberedPieces(shape.pieces, (site) => `"to":${placeOf(site)}},`);
  return ({ lastBranches: { words, start, end } }, sample, out) => {
    writeAscii('"brstack":[', out);
    for (let at = start[sample]; at < end[sample]; at += 3) {
      sources.write(words[at], out);
      targets.write(words[at + 1], out);
    }
    close("],", out);
  };
}
