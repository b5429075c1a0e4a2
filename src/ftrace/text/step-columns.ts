import { grown } from "../../../decoder/columns.js";
import type { CallSteps } from "../../../synth/calls/call-steps.js";
import { NO_FUNCTION } from "../../../synth/calls/frame.js";
import type { Step } from "../../../synth/calls/step-kinds.js";

/** A batch of steps that grows as needed. */
export class StepColumns implements CallSteps {
  length = 0;
  step = new Uint8Array(0);
  detail = new Uint8Array(0);
  thread = new Int32Array(0);
  subject = new Int32Array(0);
  cpu = new Int32Array(0);
  time = new Float64Array(0);
  instructions = new Float64Array(0);
  readonly reported = { duration: new Float64Array(0), caller: new Int32Array(0) };

  push(thread: number, step: Step, subject: number, detail: number, cpu: number, time: number): void {
    const row = this.length++;
    if (row === this.step.length) this.grow(2 * row + 1024);
    this.thread[row] = thread;
    this.step[row] = step;
    this.subject[row] = subject;
    this.detail[row] = detail;
    this.cpu[row] = cpu;
    this.time[row] = time;
    this.reported.duration[row] = Number.NaN;
    this.reported.caller[row] = NO_FUNCTION;
  }

  private grow(rows: number): void {
    this.step = grown(this.step, rows);
    this.detail = grown(this.detail, rows);
    this.thread = grown(this.thread, rows);
    this.subject = grown(this.subject, rows);
    this.cpu = grown(this.cpu, rows);
    this.time = grown(this.time, rows);
    this.instructions = grown(this.instructions, rows);
    this.reported.duration = grown(this.reported.duration, rows);
    this.reported.caller = grown(this.reported.caller, rows);
  }
}
