// A member or an element is written with a comma after it. Closing its object or array takes the last comma back.

import { escapeJson } from "../../base/escape.js";
import type { ChunkWriter } from "../chunk-writer.js";
import { writeAscii } from "../text/parts.js";

const COMMA = 0x2c;

/** Undefined values are left out. A 64-bit integer does not fit a JSON reader's numbers, so it becomes a string. */
export function membersOf(values: object): string {
  return plainMembers(JSON.stringify(values, (_, value) => (typeof value === "bigint" ? String(value) : value)));
}

/** As `membersOf`, and much sooner, for values without bigints. */
export function simpleMembersOf(values: Record<string, string | number | readonly object[] | undefined>): string {
  return plainMembers(JSON.stringify(values));
}

function plainMembers(json: string): string {
  return json === "{}" ? "" : `${escapeJson(json).slice(1, -1)},`;
}

export function objectOf(members: string): string {
  return `{${members.slice(0, -1)}}`;
}

/** The last byte that was written is always in the current chunk, as only the next write sends that away. */
export function close(end: string, out: ChunkWriter): void {
  if (out.bytes[out.at - 1] === COMMA) out.at--;
  writeAscii(end, out);
}
