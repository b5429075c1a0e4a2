import { type DwarfCursor, Encoding } from "./dwarf-cursor.js";

/** More than the longest header of a language-specific data area. */
const MAX_HEADER_SIZE = 48;

/**
 * The landing pad that a function's table in `.gcc_except_table` names for an instruction. All positions are addresses;
 * `open` gives a cursor over some bytes at one.
 */
export function findLandingPad(
  open: (address: number, length: number) => DwarfCursor,
  lsda: number,
  functionStart: number,
  instruction: number,
): number | undefined {
  const header = open(lsda, MAX_HEADER_SIZE);
  const padBase = header.pointer(header.byte()) ?? functionStart;
  if (header.byte() !== Encoding.Omitted) header.unsigned(); // where the types are
  const encoding = header.byte();
  const length = header.unsigned();
  if (header.failed) return undefined;
  const callSites = open(header.here, length);
  while (callSites.hasMore) {
    const start = functionStart + callSites.value(encoding);
    const end = start + callSites.value(encoding);
    const pad = callSites.value(encoding);
    callSites.unsigned(); // the action
    if (callSites.failed || instruction < start) break;
    if (instruction < end) return pad === 0 ? undefined : padBase + pad;
  }
  return undefined;
}
