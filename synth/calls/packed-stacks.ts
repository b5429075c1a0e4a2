import type { CalledFunction } from "./call-events.js";
import { IdCache } from "./function-catalog.js";
import { CallStack, CallThread, NO_FUNCTION, NO_NOTE, type OpenCall, type SpareCalls } from "./open-call.js";
import { NumberPacker, NumberUnpacker } from "./packed-numbers.js";

/** The functions of some call events. Its ids mean nothing in another window. */
export interface FunctionIds {
  readonly functions: readonly CalledFunction[];
  idOf(called: CalledFunction): number;
}

/** A stack as plain data, in a twentieth of the memory. */
export interface PackedStack {
  readonly numbers: string;
  /** By their ids in the window that packed it. All the stacks of that window share it. */
  readonly functions: ReadonlyMap<number, CalledFunction>;
  /** By the ordinal of their call. */
  readonly ptwrites: ReadonlyMap<number, readonly bigint[]> | undefined;
}

export interface PackedThread {
  readonly numbers: string;
  readonly ownStack: PackedStack;
  /** Undefined while it is on its own stack. */
  readonly stack: PackedStack | undefined;
}

const enum Mark {
  Late = 1,
  Opened = 2,
  AwaitsTail = 4,
}

/** Packs the stacks of one window, and unpacks those of any. */
export class StackPacker {
  private readonly out = new NumberPacker();
  private readonly functions = new Map<number, CalledFunction>();
  /** For the stacks of each earlier window: from its function ids to this one's. */
  private readonly translations = new Map<PackedStack["functions"], IdCache>();

  constructor(
    private readonly ids: FunctionIds,
    private readonly spares: SpareCalls,
  ) {}

  packThread(thread: CallThread): PackedThread {
    const { out } = this;
    const { index, time, instructions, cpu, isPaused, pausedAt, pausedOn, absences, switchedAt, reportedStack } =
      thread;
    for (const value of [index, cpu, Number(isPaused), pausedOn, absences, reportedStack]) out.put(value);
    for (const value of [time, instructions, pausedAt, switchedAt]) out.put(value);
    const numbers = out.take();
    const stack = thread.stack === thread.ownStack ? undefined : this.pack(thread.stack);
    return { numbers, ownStack: this.pack(thread.ownStack), stack };
  }

  unpackThread({ numbers, ownStack, stack }: PackedThread): CallThread {
    const from = new NumberUnpacker(numbers);
    const thread = new CallThread(from.nextInteger(), this.unpack(ownStack));
    thread.cpu = from.nextInteger();
    thread.isPaused = from.next() === 1;
    thread.pausedOn = from.nextInteger();
    thread.absences = from.nextInteger();
    thread.reportedStack = from.nextInteger();
    thread.time = from.next();
    thread.instructions = from.next();
    thread.pausedAt = from.next();
    thread.switchedAt = from.next();
    if (stack) thread.stack = this.unpack(stack);
    return thread;
  }

  pack(stack: CallStack): PackedStack {
    const { out, functions } = this;
    const { id, number, thread, traced, instructions, gaps, hasEndedCall, leftAt, bottom, top } = stack;
    for (const value of [id, number, thread, traced, instructions, gaps, Number(hasEndedCall), leftAt]) out.put(value);
    let ptwrites: Map<number, readonly bigint[]> | undefined;
    packCall(bottom, out);
    for (let call = bottom; call !== top && call.above; packCall(call, out)) {
      call = call.above;
      functions.set(call.functionId, this.ids.functions[call.functionId]);
      if (call.ptwrites) ptwrites = (ptwrites ?? new Map()).set(call.ordinal, call.ptwrites);
    }
    return { numbers: out.take(), functions, ptwrites };
  }

  unpack({ numbers, functions, ptwrites }: PackedStack): CallStack {
    const from = new NumberUnpacker(numbers);
    const stack = new CallStack(from.nextInteger(), from.nextInteger(), from.nextInteger(), 0, this.spares);
    stack.traced = from.next();
    stack.instructions = from.next();
    stack.gaps = from.nextInteger();
    stack.hasEndedCall = from.next() === 1;
    stack.leftAt = from.next();
    // Function ids and notes hold only within the window that packed the stack.
    const translation = functions === this.functions ? undefined : this.translationOf(functions);
    for (let call = stack.bottom; ; call = stack.push()) {
      unpackCall(call, from);
      call.ptwrites = ptwrites?.get(call.ordinal);
      if (translation) call.note = NO_NOTE;
      if (translation && call.functionId !== NO_FUNCTION) call.functionId = translation.of(call.functionId);
      if (!from.hasMore) return stack;
    }
  }

  private translationOf(functions: PackedStack["functions"]): IdCache {
    const translation =
      this.translations.get(functions) ?? new IdCache((id) => this.ids.idOf(functions.get(id) as CalledFunction));
    this.translations.set(functions, translation);
    return translation;
  }
}

function packCall(call: OpenCall, out: NumberPacker): void {
  out.put((call.isLate ? Mark.Late : 0) | (call.isOpened ? Mark.Opened : 0) | (call.awaitsTail ? Mark.AwaitsTail : 0));
  out.put(call.functionId);
  out.put(call.note);
  out.put(call.depth);
  out.put(call.cpu);
  out.put(call.callFlags);
  out.put(call.gapsAtStart);
  out.put(call.entryLow);
  out.put(call.entryHigh);
  out.put(call.returnLow);
  out.put(call.returnHigh);
  out.put(call.callSize);
  out.put(call.ordinal);
  out.put(call.absences);
  out.put(call.switchedFrom);
  out.put(call.switchedTo);
  out.put(call.id);
  out.put(call.start);
  out.put(call.inferredAt);
  out.put(call.tracedAtStart);
  out.put(call.instructionsAtStart);
  out.put(call.calleesTotal);
  out.put(call.calleesTraced);
  out.put(call.calleesInstructions);
}

function unpackCall(call: OpenCall, from: NumberUnpacker): void {
  const marks = from.nextInteger();
  call.isLate = (marks & Mark.Late) !== 0;
  call.isOpened = (marks & Mark.Opened) !== 0;
  call.awaitsTail = (marks & Mark.AwaitsTail) !== 0;
  call.functionId = from.nextInteger();
  call.note = from.nextInteger();
  call.depth = from.nextInteger();
  call.cpu = from.nextInteger();
  call.callFlags = from.nextInteger();
  call.gapsAtStart = from.nextInteger();
  call.entryLow = from.nextInteger();
  call.entryHigh = from.nextInteger();
  call.returnLow = from.nextInteger();
  call.returnHigh = from.nextInteger();
  call.callSize = from.nextInteger();
  call.ordinal = from.nextInteger();
  call.absences = from.nextInteger();
  call.switchedFrom = from.nextInteger();
  call.switchedTo = from.nextInteger();
  call.id = from.next();
  call.start = from.next();
  call.inferredAt = from.next();
  call.tracedAtStart = from.next();
  call.instructionsAtStart = from.next();
  call.calleesTotal = from.next();
  call.calleesTraced = from.next();
  call.calleesInstructions = from.next();
}
