import { ItraceError } from "../../base/errors.js";
import { type EventAttr, EventType, SampleType } from "../../perf-data/attr.js";
import { carriesIpc, isBranchEvent, isSynthesized, PACKET_EVENT_TYPE } from "../../perf-data/event-kinds.js";

// biome-ignore format: a table
const FIELDS = [
  "comm", "pid", "tid", "cpu", "time", "period", "event", "flags", "trace", "synth", "callindent", "ip", "addr", "sym",
  "symoff", "dso", "brstack", "brstacksym", "brstackoff", "insnlen", "insn", "disasm", "ipc", "srcline", "srccode",
] as const;
export type Field = (typeof FIELDS)[number];

/** perf's other fields. They are never printed, so removing one is harmless. */
// biome-ignore format: a table
const UNSUPPORTED = [
  "bpf-output", "brcntr", "brstackdisasm", "brstackinsn", "brstackinsnlen", "cgroup", "code_page_size", "data_page_size",
  "data_src", "ins_lat", "iregs", "machine_pid", "metric", "misc", "phys_addr", "retire_lat", "tod", "uregs", "vcpu", "weight",
];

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

/** Records other than samples that can be printed. */
export type ShownRecords = "mmap" | "task" | "switch";

export interface TextOptions {
  readonly fields: readonly FieldChoice[];
  readonly nanoseconds: boolean;
  readonly hidesCallchains: boolean;
  readonly json?: boolean;
  /** The line that times count from, if they are not absolute. */
  readonly timeSince?: "first" | "previous";
  readonly maxStack?: number;
  readonly shown?: readonly ShownRecords[];
  /** Gives file names a fixed width. */
  readonly alignsFiles?: boolean;
  readonly showsInlined?: boolean;
  /** Names a source file by its whole path. */
  readonly showsSourcePaths?: boolean;
  /** The formats of the recording's tracepoints. */
  readonly tracingData?: Uint8Array;
}

const KIND_OF_TYPE = new Map<number, Kind>([
  [EventType.Hardware, "hw"],
  [EventType.Software, "sw"],
  [EventType.Tracepoint, "trace"],
  [EventType.Raw, "raw"],
  [EventType.Breakpoint, "break"],
  [PACKET_EVENT_TYPE, "synth"],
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
/**
 * Asked for by name, these are printed as -1 and 0 where samples lack them, so that all events have the same columns.
 */
const HAVE_STAND_INS: Field[] = ["cpu", "addr"];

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
    if (UNSUPPORTED.includes(name)) fail(`perf's field '${name}' is not supported`);
    return FIELDS.find((field) => field === name) ?? fail(`'${name}' is not one of ${FIELDS.join(", ")}`);
  };
  const added = words.filter((word) => !word.startsWith("-")).map(fieldOf);
  const removed = words.filter((word) => word.startsWith("-") && !UNSUPPORTED.includes(word.slice(1))).map(fieldOf);
  if (kind && kind !== "trace" && added.includes("trace")) fail("only tracepoints have the field 'trace'");
  return { kind, isWhole: changes.length === 0, added, removed };
}

/** The fields to print for an event. Those that its samples lack are left out. */
export function fieldsFor(attr: EventAttr, options: TextOptions, events: readonly EventAttr[]): Set<Field> {
  const kind = KIND_OF_TYPE.get(attr.type);
  const choices = options.fields.filter((choice) => choice.kind === undefined || choice.kind === kind);
  const isCustom = choices.some(({ added, removed }) => [...added, ...removed].some((field) => field !== "flags"));
  let fields = new Set(options.json ? jsonFields(attr) : textFields(attr, kind, isCustom, options));
  for (const choice of choices) {
    fields = new Set([...(choice.isWhole ? [] : fields), ...choice.added]);
    for (const field of choice.removed) fields.delete(field);
  }
  if (fields.size > 0 && !options.json && comesWithCallchains(attr, options, events)) {
    for (const field of ["ip", "sym"] as const)
      if (!choices.some((choice) => choice.removed.includes(field))) fields.add(field);
  }
  for (const [field, bit] of NEEDS) {
    const hasStandIn = HAVE_STAND_INS.includes(field) && choices.some((choice) => choice.added.includes(field));
    if (!(attr.sampleType & bit) && !hasStandIn) fields.delete(field);
  }
  if (kind !== "trace") fields.delete("trace");
  if (kind !== "synth") fields.delete("synth");
  if (!carriesIpc(attr)) fields.delete("ipc");
  return fields;
}

export function asksFor(field: Field, options: TextOptions): boolean {
  return options.fields.some((choice) => choice.added.includes(field));
}

export function showsCallchain(attr: EventAttr, options: TextOptions): boolean {
  return (attr.sampleType & SampleType.Callchain) !== 0 && !options.hidesCallchains;
}

/** perf adds `ip` and `sym` to a type of event that synthesis brings in, if there are call chains by then. */
function comesWithCallchains({ type }: EventAttr, options: TextOptions, events: readonly EventAttr[]): boolean {
  const first = events.findIndex((event) => event.type === type);
  return isSynthesized(events[first]) && events.slice(0, first + 1).some((event) => showsCallchain(event, options));
}

/**
 * As in perf, a branch's target and a tracepoint's call chain come by themselves only while the fields are not custom.
 */
function textFields(attr: EventAttr, kind: Kind | undefined, isCustom: boolean, options: TextOptions): Field[] {
  if (kind === "trace") return [...WHO, "trace", ...(showsCallchain(attr, options) && !isCustom ? WHERE : [])];
  if (kind === "synth") return [...WHO, ...WHERE, "synth"];
  const hasAddress = kind === "raw" || (isBranchEvent(attr) && !isCustom);
  return [...WHO, ...WHERE, "period", ...(hasAddress ? ["addr" as const] : [])];
}

function jsonFields(attr: EventAttr): Field[] {
  return [
    ...WHO,
    ...WHERE,
    ...(["pid", "period", "flags", "addr", "trace", "synth", "ipc"] as const),
    ...(attr.sampleType & SampleType.BranchStack ? ["brstack" as const] : []),
  ];
}
