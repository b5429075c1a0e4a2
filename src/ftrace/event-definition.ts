import { ItraceError } from "../base/errors.js";
import { type EventField, sizeOfType } from "./event-format.js";

/** An event that itrace makes, before it has an id. */
export interface EventDefinition {
  readonly system: string;
  readonly name: string;
  readonly fields: readonly DefinedField[];
  readonly printFormat: string;
}

export interface DefinedField extends EventField {
  /** As in a `format` file: `__data_loc char[] name`. */
  readonly declaration: string;
}

/** The size of the `common_*` fields. */
const HEADER_SIZE = 8;
/** The kernel gives each field of a synthetic event a slot of 8 bytes, and each fixed string one of 256. */
const SLOT_SIZE = 8;
const STRING_SLOT_SIZE = 256;
const MAX_FIELDS = 64;
const FRAMES_FOR_PERF = 16;
const NAME = /^[A-Za-z_]\w{0,127}$/;
const INTEGER_TYPE = /^(?:[us](?:8|16|32|64)|(?:unsigned )?(?:char|short|int|long|long long)|bool|pid_t|gfp_t)$/;

export const FUNCTION_EVENT: EventDefinition = {
  system: "ftrace",
  name: "function",
  fields: layOut(["unsigned long ip", "unsigned long parent_ip"]),
  printFormat: '" %ps <-- %ps", (void *)REC->ip, (void *)REC->parent_ip',
};

/** Defines `synthetic:NAME` from fields in the kernel's syntax: `u64 lat; char name[]; unsigned long stack[]`. */
export function defineSyntheticEvent(name: string, fieldList: string): EventDefinition {
  if (!NAME.test(name)) throw invalid(`${JSON.stringify(name)} is not a C identifier`);
  const declarations = fieldList
    .split(";")
    .map((text) => text.trim().replace(/\s+/g, " "))
    .filter((text) => text !== "");
  if (declarations.length === 0) throw invalid(`${name} has no fields`);
  if (declarations.length > MAX_FIELDS) throw new ItraceError("LIMIT", `${name} has more than ${MAX_FIELDS} fields`);
  const fields = layOut(declarations);
  const repeated = fields.find((field, index) => fields.findIndex((other) => other.name === field.name) < index);
  if (repeated) throw invalid(`${name} has two fields named ${repeated.name}`);
  const conversions = fields.map(conversionOf);
  const template = fields.map((field, index) => `${field.name}=${conversions[index].template}`).join(", ");
  const printFormat = [`"${template}"`, ...conversions.flatMap(({ args }) => args)].join(", ");
  return { system: "synthetic", name, fields, printFormat };
}

function layOut(declarations: string[]): DefinedField[] {
  let offset = HEADER_SIZE;
  return declarations.map((declaration) => {
    const field = { ...parseField(declaration), offset };
    offset += slotSize(field);
    return field;
  });
}

function slotSize(field: EventField): number {
  return field.kind === "string" && field.location === "fixed" ? STRING_SLOT_SIZE : SLOT_SIZE;
}

/** Where the data of dynamic fields starts. */
export function fixedSizeOf({ fields }: EventDefinition): number {
  return fields.reduce((size, field) => size + slotSize(field), HEADER_SIZE);
}

function parseField(declaration: string): Omit<DefinedField, "offset"> {
  const [, type = "", name = "", dimension] = /^([\w ]+) (\w+) ?(?:\[(\d*)\])?$/.exec(declaration) ?? [];
  const bad = (problem: string): ItraceError => invalid(`the field ${JSON.stringify(declaration)} ${problem}`);
  if (!NAME.test(name)) throw bad("is not of the form TYPE NAME");
  if (name.startsWith("common_")) throw bad("has a name that the kernel reserves");
  const size = INTEGER_TYPE.test(type) ? sizeOfType(type, 8) : undefined;
  if (size === undefined) throw bad("has an unknown type: use u8…u64, s8…s64, char, int, long, bool or pid_t");
  const common = { name, elementSize: size, signed: !/^(?:u|bool|gfp_t)/.test(type) };
  if (dimension === undefined) return { ...common, kind: "integer", location: "fixed", size, declaration };
  const dynamic = { location: "dynamic", size: SLOT_SIZE, declaration: `__data_loc ${type}[] ${name}` } as const;
  if (/^(?:unsigned )?long$/.test(type)) return { ...common, ...dynamic, kind: "stack" };
  if (type !== "char") throw bad("is an array, but only strings (char x[]) and stacks (long x[]) can be");
  if (dimension === "") return { ...common, ...dynamic, kind: "string" };
  const length = Number(dimension);
  if (length < 1 || length > STRING_SLOT_SIZE) throw bad(`must have a length from 1 to ${STRING_SLOT_SIZE}`);
  return { ...common, kind: "string", location: "fixed", size: length, declaration: `char ${name}[${length}]` };
}

function conversionOf({ kind, location, name, size, signed }: DefinedField): { template: string; args: string[] } {
  if (kind === "stack") return stackConversion(name);
  if (kind === "string")
    return { template: "%s", args: [location === "fixed" ? `REC->${name}` : `__get_str(${name})`] };
  // perf extends no sign by itself, so the conversion has to name the size.
  const length = { 1: "hh", 2: "h", 8: "ll" }[size] ?? "";
  return { template: `%${length}${signed ? "d" : "u"}`, args: [`REC->${name}`] };
}

/**
 * perf knows neither `__get_stacktrace` nor loops, so it gets the innermost frames one by one. `%.0llx` prints nothing
 * for 0, and perf counts the index of a dynamic array in bytes.
 */
function stackConversion(name: string): { template: string; args: string[] } {
  const has = (frame: number): string => `(__get_dynamic_array_len(${name}) > ${frame * 8})`;
  const frames = Array.from({ length: FRAMES_FOR_PERF }, (_, index) => [
    index === 0 ? '""' : `${has(index + 1)} ? "," : ""`,
    `${has(index + 1)} ? ((u64 *)__get_dynamic_array(${name}))[${8 * (index + 1)}] : 0`,
  ]);
  return {
    template: `${"%s%.0llx".repeat(FRAMES_FOR_PERF)}%s`,
    args: [...frames.flat(), `${has(FRAMES_FOR_PERF + 1)} ? ",..." : ""`],
  };
}

const COMMON_FIELDS = [
  { declaration: "unsigned short common_type", offset: 0, size: 2, signed: false },
  { declaration: "unsigned char common_flags", offset: 2, size: 1, signed: false },
  { declaration: "unsigned char common_preempt_count", offset: 3, size: 1, signed: false },
  { declaration: "int common_pid", offset: 4, size: 4, signed: true },
];

export function fieldLines(fields: readonly (typeof COMMON_FIELDS)[number][]): string {
  return fields
    .map(({ declaration, offset, size, signed }) => {
      return `\tfield:${declaration};\toffset:${offset};\tsize:${size};\tsigned:${Number(signed)};\n`;
    })
    .join("");
}

/** The event's `format` file. */
export function formatText({ name, fields, printFormat }: EventDefinition, id: number): string {
  return `name: ${name}\nID: ${id}\nformat:\n${fieldLines(COMMON_FIELDS)}\n${fieldLines(fields)}\nprint fmt: ${printFormat}\n`;
}

function invalid(problem: string): ItraceError {
  return new ItraceError("USAGE", `bad synthetic event: ${problem}`);
}
