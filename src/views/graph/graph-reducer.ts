// The lines that one window adds to the call graph.

import { CallFlag, Ending } from "../../../synth/calls/call-event-kinds.js";
import type { CalledFunction } from "../../../synth/calls/call-events.js";
import {
  type CallStack,
  NO_FUNCTION,
  NO_ORDINAL,
  type OpenCall,
  type ThreadPosition,
} from "../../../synth/calls/open-call.js";
import { escapeText } from "../../base/escape.js";
import { shortName } from "../../base/short-name.js";
import { amountText, symbolOf } from "../amounts.js";
import type { CallReducer, CallWindow, WindowListener } from "../call-reducer.js";
import { fateOf, gapText, remarksOn } from "../calls/call.js";
import { CallLines } from "../calls/call-lines.js";
import { absencesText, ptwritesText, stackName, trapText } from "../calls/call-text.js";
import { GraphLines, NO_DURATION, Phrase, taskPhrase } from "./columns.js";

export interface GraphStyle {
  /** Prints the time column to the nanosecond. */
  readonly nanoseconds?: boolean;
  /** Shows the source line from which each call was made. */
  readonly lines?: boolean;
}

export const graphReducer: CallReducer<GraphStyle, never> = {
  name: "graph",
  create: (style, window) => new GraphWindow(style, window),
};

export function digitsOf({ nanoseconds }: GraphStyle): number {
  return nanoseconds ? 9 : 6;
}

/** How a function appears in a line. */
interface FunctionPhrases {
  readonly name: Phrase;
  /** With parentheses. */
  readonly call: Phrase;
}

/** A listener lasts for one window, and a function is worth encoding only once. */
const knownPhrases = new WeakMap<CalledFunction, FunctionPhrases>();
const OPENS = new Phrase(" {\n");
const RETURNS = new Phrase(";\n");
const JUMPS = new Phrase("; /* tail call */\n");
const CLOSES = new Phrase("} /* ");
const HAS_RETURNED = new Phrase(" */\n");
const HAS_JUMPED = new Phrase(" (tail call) */\n");

class GraphWindow implements WindowListener {
  private readonly out: GraphLines;
  private readonly lines: CallLines | undefined;
  private readonly phrases: FunctionPhrases[] = [];
  private readonly tasks = new Map<number, { comm: string; cpu: number; phrase: Phrase }>();
  private isAnnounced = false;

  constructor(
    style: GraphStyle,
    private readonly window: CallWindow<never>,
  ) {
    this.out = new GraphLines(window, digitsOf(style), window.out);
    this.lines = style.lines && window.code ? new CallLines(window.code) : undefined;
  }

  open(call: OpenCall): void {
    const { out } = this;
    out.time = call.isLate ? call.inferredAt : call.start;
    out.duration = NO_DURATION;
    this.startLine(call.stack, call.cpu, call.depth);
    out.add(this.phrasesOf(call.functionId).call);
    if (call.callFlags === 0 && call.ordinal === NO_ORDINAL && !this.lines) return out.add(OPENS);
    const remarks = joined([...this.entryRemarks(call), call.callFlags & CallFlag.Inferred ? "entry not seen" : ""]);
    out.addText(` {${remarks && ` /* ${remarks} */`}\n`);
  }

  close(call: OpenCall): void {
    this.out.duration = call.isWhole || call.total > 0 ? call.total : NO_DURATION;
    if (call.isOpened || call.isLate) this.closeBrace(call);
    else this.addLeaf(call);
  }

  gap(position: ThreadPosition, code: number): void {
    this.addComment(position, gapText(code));
  }

  write(position: ThreadPosition, value: bigint): void {
    this.addComment(position, `ptwrite ${ptwritesText([value])}`);
  }

  announce(): void {
    this.isAnnounced = true;
  }

  private addLeaf(call: OpenCall): void {
    const { out } = this;
    out.time = call.start;
    this.startLine(call.stack, call.cpu, call.depth);
    out.add(this.phrasesOf(call.functionId).call);
    if (isOrdinary(call) && !this.lines) return out.add(call.ending === Ending.Returned ? RETURNS : JUMPS);
    const remarks = joined([...this.entryRemarks(call), ...this.endRemarks(call)]);
    out.addText(`;${remarks && ` /* ${remarks} */`}\n`);
  }

  private closeBrace(call: OpenCall): void {
    const { out } = this;
    out.time = call.end;
    this.startLine(call.stack, call.endCpu, call.depth);
    out.add(CLOSES);
    out.add(this.phrasesOf(call.functionId).name);
    if (isOrdinary(call)) return out.add(call.ending === Ending.Returned ? HAS_RETURNED : HAS_JUMPED);
    const remarks = joined([ordinalText(call), ...this.endRemarks(call)]);
    out.addText(`${remarks && ` (${remarks})`} */\n`);
  }

  private addComment({ stack, time, cpu }: ThreadPosition, text: string): void {
    this.out.time = time;
    this.out.duration = NO_DURATION;
    this.startLine(stack, cpu, stack.top.depth + 1);
    this.out.addText(`/* ${text} */\n`);
  }

  private entryRemarks(call: OpenCall): string[] {
    return [ordinalText(call), trapText(call), escapeText(this.lines?.of(call) ?? "")];
  }

  private endRemarks(call: OpenCall): string[] {
    const remarks = remarksOn(fateOf(call));
    const { untraced, absences, switchedFrom, switchedTo, ptwrites } = call;
    if (untraced > 0) {
      const unit = this.window.hasTime ? "nanoseconds" : "instructions";
      const what = absencesText(absences, switchedFrom, switchedTo);
      remarks.push(`${amountText(untraced, unit)} ${symbolOf(unit)} untraced${what && `: ${what}`}`);
    }
    if (call.ordinal !== NO_ORDINAL && ptwrites) remarks.push(`ptwrite ${ptwritesText(ptwrites)}`);
    if (namesCaller(call)) remarks.push(`<-${nameOf(this.window.functions[call.callerId])}`);
    return remarks;
  }

  private startLine(stack: CallStack, cpu: number, depth: number): void {
    const task = this.taskOf(stack.thread, cpu);
    if (this.isAnnounced) this.addStackLine(stack, task);
    this.out.start(task, depth);
  }

  private addStackLine(stack: CallStack, task: Phrase): void {
    const { out } = this;
    const { duration } = out;
    this.isAnnounced = false;
    out.duration = NO_DURATION;
    out.start(task, 0);
    out.addText(
      `/* on another stack: ${stack.number === 0 ? "the thread's own" : escapeText(stackName(stack, this.window))} */\n`,
    );
    out.duration = duration;
  }

  private taskOf(index: number, cpu: number): Phrase {
    const thread = this.window.threads[index];
    let task = this.tasks.get(index);
    if (task?.cpu !== cpu || task.comm !== thread.comm) {
      task = { comm: thread.comm, cpu, phrase: taskPhrase(thread, cpu) };
      this.tasks.set(index, task);
    }
    return task.phrase;
  }

  private phrasesOf(functionId: number): FunctionPhrases {
    const { phrases } = this;
    while (phrases.length <= functionId) phrases.push(phrasesOf(this.window.functions[phrases.length]));
    return phrases[functionId];
  }
}

function phrasesOf(called: CalledFunction): FunctionPhrases {
  let phrases = knownPhrases.get(called);
  if (!phrases) {
    const name = nameOf(called);
    phrases = { name: new Phrase(name), call: new Phrase(name.endsWith(")") ? name : `${name}()`) };
    knownPhrases.set(called, phrases);
  }
  return phrases;
}

function nameOf({ name }: CalledFunction): string {
  return escapeText(shortName(name));
}

/** Whether there is no more to say of it than that it returned or made a tail call. */
function isOrdinary(call: OpenCall): boolean {
  const isPlain = call.ending <= Ending.TailCall && call.callFlags === 0 && call.ordinal === NO_ORDINAL;
  return isPlain && call.untraced === 0 && !namesCaller(call);
}

/** A tracer that sees no stack still knows the caller. */
function namesCaller(call: OpenCall): boolean {
  return call.below === call.stack.bottom && call.callerId !== NO_FUNCTION;
}

function ordinalText({ ordinal }: OpenCall): string {
  return ordinal === NO_ORDINAL ? "" : `#${ordinal}`;
}

function joined(remarks: readonly string[]): string {
  return remarks.filter(Boolean).join(", ");
}
