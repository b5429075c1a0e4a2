import { grown } from "../../decoder/columns.js";
import type { FlowBatch } from "../../decoder/flow.js";
import type { Site } from "../../decoder/sites.js";
import type { Step } from "../calls/call-steps.js";

/** A thread on a processor, as plain data. */
export interface StepOwner {
  readonly pid: number;
  readonly tid: number;
  readonly cpu: number;
  readonly comm: string;
}

/** Steps as reused columns. They grow, since one branch can end any number of calls. */
export class StepLog {
  length = 0;
  step = new Uint8Array(0);
  detail = new Uint8Array(0);
  /** For `Enter` and `Exit`, a `FunctionId`. */
  subject = new Int32Array(0);
  time = new Float64Array(0);
  instructions = new Float64Array(0);
  /** For `Enter`: where control has come to, and the halves of the return address, which is 0 if it is not known. */
  entry = new Int32Array(0);
  returnLow = new Int32Array(0);
  returnHigh = new Int32Array(0);
  /** An index into `owners`. It is a column, since busy processors take turns every few steps. */
  owner = new Int32Array(0);
  readonly owners: StepOwner[] = [];
  private readonly ownerIndexes = new Map<StepOwner, number>();

  indexOf(owner: StepOwner): number {
    const known = this.ownerIndexes.get(owner);
    if (known !== undefined) return known;
    this.ownerIndexes.set(owner, this.owners.length);
    return this.owners.push(owner) - 1;
  }

  add(step: Step, detail: number, subject: number, time: number, instructions: number): void {
    this.reserve(1);
    const index = this.length++;
    this.step[index] = step;
    this.detail[index] = detail;
    this.subject[index] = subject;
    this.time[index] = time;
    this.instructions[index] = instructions;
  }

  /** For the fast path, which has reserved the room. */
  addAt(step: Step, detail: number, subject: number, rows: FlowBatch, row: number): void {
    const index = this.length++;
    this.step[index] = step;
    this.detail[index] = detail;
    this.subject[index] = subject;
    this.time[index] = rows.time[row];
    this.instructions[index] = rows.instructions[row];
  }

  /** Completes the `Enter` that was added last. */
  locate(entry: Site, returnLow: number, returnHigh: number): void {
    const index = this.length - 1;
    this.entry[index] = entry;
    this.returnLow[index] = returnLow;
    this.returnHigh[index] = returnHigh;
  }

  clear(): void {
    if (this.owners.length > 0) {
      this.owners.length = 0;
      this.ownerIndexes.clear();
    }
    this.length = 0;
  }

  reserve(count: number): void {
    if (this.length + count <= this.step.length) return;
    const capacity = Math.ceil(1.25 * (this.length + count));
    this.step = grown(this.step, capacity);
    this.detail = grown(this.detail, capacity);
    this.subject = grown(this.subject, capacity);
    this.time = grown(this.time, capacity);
    this.instructions = grown(this.instructions, capacity);
    this.owner = grown(this.owner, capacity);
    this.entry = grown(this.entry, capacity);
    this.returnLow = grown(this.returnLow, capacity);
    this.returnHigh = grown(this.returnHigh, capacity);
  }
}

/** Names a thread. Each processor has its own idle task, though all have id 0, and its own unknown thread. */
export function threadKey({ tid, cpu }: Pick<StepOwner, "tid" | "cpu">): number {
  return tid > 0 ? tid : 2 * (-1 - Math.max(cpu, -1)) + tid - 2;
}
