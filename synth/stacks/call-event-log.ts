import type { Site } from "../../decoder/code/sites.js";
import type { Arena } from "../../decoder/memory/arena.js";
import { filled } from "../../decoder/memory/columns.js";
import type { CallEvent } from "../calls/call-event-kinds.js";
import { Capacity } from "../samples/batch-layout.js";
import { CallEventColumn } from "./layout.js";

/** A thread on a processor, as plain data. */
export interface ThreadOnCpu {
  readonly pid: number;
  readonly tid: number;
  readonly cpu: number;
  readonly comm: string;
}

/** A full batch, and a last span of rows with two call events each. */
const USUAL_EVENTS = Capacity.CallEvents + 2 * (Capacity.UsualSamples + Capacity.Spare);

/** Call events as reused columns. They grow, since one branch can end any number of calls. */
export class CallEventLog {
  length = 0;
  /** Where the columns lie in the arena, as `CallEventColumn` says. */
  address = 0;
  capacity = 0;
  kind: Uint8Array = new Uint8Array(0);
  detail: Uint8Array = new Uint8Array(0);
  /** For `Enter` and `Exit`, a `FunctionId`. */
  operand: Int32Array = new Int32Array(0);
  time: Float64Array = new Float64Array(0);
  instructions: Float64Array = new Float64Array(0);
  /** For `Enter`: where control has come to, and the halves of the return address, which is 0 if it is not known. */
  entry: Int32Array = new Int32Array(0);
  returnLow: Int32Array = new Int32Array(0);
  returnHigh: Int32Array = new Int32Array(0);
  /** For `Enter`: how far before the return address the call's instruction starts, or 0 if none was seen. */
  callSize: Uint8Array = new Uint8Array(0);
  /** An index into `owners`. It is a column, since busy processors alternate every few events. */
  owner: Int32Array = new Int32Array(0);
  readonly owners: ThreadOnCpu[] = [];
  private readonly ownerIndexes = new Map<ThreadOnCpu, number>();

  /** Only a log in an arena can serve the fast path. */
  constructor(private readonly arena?: Arena) {}

  indexOf(owner: ThreadOnCpu): number {
    const known = this.ownerIndexes.get(owner);
    if (known !== undefined) return known;
    this.ownerIndexes.set(owner, this.owners.length);
    return this.owners.push(owner) - 1;
  }

  add(kind: CallEvent, detail: number, operand: number, time: number, instructions: number): void {
    this.reserve(1);
    const index = this.length++;
    this.kind[index] = kind;
    this.detail[index] = detail;
    this.operand[index] = operand;
    this.time[index] = time;
    this.instructions[index] = instructions;
  }

  /** Completes the `Enter` that was added last. */
  locate(entry: Site, returnLow: number, returnHigh: number, callSize = 0): void {
    const index = this.length - 1;
    this.entry[index] = entry;
    this.returnLow[index] = returnLow;
    this.returnHigh[index] = returnHigh;
    this.callSize[index] = callSize;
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
    const capacity = 8 * Math.ceil(Math.max(2 * needed, this.arena ? USUAL_EVENTS : 0) / 8);
    const size = CallEventColumn.End * capacity;
    const { buffer, byteOffset } = this.arena?.allocate<Uint8Array>(Uint8Array, size) ?? new Uint8Array(size);
    const at = (column: CallEventColumn): number => byteOffset + column * capacity;
    this.address = byteOffset;
    this.capacity = capacity;
    this.kind = filled(new Uint8Array(buffer, at(CallEventColumn.Kind), capacity), this.kind);
    this.detail = filled(new Uint8Array(buffer, at(CallEventColumn.Detail), capacity), this.detail);
    this.callSize = filled(new Uint8Array(buffer, at(CallEventColumn.CallSize), capacity), this.callSize);
    this.operand = filled(new Int32Array(buffer, at(CallEventColumn.Operand), capacity), this.operand);
    this.time = filled(new Float64Array(buffer, at(CallEventColumn.Time), capacity), this.time);
    this.instructions = filled(new Float64Array(buffer, at(CallEventColumn.Instructions), capacity), this.instructions);
    this.owner = filled(new Int32Array(buffer, at(CallEventColumn.Owner), capacity), this.owner);
    this.entry = filled(new Int32Array(buffer, at(CallEventColumn.Entry), capacity), this.entry);
    this.returnLow = filled(new Int32Array(buffer, at(CallEventColumn.ReturnLow), capacity), this.returnLow);
    this.returnHigh = filled(new Int32Array(buffer, at(CallEventColumn.ReturnHigh), capacity), this.returnHigh);
  }
}

/** Names a thread. Each processor has its own idle task, though all have id 0, and its own unknown thread. */
export function threadKey({ tid, cpu }: Pick<ThreadOnCpu, "tid" | "cpu">): number {
  return tid > 0 ? tid : 2 * (-1 - Math.max(cpu, -1)) + tid - 2;
}
