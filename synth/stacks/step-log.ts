import type { Arena } from "../../decoder/arena.js";
import { filled } from "../../decoder/columns.js";
import type { Site } from "../../decoder/sites.js";
import { Capacity } from "../batch-layout.js";
import type { Step } from "../calls/step-kinds.js";
import { StepColumn } from "./layout.js";

/** A thread on a processor, as plain data. */
export interface StepOwner {
  readonly pid: number;
  readonly tid: number;
  readonly cpu: number;
  readonly comm: string;
}

/** A full batch, and a last run of rows with two steps each. */
const USUAL_STEPS = Capacity.Steps + 2 * (Capacity.UsualSamples + Capacity.Spare);

/** Steps as reused columns. They grow, since one branch can end any number of calls. */
export class StepLog {
  length = 0;
  /** Where the columns lie in the arena, as `StepColumn` says. */
  address = 0;
  capacity = 0;
  step: Uint8Array = new Uint8Array(0);
  detail: Uint8Array = new Uint8Array(0);
  /** For `Enter` and `Exit`, a `FunctionId`. */
  subject: Int32Array = new Int32Array(0);
  time: Float64Array = new Float64Array(0);
  instructions: Float64Array = new Float64Array(0);
  /** For `Enter`: where control has come to, and the halves of the return address, which is 0 if it is not known. */
  entry: Int32Array = new Int32Array(0);
  returnLow: Int32Array = new Int32Array(0);
  returnHigh: Int32Array = new Int32Array(0);
  /** An index into `owners`. It is a column, since busy processors take turns every few steps. */
  owner: Int32Array = new Int32Array(0);
  readonly owners: StepOwner[] = [];
  private readonly ownerIndexes = new Map<StepOwner, number>();

  /** Only a log in an arena can serve the fast path. */
  constructor(private readonly arena?: Arena) {}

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
    if (this.length + count > this.capacity) this.grow(this.length + count);
  }

  private grow(needed: number): void {
    // An arena never takes back what is outgrown, so there the first size is enough for nearly every batch.
    const capacity = 8 * Math.ceil(Math.max(2 * needed, this.arena ? USUAL_STEPS : 0) / 8);
    const size = StepColumn.End * capacity;
    const { buffer, byteOffset } = this.arena?.allocate<Uint8Array>(Uint8Array, size) ?? new Uint8Array(size);
    const at = (column: StepColumn): number => byteOffset + column * capacity;
    this.address = byteOffset;
    this.capacity = capacity;
    this.step = filled(new Uint8Array(buffer, at(StepColumn.Step), capacity), this.step);
    this.detail = filled(new Uint8Array(buffer, at(StepColumn.Detail), capacity), this.detail);
    this.subject = filled(new Int32Array(buffer, at(StepColumn.Subject), capacity), this.subject);
    this.time = filled(new Float64Array(buffer, at(StepColumn.Time), capacity), this.time);
    this.instructions = filled(new Float64Array(buffer, at(StepColumn.Instructions), capacity), this.instructions);
    this.owner = filled(new Int32Array(buffer, at(StepColumn.Owner), capacity), this.owner);
    this.entry = filled(new Int32Array(buffer, at(StepColumn.Entry), capacity), this.entry);
    this.returnLow = filled(new Int32Array(buffer, at(StepColumn.ReturnLow), capacity), this.returnLow);
    this.returnHigh = filled(new Int32Array(buffer, at(StepColumn.ReturnHigh), capacity), this.returnHigh);
  }
}

/** Names a thread. Each processor has its own idle task, though all have id 0, and its own unknown thread. */
export function threadKey({ tid, cpu }: Pick<StepOwner, "tid" | "cpu">): number {
  return tid > 0 ? tid : 2 * (-1 - Math.max(cpu, -1)) + tid - 2;
}
