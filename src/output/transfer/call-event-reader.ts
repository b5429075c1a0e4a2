import { grown } from "../../../decoder/memory/columns.js";
import { CallEvent } from "../../../synth/calls/call-event-kinds.js";
import type { CallEvents, CalledFunction, CallingThread } from "../../../synth/calls/call-events.js";
import { type ThreadOnCpu, threadKey } from "../../../synth/stacks/call-event-log.js";
import type { Chunk } from "../chunk-writer.js";
import { type CallEventColumns, type CallEventNote, callEventColumnsAt } from "./call-event-layout.js";

type NoteHeader = Omit<CallEventNote, "at">;

/** One encoder's functions, and for each its index in the reader's table plus 1, or 0 until a call event names it. */
interface Numbering {
  readonly functions: CalledFunction[];
  indexes: Int32Array;
}

/** Reads what `CallEventEncoder`s wrote. Functions and threads are numbered as they first appear, whoever sent them. */
export class CallEventReader {
  readonly functions: CalledFunction[] = [];
  readonly threads: CallingThread[] = [];
  private readonly functionIndexes = new Map<string, number>();
  private readonly threadIndexes = new Map<number, number>();
  private readonly numberings = new Map<string, Numbering>();
  private thread = new Int32Array(0);
  private cpu = new Int32Array(0);

  *callEventsOf({ bytes, notes }: Chunk): Generator<CallEvents> {
    for (const note of notes as readonly CallEventNote[]) {
      yield this.number(note, callEventColumnsAt(bytes, note.at, note.length));
    }
  }

  /** Changes the columns in place. */
  number(note: NoteHeader, columns: CallEventColumns): CallEvents {
    const { length } = note;
    const { time, instructions, operand, kind, detail } = columns;
    this.renumber(length, columns, this.numberingOf(note));
    this.fillOwners(note, columns);
    return { length, time, instructions, operand, kind, detail, thread: this.thread, cpu: this.cpu };
  }

  private numberingOf({ encoder, functions }: NoteHeader): Numbering {
    const numbering = this.numberings.get(encoder) ?? { functions: [], indexes: new Int32Array(0) };
    this.numberings.set(encoder, numbering);
    for (const called of functions) numbering.functions.push(called);
    const count = numbering.functions.length;
    if (count > numbering.indexes.length) numbering.indexes = grown(numbering.indexes, 2 * count);
    return numbering;
  }

  private renumber(length: number, { kind, operand }: CallEventColumns, { functions, indexes }: Numbering): void {
    for (let row = 0; row < length; row++) {
      if (kind[row] > CallEvent.Exit) continue;
      const id = operand[row];
      if (indexes[id] === 0) indexes[id] = this.indexOfFunction(functions[id]) + 1;
      operand[row] = indexes[id] - 1;
    }
  }

  private fillOwners({ length, owners }: NoteHeader, { kind, owner: ownerColumn }: CallEventColumns): void {
    if (length > this.thread.length) {
      this.thread = new Int32Array(length);
      this.cpu = new Int32Array(length);
    }
    const { thread, cpu, threads } = this;
    const threadOf = owners.map(() => -1);
    for (let row = 0; row < length; ) {
      const index = ownerColumn[row];
      const owner = owners[index];
      if (threadOf[index] < 0) threadOf[index] = this.indexOfThread(owner);
      const number = threadOf[index];
      threads[number].comm = owner.comm;
      do {
        thread[row] = number;
        cpu[row] = owner.cpu;
      } while (kind[row++] !== CallEvent.End && row < length && ownerColumn[row] === index);
      if (kind[row - 1] !== CallEvent.End) continue;
      // Its id is free for another thread.
      this.threadIndexes.delete(threadKey(owner));
      threadOf.fill(-1);
    }
  }

  private indexOfFunction({ name, file }: CalledFunction): number {
    const key = `${name}\0${file}`;
    const index = this.functionIndexes.get(key) ?? this.functions.push({ name, file }) - 1;
    this.functionIndexes.set(key, index);
    return index;
  }

  private indexOfThread(owner: ThreadOnCpu): number {
    const { pid, tid, comm } = owner;
    const index = this.threadIndexes.get(threadKey(owner)) ?? this.threads.push({ pid, tid, comm }) - 1;
    this.threadIndexes.set(threadKey(owner), index);
    return index;
  }
}
