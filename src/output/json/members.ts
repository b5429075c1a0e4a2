// The members of a sample's JSON object. They have the names of perf's fields.

import { NO_SITE, type Site } from "../../../decoder/code/sites.js";
import { readIpc } from "../../../synth/samples/cycle-count.js";
import { readPayload } from "../../../synth/samples/packet-payloads.js";
import type { Lists, SampleBatch, ThreadContext } from "../../../synth/samples/sample-batch.js";
import { escapeJson } from "../../base/escape.js";
import type { TraceEventType } from "../../ftrace/tracing-data.js";
import type { EventAttr } from "../../perf-data/attr.js";
import { isBranchEvent, packetKindOf, plainNameOf } from "../../perf-data/event-kinds.js";
import type { EncoderContext } from "../encoder.js";
import { hexOf } from "../text/address-formatter.js";
import { type Field, showsCallchain, type TextOptions } from "../text/fields.js";
import { compactFlagsText } from "../text/flag-names.js";
import { bytesText, disassemble, instructionAt } from "../text/instructions.js";

/** Gives some members, each after a comma. */
export type Members = (batch: SampleBatch, sample: number) => string;

interface Shape {
  readonly attr: EventAttr;
  readonly type: TraceEventType | undefined;
  readonly fields: ReadonlySet<Field>;
  readonly options: TextOptions;
  readonly encoding: EncoderContext;
  readonly time: Members;
}

/** Undefined values are left out. A 64-bit integer does not fit a JSON reader's numbers, so it becomes a string. */
export function membersOf(values: object): string {
  const text = JSON.stringify(values, (_, value) => (typeof value === "bigint" ? String(value) : value));
  const safe = escapeJson(text);
  return safe === "{}" ? "" : `,${safe.slice(1, -1)}`;
}

export function sampleMembers(shape: Shape): Members[] {
  const { attr, fields, options, encoding } = shape;
  const event = membersOf({ event: plainNameOf(attr) });
  const who = remembered(new WeakMap<ThreadContext, string>(), (context) => chosen(fields, context));
  const flags = remembered(new Map<number, string>(), (bits) => flagMembers(bits));
  const source = bySite((site) => placeMembers(shape, "ip", site));
  const target = bySite((site) => (site === NO_SITE && !isBranchEvent(attr) ? "" : placeMembers(shape, "addr", site)));
  const code = bySite((site) => instructionMembers(fields, encoding, site));
  const hasBranchStack = fields.has("brstack") || fields.has("brstacksym") || fields.has("brstackoff");
  const parts: [boolean, Members][] = [
    [fields.has("event"), () => event],
    [true, (batch, sample) => who(batch.contexts[batch.context[sample]])],
    [fields.has("time"), shape.time],
    [fields.has("period"), (batch, sample) => `,"period":${batch.period[sample]}`],
    [fields.has("flags"), (batch, sample) => flags(batch.flags[sample])],
    [fields.has("callindent") && isBranchEvent(attr), (batch, sample) => `,"depth":${batch.depth[sample]}`],
    [fields.has("ip"), (batch, sample) => source(batch.ip[sample])],
    [fields.has("addr"), (batch, sample) => target(batch.addr[sample])],
    [fields.has("synth") || fields.has("trace"), (batch, sample) => payloadMembers(shape, batch, sample)],
    [fields.has("ip") && showsCallchain(attr, options), callchainMembers(source, options)],
    [fields.has("ipc"), (batch, sample) => membersOf({ ipc: readIpc(batch.details.get(sample)?.raw) })],
    [hasBranchStack, branchStackMembers(source)],
    [true, (batch, sample) => code(batch.ip[sample])],
  ];
  return parts.filter(([isWanted]) => isWanted).map(([, part]) => part);
}

function chosen(fields: ReadonlySet<Field>, values: Partial<Record<Field, unknown>>): string {
  const names: ReadonlySet<string> = fields;
  return membersOf(Object.fromEntries(Object.entries(values).filter(([name]) => names.has(name))));
}

function flagMembers(flags: number): string {
  return flags === 0 ? "" : membersOf({ flags: compactFlagsText(flags) });
}

function placeMembers({ fields, encoding: { sites } }: Shape, name: "ip" | "addr", site: Site): string {
  const mapping = sites.region(site);
  const symbol = fields.has("sym") ? mapping?.symbolAt(sites.offset(site)) : undefined;
  const prefix = name === "ip" ? "" : "addr_";
  return membersOf({
    [name]: `0x${hexOf(sites, site)}`,
    [`${prefix}sym`]: symbol?.name,
    [`${prefix}symoff`]: fields.has("symoff") ? symbol?.offset : undefined,
    [`${prefix}dso`]: fields.has("dso") ? mapping?.file.name : undefined,
  });
}

function instructionMembers(fields: ReadonlySet<Field>, encoding: EncoderContext, site: Site): string {
  if (!fields.has("insnlen") && !fields.has("insn") && !fields.has("disasm")) return "";
  const bytes = instructionAt(encoding, site);
  if (bytes.length === 0) return "";
  const disasm = fields.has("disasm") ? disassemble(encoding, site, bytes) : undefined;
  return chosen(fields, { insnlen: bytes.length, insn: bytesText(bytes), disasm });
}

function payloadMembers({ attr, type }: Shape, batch: SampleBatch, sample: number): string {
  const raw = batch.details.get(sample)?.raw;
  const kind = packetKindOf(attr);
  return raw ? membersOf({ synth: kind && readPayload(kind, raw), trace: type?.decode(raw) }) : "";
}

function callchainMembers(place: (site: Site) => string, { maxStack }: TextOptions): Members {
  return ({ callchains }, sample) => {
    const frames = Array.from(wordsOf(callchains, sample).subarray(0, maxStack), (site) => objectOf(place(site)));
    return `,"callchain":[${frames}]`;
  };
}

function branchStackMembers(place: (site: Site) => string): Members {
  return ({ lastBranches }, sample) => {
    const words = wordsOf(lastBranches, sample);
    const entries = Array.from(
      { length: words.length / 3 },
      (_, at) => `{"from":${objectOf(place(words[3 * at]))},"to":${objectOf(place(words[3 * at + 1]))}}`,
    );
    return `,"brstack":[${entries}]`;
  };
}

function wordsOf({ words, start, end }: Lists, sample: number): Int32Array {
  return words.subarray(start[sample], end[sample]);
}

function objectOf(members: string): string {
  return `{${members.slice(1)}}`;
}

function bySite(textOf: (site: Site) => string): (site: Site) => string {
  return remembered(new Map<Site, string>(), textOf);
}

function remembered<Key>(
  known: { get(key: Key): string | undefined; set(key: Key, text: string): void },
  textOf: (key: Key) => string,
): (key: Key) => string {
  return (key) => {
    let text = known.get(key);
    if (text === undefined) {
      text = textOf(key);
      known.set(key, text);
    }
    return text;
  };
}
