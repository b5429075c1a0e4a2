import { grown } from "../../../decoder/memory/columns.js";
import type { CallEvent } from "../../../synth/calls/call-event-kinds.js";
import type { CallEvents } from "../../../synth/calls/call-events.js";
import { NO_FUNCTION } from "../../../synth/calls/open-call.js";

/** A batch of call events that grows as needed. */
export class CallEventBatch implements CallEvents {
  length = 0;
  kind = new Uint8Array(0);
  detail = new Uint8Array(0);
  thread = new Int32Array(0);
  operand = new Int32Array(0);
  cpu = new Int32Array(0);
  time = new Float64Array(0);
  instructions = new Float64Array(0);
  readonly reported = { duration: new Float64Array(0), caller: new Int32Array(0) };

  push(thread: number, kind: CallEvent, operand: number, detail: number, cpu: number, time: number): void {
    const row = this.length++;
    if (row === this.kind.length) this.grow(2 * row + 1024);
    this.thread[row] = thread;
    this.kind[row] = kind;
    this.operand[row] = operand;
    this.detail[row] = detail;
    this.cpu[row] = cpu;
    this.time[row] = time;
    this.reported.duration[row] = Number.NaN;
    this.reported.caller[row] = NO_FUNCTION;
  }

  private grow(rows: number): void {
    this.kind = grown(this.kind, rows);
    this.detail = grown(this.detail, rows);
    this.thread = grown(this.thread, rows);
    this.operand = grown(this.operand, rows);
    this.cpu = grown(this.cpu, rows);
    this.time = grown(this.time, rows);
    this.instructions = grown(this.instructions, rows);
    this.reported.duration = grown(this.reported.duration, rows);
    this.reported.caller = grown(this.reported.caller, rows);
  }
}
