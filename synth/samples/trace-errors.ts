import { TraceErrorCode } from "../../decoder/flow/rows.js";
import type { Switches } from "../itrace-options.js";
import type { TraceFault } from "./sample-batch.js";

/** The type of every error in an instruction trace. */
const INSTRUCTION_TRACE = 1;

// Programs that parse perf's output tell errors apart by these words.
const MESSAGES = new Map<number, string>([
  [TraceErrorCode.BadPacket, "Bad packet"],
  [TraceErrorCode.NoInstruction, "Failed to get instruction"],
  [TraceErrorCode.Mismatch, "Trace doesn't match instruction"],
  [TraceErrorCode.Overflow, "Overflow packet"],
  [TraceErrorCode.LostData, "Lost trace data"],
  [TraceErrorCode.EndlessLoop, "Never-ending loop"],
  [TraceErrorCode.BrokenPtwrite, "Broken emulated ptwrite"],
]);

export function faultOf(code: number): TraceFault {
  return { type: INSTRUCTION_TRACE, code, message: MESSAGES.get(code) ?? `Error ${code}` };
}

/** Whether `e`, with its flags, asks for errors of this code. */
export function isErrorWanted(errors: Switches | undefined, code: number): boolean {
  if (!errors) return false;
  if (code === TraceErrorCode.Overflow) return !errors.off.includes("o");
  return code !== TraceErrorCode.LostData || !errors.off.includes("l");
}
