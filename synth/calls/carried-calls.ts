// The open calls as window state, so that a call is reported whole by the window in which it ends.

import { type Changes, StateSlot, type WindowState } from "../window-state.js";
import type { CalledFunction } from "./call-events.js";
import { CallStack, CallThread, NO_FUNCTION, type OpenCall } from "./open-call.js";

/** The functions of some call events. Its ids mean nothing in another window. */
export interface FunctionIds {
  readonly functions: readonly CalledFunction[];
  idOf(called: CalledFunction): number;
}

interface SavedStack
  extends Pick<CallStack, "id" | "number" | "thread" | "traced" | "instructions" | "gaps" | "hasEndedCall" | "leftAt"> {
  /** Each only once. */
  readonly functions: readonly CalledFunction[];
  /** For each call from the bottom up: an index into `functions`, and what `saveCall` writes. */
  readonly calls: readonly number[];
  /** By the ordinal of their call. */
  readonly ptwrites: ReadonlyMap<number, readonly bigint[]>;
}

interface SavedThread extends Omit<CallThread, "stack" | "ownStack"> {
  readonly ownStack: SavedStack;
  /** Undefined while it is on its own stack. */
  readonly stack: SavedStack | undefined;
}

const STACKS = "calls of stack";
const STACK_COUNT = "stacks with calls";
const ORDINAL = "next ordinal";

/** The threads and stacks of an assembler. Those of earlier windows are restored when they are first asked for. */
export class CarriedCalls {
  /** By their index. */
  readonly threads: StateSlot<CallThread | undefined, SavedThread | undefined>;
  /** That of the next call of a measured function. */
  ordinal: number;
  private readonly suspended: StateSlot<CallStack | undefined, SavedStack | undefined>;
  private readonly suspendedHere = new Set<number>();
  private stackCount: number;

  constructor(
    private readonly windowState: WindowState,
    private readonly ids: FunctionIds,
  ) {
    this.threads = new StateSlot(windowState, "calls of thread", {
      restore: (saved) => saved && this.restoreThread(saved),
      save: (thread) => thread && this.saveThread(thread),
    });
    this.suspended = new StateSlot(windowState, STACKS, {
      restore: (saved) => saved && this.restoreStack(saved),
      save: (stack) => stack && this.saveStack(stack),
    });
    this.stackCount = (windowState.get(STACK_COUNT) as number | undefined) ?? 0;
    this.ordinal = (windowState.get(ORDINAL) as number | undefined) ?? 0;
  }

  newStack(number: number, thread: number, start: number): CallStack {
    return new CallStack(this.stackCount++, number, thread, start);
  }

  /** Keeps a stack that no thread is on, under the number that `CallEvent.Switch` gives it. */
  suspend(number: number, stack: CallStack): void {
    this.suspended.set(number, stack);
    this.suspendedHere.add(number);
  }

  /** Takes it out again. */
  resume(number: number): CallStack | undefined {
    const stack = this.suspended.get(number);
    this.suspended.set(number, undefined);
    this.suspendedHere.delete(number);
    return stack;
  }

  /** Takes out all that are left, one at a time. */
  *resumeAll(): Generator<CallStack> {
    for (const number of [...this.windowState.keysOf(STACKS), ...this.suspendedHere].sort((a, b) => a - b)) {
      const stack = this.resume(number);
      if (stack) yield stack;
    }
  }

  saveTo(changes: Changes): void {
    this.threads.saveTo(changes);
    this.suspended.saveTo(changes);
    changes.set(STACK_COUNT, this.stackCount);
    changes.set(ORDINAL, this.ordinal);
  }

  private saveThread(thread: CallThread): SavedThread {
    const { stack, ownStack } = thread;
    return {
      ...thread,
      ownStack: this.saveStack(ownStack),
      stack: stack === ownStack ? undefined : this.saveStack(stack),
    };
  }

  private restoreThread({ ownStack, stack, ...rest }: SavedThread): CallThread {
    const thread = Object.assign(new CallThread(rest.index, this.restoreStack(ownStack)), rest);
    if (stack) thread.stack = this.restoreStack(stack);
    return thread;
  }

  private saveStack(stack: CallStack): SavedStack {
    const { id, number, thread, traced, instructions, gaps, hasEndedCall, leftAt, bottom, top } = stack;
    const indexes = new Map<number, number>();
    const calls = [NO_FUNCTION];
    const ptwrites = new Map<number, readonly bigint[]>();
    saveCall(bottom, calls);
    for (let call = bottom; call !== top && call.above; saveCall(call, calls)) {
      call = call.above;
      const index = indexes.get(call.functionId) ?? indexes.size;
      indexes.set(call.functionId, index);
      calls.push(index);
      if (call.ptwrites) ptwrites.set(call.ordinal, call.ptwrites);
    }
    const functions = Array.from(indexes.keys(), (functionId) => this.ids.functions[functionId]);
    return { id, number, thread, traced, instructions, gaps, hasEndedCall, leftAt, functions, calls, ptwrites };
  }

  private restoreStack({ functions, calls, ptwrites, ...rest }: SavedStack): CallStack {
    const stack = Object.assign(new CallStack(rest.id, rest.number, rest.thread, 0), rest);
    const functionIds = functions.map((called) => this.ids.idOf(called));
    for (let at = restoreCall(stack.bottom, calls, 1); at < calls.length; ) {
      const call = stack.push();
      call.functionId = functionIds[calls[at]];
      at = restoreCall(call, calls, at + 1);
      call.ptwrites = ptwrites.get(call.ordinal);
    }
    return stack;
  }
}

const enum Mark {
  Late = 1,
  Opened = 2,
  AwaitsTail = 4,
}

function saveCall(call: OpenCall, to: number[]): void {
  to.push(
    (call.isLate ? Mark.Late : 0) | (call.isOpened ? Mark.Opened : 0) | (call.awaitsTail ? Mark.AwaitsTail : 0),
    call.depth,
    call.cpu,
    call.callFlags,
    call.gapsAtStart,
    call.entryLow,
    call.entryHigh,
    call.returnLow,
    call.returnHigh,
    call.ordinal,
    call.absences,
    call.switchedFrom,
    call.switchedTo,
    call.start,
    call.inferredAt,
    call.tracedAtStart,
    call.instructionsAtStart,
    call.calleesTotal,
    call.calleesTraced,
    call.calleesInstructions,
  );
}

/** Returns where the next call starts. `| 0` keeps V8 from turning a field of integers into one of boxed doubles. */
function restoreCall(call: OpenCall, from: readonly number[], start: number): number {
  let at = start;
  const marks = from[at++];
  call.isLate = (marks & Mark.Late) !== 0;
  call.isOpened = (marks & Mark.Opened) !== 0;
  call.awaitsTail = (marks & Mark.AwaitsTail) !== 0;
  call.depth = from[at++] | 0;
  call.cpu = from[at++] | 0;
  call.callFlags = from[at++] | 0;
  call.gapsAtStart = from[at++] | 0;
  call.entryLow = from[at++] | 0;
  call.entryHigh = from[at++] | 0;
  call.returnLow = from[at++] | 0;
  call.returnHigh = from[at++] | 0;
  call.ordinal = from[at++] | 0;
  call.absences = from[at++] | 0;
  call.switchedFrom = from[at++] | 0;
  call.switchedTo = from[at++] | 0;
  call.start = from[at++];
  call.inferredAt = from[at++];
  call.tracedAtStart = from[at++];
  call.instructionsAtStart = from[at++];
  call.calleesTotal = from[at++];
  call.calleesTraced = from[at++];
  call.calleesInstructions = from[at++];
  return at;
}
