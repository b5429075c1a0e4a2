import { ItraceError } from "../base/errors.js";

export interface EventField {
  readonly name: string;
  readonly kind: "integer" | "string" | "array" | "stack";
  /** `__data_loc` and `__rel_loc` fields hold only the place of their data; a relative one counts from its own end. */
  readonly location: "fixed" | "dynamic" | "relative";
  readonly offset: number;
  /** Zero for an array that runs to the end of the payload. */
  readonly size: number;
  readonly elementSize: number;
  readonly signed: boolean;
}

/** What a `format` file of tracefs says about one event. */
export interface EventFormat {
  readonly id: number;
  readonly system: string;
  readonly name: string;
  /** The `common_*` fields that start every payload. */
  readonly commonFields: readonly EventField[];
  readonly fields: readonly EventField[];
  /** The text after `print fmt:`. */
  readonly printFormat: string;
}

const INTEGER_SIZES = [1, 2, 4, 8];
const MAX_FIELD_LINE = 1024;
const FIELD = /^field(?: special)?:([^;]+);\s*offset:(\d{1,9});\s*size:(\d{1,9});(?:\s*signed:(\d);)?/;
const CHARACTER = /^(?:const )?char$/;

/** The size of a C integer type as the kernel spells it, if it is a well-known one. */
export function sizeOfType(type: string, longSize: number): number | undefined {
  if (type.endsWith("*")) return longSize;
  const bits = /^(?:const )?(?:__)?(?:[us]|le|be|u?int)(8|16|32|64)(?:_t)?$/.exec(type);
  if (bits) return Number(bits[1]) / 8;
  if (/\b(?:char|bool)$/.test(type)) return 1;
  if (/\bshort\b/.test(type)) return 2;
  if (/\blong long\b/.test(type)) return 8;
  if (/\b(?:long|s?size_t)\b/.test(type)) return longSize;
  return /\b(?:int|unsigned|pid_t|gfp_t)$/.test(type) ? 4 : undefined;
}

export function parseEventFormat(text: string, system: string, longSize: number): EventFormat {
  const printAt = text.indexOf("\nprint fmt:");
  const head = printAt < 0 ? text : text.slice(0, printAt);
  const name = /^name: (\S+)/.exec(head)?.[1];
  const id = eventId(head);
  if (name === undefined || id === undefined) throw damaged(system, "has no name or no ID");
  const all = head
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.startsWith("field"))
    .map((line) => parseField(line, `${system}:${name}`, longSize));
  const firstOwn = all.findIndex((field) => !field.name.startsWith("common_"));
  const commonCount = firstOwn < 0 ? all.length : firstOwn;
  const printFormat = printAt < 0 ? "" : text.slice(printAt + "\nprint fmt:".length).trim();
  return { id, system, name, commonFields: all.slice(0, commonCount), fields: all.slice(commonCount), printFormat };
}

export function eventId(formatText: string): number | undefined {
  const digits = /^ID: (\d{1,9})$/m.exec(formatText)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

function parseField(line: string, event: string, longSize: number): EventField {
  const match = line.length <= MAX_FIELD_LINE ? FIELD.exec(line) : null;
  const declaration = match && parseDeclaration(match[1]);
  if (!match || !declaration) throw damaged(event, `has a malformed field: ${JSON.stringify(line.slice(0, 80))}`);
  const { name, type, location, dimension } = declaration;
  const size = Number(match[3]);
  const place = { name, location, offset: Number(match[2]), size, signed: match[4] === "1" };
  if (location === "fixed" && dimension === undefined) {
    return INTEGER_SIZES.includes(size)
      ? { ...place, kind: "integer", elementSize: size }
      : { ...place, kind: "array", elementSize: 1, signed: false };
  }
  if (CHARACTER.test(type)) return { ...place, kind: "string", elementSize: 1 };
  if (event.startsWith("synthetic:") && /\blong$/.test(type) && location === "dynamic") {
    return { ...place, kind: "stack", elementSize: longSize, signed: false };
  }
  const stated = location === "fixed" ? size / Number(dimension) : 0;
  const elementSize = INTEGER_SIZES.includes(stated) ? stated : sizeOfType(type, longSize);
  return { ...place, kind: "array", elementSize: elementSize ?? 1, signed: place.signed && elementSize !== undefined };
}

/** Takes apart `int x`, `char x[16]` and `__data_loc char[] x`. */
function parseDeclaration(text: string) {
  const dimension = /\[([^\]]*)\]/.exec(text)?.[1];
  const words = text.replace(/\[[^\]]*\]/g, " ").match(/\w+|\*/g) ?? [];
  const location: EventField["location"] =
    words[0] === "__data_loc" ? "dynamic" : words[0] === "__rel_loc" ? "relative" : "fixed";
  const name = words.pop();
  if (name === undefined || words.length === 0) return undefined;
  return { name, type: words.slice(location === "fixed" ? 0 : 1).join(" "), location, dimension };
}

function damaged(event: string, problem: string): ItraceError {
  return new ItraceError("CORRUPT", `the format of the trace event ${JSON.stringify(event)} ${problem}`);
}
