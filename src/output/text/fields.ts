import { ItraceError } from "../../errors.js";
import { type EventAttr, EventType, SampleType } from "../../perf-data/attr.js";
import { isBranchEvent } from "../../session/synthesized-attrs.js";

// biome-ignore format: a table
const FIELDS = [
  "comm", "pid", "tid", "cpu", "time", "period", "event", "flags", "ip", "addr", "sym", "symoff", "dso", "brstack",
] as const;
export type Field = (typeof FIELDS)[number];

/** The kinds of event that `-F KIND:...` can name. */
const KINDS = ["hw", "sw", "trace", "raw", "break", "synth"] as const;
type Kind = (typeof KINDS)[number];

/** One `-F`: a whole list, or changes to the one before. */
export interface FieldChoice {
  readonly kind: Kind | undefined;
  readonly isWhole: boolean;
  readonly added: readonly Field[];
  readonly removed: readonly Field[];
}

export interface TextOptions {
  readonly fields: readonly FieldChoice[];
  readonly nanoseconds: boolean;
  readonly hidesCallchains: boolean;
}

const SYNTH_EVENT_TYPE = 2 ** 31;
const KIND_OF_TYPE = new Map<number, Kind>([
  [EventType.Hardware, "hw"],
  [EventType.Software, "sw"],
  [EventType.Tracepoint, "trace"],
  [EventType.Raw, "raw"],
  [EventType.Breakpoint, "break"],
  [SYNTH_EVENT_TYPE, "synth"],
]);

const WHO: Field[] = ["comm", "tid", "cpu", "time", "event"];
const WHERE: Field[] = ["ip", "sym", "symoff", "dso"];
const NEEDS = new Map<Field, SampleType>([
  ["comm", SampleType.Tid],
  ["pid", SampleType.Tid],
  ["tid", SampleType.Tid],
  ["cpu", SampleType.Cpu],
  ["time", SampleType.Time],
  ["ip", SampleType.Ip],
  ["addr", SampleType.Addr],
]);

export function parseFieldChoice(text: string): FieldChoice {
  const fail = (reason: string): never => {
    throw new ItraceError("USAGE", `bad fields '${text}': ${reason}`);
  };
  const [, kindName, list] = /^(?:([^:]*):)?(.*)$/s.exec(text) ?? [];
  const kind = KINDS.find((name) => name === kindName);
  if (kindName !== undefined && !kind) fail(`the kind of event must be one of ${KINDS.join(", ")}`);
  const words = list
    .split(",")
    .map((word) => word.trim())
    .filter((word) => word !== "");
  if (words.length === 0 && !kind) fail("the list is empty");
  const changes = words.filter((word) => /^[+-]/.test(word));
  if (changes.length > 0 && changes.length < words.length) fail("a list cannot be mixed with +field and -field");
  const fieldOf = (word: string): Field => {
    const name = word.replace(/^[+-]/, "");
    return FIELDS.find((field) => field === name) ?? fail(`'${name}' is not one of ${FIELDS.join(", ")}`);
  };
  return {
    kind,
    isWhole: changes.length === 0,
    added: words.filter((word) => !word.startsWith("-")).map(fieldOf),
    removed: words.filter((word) => word.startsWith("-")).map(fieldOf),
  };
}

/** The fields to print for an event. Those that its samples lack are left out. */
export function fieldsFor(attr: EventAttr, options: TextOptions): Set<Field> {
  const kind = KIND_OF_TYPE.get(attr.type);
  let fields = new Set(defaultFields(attr, kind, options));
  for (const choice of options.fields) {
    if (choice.kind !== undefined && choice.kind !== kind) continue;
    fields = new Set([...(choice.isWhole ? [] : fields), ...choice.added]);
    for (const field of choice.removed) fields.delete(field);
  }
  for (const [field, bit] of NEEDS) if (!(attr.sampleType & bit)) fields.delete(field);
  return fields;
}

export function showsCallchain(attr: EventAttr, options: TextOptions): boolean {
  return (attr.sampleType & SampleType.Callchain) !== 0 && !options.hidesCallchains;
}

function defaultFields(attr: EventAttr, kind: Kind | undefined, options: TextOptions): Field[] {
  if (kind === "trace") return showsCallchain(attr, options) ? [...WHO, ...WHERE] : WHO;
  if (kind === "synth") return [...WHO, ...WHERE];
  return [...WHO, ...WHERE, "period", ...(isBranchEvent(attr) || kind === "raw" ? ["addr" as const] : [])];
}
