// What `itrace tail` prints for a person.

import { posix } from "node:path";
import { escapeText } from "../../base/escape.js";
import { shortName } from "../../base/short-name.js";
import { secondsText } from "../../output/text/line-start.js";
import { columnWidths } from "../column-widths.js";
import { functionText, type TailFrame } from "./frames.js";
import type { TraceEnding } from "./steps.js";
import type { TailCall, TailInstruction, TailLine, ThreadTail } from "./thread-tail.js";

/** For a thread that has exited, and for one that has not. */
const ENDINGS: Readonly<Record<TraceEnding, readonly [string, string]>> = {
  interrupted: ["died at an instruction that did not complete", "was interrupted before this instruction"],
  "system-call": ["ended in a system call", "is in a system call"],
  "untraced-code": ["left the traced code, and ended later", "left the traced code"],
  running: ["was running when its trace ended, and ended later", "was running when its trace ended"],
  gap: ["was last seen here before trace was lost, and ended later", "was last seen here before trace was lost"],
};

/** A column is padded no further, so that one long name does not push all lines apart. */
const MAX_COLUMN = 56;
const MAX_INDENT = 24;
/** A call with more inlined frames than this is not folded when it repeats. */
const MAX_INLINED = 56;
const GAP_ROW = ["(trace is missing here)"];

type Row = readonly string[];

export function threadText(thread: ThreadTail): string {
  const { comm, pid, tid, cpu, time, ending, exited, instruction, calls, lines, instructions } = thread;
  const where = [cpu >= 0 && `on CPU ${cpu}`, time !== null && `at ${secondsText(BigInt(time))}`].filter(Boolean);
  const text = [
    `${[comm, `${pid}/${tid}`, ...where].join(" ")} ${ENDINGS[ending][exited ? 0 : 1]}:`,
    `    ${bareHex(instruction.address)}  ${instruction.text ?? "(no code can be read at this address)"}`,
    ...section("stack, innermost first", stackRows(thread)),
    ...stepSection("call", calls, callRow),
    ...stepSection("line", lines, lineRow),
    ...stepSection("instruction", instructions, instructionRow),
  ];
  return text.map((line) => `${escapeText(line)}\n`).join("");
}

/** A run of equal frames, as in a recursion, takes two rows. */
function stackRows({ stack, isStackWhole }: ThreadTail): Row[] {
  const rows: Row[] = [];
  for (let at = 0; at < stack.length; ) {
    const length = stack.slice(at, at + MAX_INLINED).findIndex(({ inlined }) => !inlined) + 1 || 1;
    let end = at + length;
    while (end < stack.length && isSameFrame(stack[end], stack[end - length])) end++;
    const repeats = Math.floor((end - at) / length) - 1;
    for (const [index, frame] of stack.slice(at, at + length).entries())
      rows.push([`#${at + index}`, ...frameCells(frame)]);
    if (repeats > 1) rows.push([`(the same, ${repeats} more times)`]);
    at += length * (repeats > 1 ? repeats + 1 : 1);
  }
  return isStackWhole ? rows : [...rows, ["(callers from before the decoded trace are not known)"]];
}

function isSameFrame(a: TailFrame, b: TailFrame): boolean {
  return a.address === b.address && a.sym === b.sym && a.srcline === b.srcline;
}

function frameCells(frame: TailFrame): Row {
  const place = lineText(frame) ?? posix.basename(frame.dso ?? "");
  const marks = [frame.inlined && "inlined", frame.unconfirmed && "unconfirmed"].filter(Boolean).join(", ");
  return [functionText(frame) + (marks && ` (${marks})`), place, frame.source?.replaceAll("\t", " ") ?? ""];
}

/** Line 0 stands for code that belongs to no line. */
function lineText({ srcline }: TailFrame): string | undefined {
  return srcline?.replace(/:0$/, "");
}

function bareHex(address: string): string {
  return address.slice("0x".length);
}

function callRow({ function: name, depth, open, from }: TailCall): Row {
  const call = `${"  ".repeat(Math.min(depth, MAX_INDENT))}${shortName(name)}${open ? " (open)" : ""}`;
  return [call, from.address === null ? "" : `from ${functionText(from)} ${lineText(from) ?? ""}`];
}

function lineRow(line: TailLine): Row {
  return frameCells({ ...line, inlined: false });
}

function instructionRow(instruction: TailInstruction): Row {
  return [
    bareHex(instruction.address ?? ""),
    instruction.text ?? "",
    functionText(instruction),
    lineText(instruction) ?? "",
  ];
}

function stepSection<Step extends TailCall | TailLine>(
  noun: string,
  steps: readonly Step[] | undefined,
  rowOf: (step: Step) => Row,
): string[] {
  if (!steps?.length) return [];
  const rows = steps.flatMap((step) => {
    const row = [...(step.time === null ? [] : [secondsText(BigInt(step.time))]), ...rowOf(step)];
    return step.gapAfter ? [row, GAP_ROW] : [row];
  });
  return section(steps.length === 1 ? `last ${noun}` : `last ${steps.length} ${noun}s, oldest first`, rows);
}

/** A row of one cell is a remark, and spans the columns. */
function section(title: string, rows: readonly Row[]): string[] {
  const widths = columnWidths(
    rows.filter(({ length }) => length > 1),
    MAX_COLUMN,
  );
  const lines = rows.map((row) => `    ${row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  ")}`.trimEnd());
  return ["", `  ${title}`, ...lines];
}
