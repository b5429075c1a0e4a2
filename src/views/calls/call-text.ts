// What the graph and the timeline say of calls, beyond how they ended.

import { CallFlag, Untraced } from "../../../synth/calls/call-event-kinds.js";
import { type CallStack, ON_OTHER_STACK, type OpenCall } from "../../../synth/calls/open-call.js";
import { hexText } from "../../base/escape.js";
import { shortName } from "../../base/short-name.js";
import type { CallTables } from "./call.js";

/** For the first function of a traced kernel. Else empty. */
export function trapText({ callFlags }: Pick<OpenCall, "callFlags">): string {
  return callFlags & CallFlag.Interrupt ? "interrupt or fault" : callFlags & CallFlag.SystemCall ? "system call" : "";
}

export function ptwritesText(values: readonly bigint[]): string {
  return values.map(hexText).join(" ");
}

/** For a fiber or goroutine: its number in the run, and its outermost function. */
export function stackName({ id, bottom }: CallStack, { functions }: CallTables): string {
  const outermost = bottom.above && functions[bottom.above.functionId];
  return outermost ? `stack ${id} (${shortName(outermost.name)})` : `stack ${id}`;
}

/**
 * Says what some untraced time was, from its bits and the processors of its last switch. It is empty if that is not
 * known. `wrapper` is the function that made the system call.
 */
export function absencesText(absences: number, from: number, to: number, wrapper = ""): string {
  const isKnown = from >= 0 && to >= 0;
  const move = !isKnown ? "" : from === to ? ` on CPU ${from}` : ` from CPU ${from} to ${to}`;
  const texts: readonly [bit: number, text: string][] = [
    [1 << Untraced.SystemCall, `system call${wrapper && ` in ${wrapper}`}`],
    [1 << Untraced.Interrupt, "interrupt or fault"],
    [1 << Untraced.SwitchedOut, `switched out${move}`],
    [1 << Untraced.Gap, "gap"],
    [1 << Untraced.Filtered, "outside the address filter"],
    [ON_OTHER_STACK, "on another stack"],
  ];
  return texts.flatMap(([bit, text]) => (absences & bit ? text : [])).join(" + ");
}
