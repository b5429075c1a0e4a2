// The call graph, in the layout of the kernel's function_graph tracer.

import type { CallListener, ThreadPosition } from "../../synth/calls/assembler.js";
import { CallFlag, Ending } from "../../synth/calls/call-event-kinds.js";
import type { CallSource } from "../../synth/calls/call-events.js";
import { type CallStack, NO_FUNCTION, type OpenCall } from "../../synth/calls/open-call.js";
import { escapeText } from "../base/escape.js";
import type { Sink } from "../base/files/destination.js";
import { amountText, symbolOf, type Unit } from "./amounts.js";
import { fateOf, gapText, remarksOn } from "./call.js";
import type { CallPass } from "./view.js";

export interface GraphStyle {
  /** Prints the time column to the nanosecond. */
  readonly nanoseconds?: boolean;
}

/** Deeper calls show their depth as a number, so that the text does not grow with the square of a recursion. */
const MAX_INDENT = 128;
const NO_DURATION = " ".repeat(13);
/** The kernel's marks for long calls, by nanoseconds. */
const MARKS = Object.entries({ $: 1e9, "@": 1e8, "*": 1e7, "#": 1e6, "!": 1e5, "+": 1e4 });

export function writeGraph(pass: CallPass, sink: Sink, { nanoseconds }: GraphStyle): Promise<void> {
  const graph = new GraphText(pass.source, pass.unit, nanoseconds ? 9 : 6);
  return pass.run(graph, () => sink.write(Buffer.from(graph.take())));
}

class GraphText implements CallListener {
  private text: string;
  private readonly names: string[] = [];
  private readonly threads: { comm: string; column: string; stack: CallStack | undefined }[] = [];

  constructor(
    private readonly source: CallSource,
    private readonly unit: Unit,
    private readonly digits: number,
  ) {
    const clock = (source.hasTime ? "TIME" : "INSN").padStart(digits + 3);
    this.text = `#${clock}        CPU  TASK/PID         DURATION        FUNCTION CALLS\n`;
  }

  take(): string {
    const { text } = this;
    this.text = "";
    return text;
  }

  open({ stack, start, isLate, inferredAt, callFlags, cpu, depth, functionId }: OpenCall): void {
    const body = `${this.callText(functionId)} {${callFlags & CallFlag.Inferred ? " /* entry not seen */" : ""}`;
    this.addLine({ stack, time: isLate ? inferredAt : start, cpu }, NO_DURATION, depth, body);
  }

  close(call: OpenCall): void {
    const { stack, cpu, depth, functionId } = call;
    const remarks = this.remarksText(call);
    const duration = call.isWhole || call.total > 0 ? this.durationText(call.total) : NO_DURATION;
    if (call.isOpened || call.isLate) {
      const body = `} /* ${this.nameOf(functionId)}${remarks && ` (${remarks})`} */`;
      this.addLine({ stack, time: call.end, cpu: call.endCpu }, duration, depth, body);
    } else {
      const body = `${this.callText(functionId)};${remarks && ` /* ${remarks} */`}`;
      this.addLine({ stack, time: call.start, cpu }, duration, depth, body);
    }
    if (call.ending === Ending.Gap) this.forgetStack(stack);
  }

  gap(position: ThreadPosition, code: number): void {
    this.addLine(position, NO_DURATION, position.stack.top.depth + 1, `/* ${gapText(code)} */`);
    this.forgetStack(position.stack);
  }

  /** After a gap, a fresh stack is no news. */
  private forgetStack({ thread }: CallStack): void {
    this.threads[thread].stack = undefined;
  }

  private remarksText(call: OpenCall): string {
    const namesCaller = call.below === call.stack.bottom && call.callerId !== NO_FUNCTION;
    if (call.ending === Ending.Returned && call.callFlags === 0 && call.untraced === 0 && !namesCaller) return "";
    const remarks = remarksOn(fateOf(call));
    if (call.untraced > 0) remarks.push(`${amountText(call.untraced, this.unit)} ${symbolOf(this.unit)} untraced`);
    if (namesCaller) remarks.push(`<-${this.nameOf(call.callerId)}`);
    return remarks.join(", ");
  }

  private addLine({ stack, time, cpu }: ThreadPosition, duration: string, depth: number, body: string): void {
    const { comm, tid } = this.source.threads[stack.thread];
    let thread = this.threads[stack.thread];
    if (thread?.comm !== comm) {
      thread = { comm, column: centred(tid < 0 ? "" : `${escapeText(comm.slice(0, 7)) || "<...>"}-${tid}`, 14), stack };
      this.threads[stack.thread] = thread;
    }
    const columns = `${this.timeText(time)} | ${cpu < 0 ? "    " : `${cpu})`.padStart(4)} ${thread.column} | `;
    if (thread.stack && thread.stack !== stack) this.text += `${columns}${NO_DURATION} |  /* on another stack */\n`;
    thread.stack = stack;
    const indent = depth <= MAX_INDENT ? "  ".repeat(depth) : `${"  ".repeat(MAX_INDENT)}[${depth}] `;
    this.text += `${columns}${duration} |  ${indent}${body}\n`;
  }

  private timeText(time: number): string {
    const { digits, source } = this;
    if (!source.hasTime) return String(time).padStart(digits + 6);
    const seconds = Math.floor(time / 1e9);
    const fraction = String(time - seconds * 1e9 + 1e9).slice(1, 1 + digits);
    return `${String(Math.round(Number(source.origin) / 1e9) + seconds).padStart(5)}.${fraction}`;
  }

  private durationText(total: number): string {
    if (this.unit === "instructions") return `${total} insn`.padStart(13);
    const mark = MARKS.find(([, least]) => total > least)?.[0] ?? " ";
    const amount = total < 1e9 ? amountText(total, this.unit).slice(0, 8) : String(Math.floor(total / 1000));
    return `${mark} ${amount} us`.padEnd(13);
  }

  private callText(functionId: number): string {
    const name = this.nameOf(functionId);
    return name.endsWith(")") ? name : `${name}()`;
  }

  private nameOf(functionId: number): string {
    this.names[functionId] ??= escapeText(this.source.functions[functionId].name);
    return this.names[functionId];
  }
}

function centred(text: string, width: number): string {
  return text.padStart(text.length + ((width - text.length) >> 1)).padEnd(width);
}
