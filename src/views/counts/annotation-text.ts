import { escapeText } from "../../base/escape.js";
import { shortName } from "../../base/short-name.js";
import type { AnnotatedFunction, AnnotatedInstruction, AnnotatedLine } from "./annotation.js";

const MAX_TARGETS = 3;
const SHARE_WIDTH = "100.0%".length;

/** The instructions by address. Above each stretch of a line's code stands the line, with its count there. */
export function* annotationTextOf(functions: Iterable<AnnotatedFunction>): Generator<string> {
  let separator = "";
  for (const annotated of functions) {
    yield `${separator}${rowsOf(annotated).map(escapeText).join("\n")}\n`;
    separator = "\n";
  }
}

function rowsOf({ name, file, inlinedIn = [], calls, lines, instructions }: AnnotatedFunction): string[] {
  const total = instructions.reduce((sum, { count }) => sum + count, 0);
  const width = instructions.reduce((most, { count }) => Math.max(most, `${count}`.length), 5);
  const columnsOf = (count: number | string, share = ""): string =>
    `${String(count).padStart(width)}  ${share.padStart(SHARE_WIDTH)}`;
  const rows = [
    `# ${name} in ${file}: ${calls} ${calls === 1 ? "call" : "calls"}, ${total} instructions`,
    ...inlinedIn.map(({ sym, srcline }) => `# inlined in ${shortName(sym)} at ${srcline}`),
    `# ${columnsOf("count", "taken")}`,
  ];
  for (const stretch of stretchesOf(instructions)) {
    const [{ line }] = stretch;
    const most = stretch.reduce((greatest, { count }) => Math.max(greatest, count), 0);
    if (line !== undefined) rows.push(`  ${columnsOf(most)}  ${lineTextOf(lines[line], name)}`);
    for (const instruction of stretch) {
      const { count, taken, address, text } = instruction;
      const share = taken === undefined || count === 0 ? "" : shareOf(taken, count);
      rows.push(`  ${columnsOf(count, share)}      ${address.toString(16)}:  ${text}${targetsTextOf(instruction)}`);
    }
  }
  return rows;
}

/** Runs of instructions with one line. An instruction without a line goes with those before it. */
function stretchesOf(instructions: readonly AnnotatedInstruction[]): AnnotatedInstruction[][] {
  const stretches: AnnotatedInstruction[][] = [];
  for (const instruction of instructions) {
    const last = stretches.at(-1);
    if (last && (instruction.line ?? last[0].line) === last[0].line) last.push(instruction);
    else stretches.push([instruction]);
  }
  return stretches;
}

function lineTextOf({ srcline, sym, source }: AnnotatedLine, host: string): string {
  const place = sym === host ? srcline : `${srcline} (${shortName(sym)})`;
  return source === undefined ? place : `${place}  ${source.trim().replaceAll("\t", " ")}`;
}

function targetsTextOf({ count: total, targets = [] }: AnnotatedInstruction): string {
  if (targets.length < 2) return targets.map(({ sym }) => ` <${shortName(sym)}>`).join("");
  const first = targets.slice(0, MAX_TARGETS).map(({ sym, count }) => `${shareOf(count, total)} <${shortName(sym)}>`);
  return `  ${first.join(", ")}${targets.length > MAX_TARGETS ? ` and ${targets.length - MAX_TARGETS} more` : ""}`;
}

/** Only "never" is 0%, and only "always" is 100%. */
function shareOf(part: number, whole: number): string {
  const percent = (100 * part) / whole;
  return `${(part > 0 && part < whole ? Math.min(Math.max(percent, 0.1), 99.9) : percent).toFixed(1)}%`;
}
