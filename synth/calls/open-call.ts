import { Ending } from "./call-event-kinds.js";

export const NO_FUNCTION = -1;
export const OUT_OF_SCOPE = -1;
export const NO_NOTE = -1;
export const NO_ORDINAL = -1;
/** Beside a bit for each `Untraced`, this one stands for time on another stack. */
export const ON_OTHER_STACK = 1 << 15;

/** Equal to 0, but no integer to V8, which would throw away all compiled code once such a field got a large value. */
const ZERO = -0;

/**
 * One call, for as long as it is open and while its end is reported. Each depth of a stack has one object, which every
 * call at that depth reuses, so nothing is allocated for a call. Times are those of `CallEvents`.
 */
export class OpenCall {
  functionId = NO_FUNCTION;
  /** 0 for the outermost call that is known and in scope. */
  depth = OUT_OF_SCOPE;
  cpu = -1;
  callFlags = 0;
  start = ZERO;
  /** Whether it is an inferred caller of calls that have been reported already: all those of its stack. */
  isLate = false;
  inferredAt = ZERO;
  /** Whether a listener has heard `open` for it, in this window or an earlier one. */
  isOpened = false;
  /** It has made its tail call, and stays open until that returns: see `Scope`. */
  awaitsTail = false;
  /** The place of its first call event among all of the run. It is kept only with the addresses. */
  id = ZERO;
  /** The halves of the address at which it was entered, and of the one that it returns to. 0 unless they are kept. */
  entryLow = 0;
  entryHigh = 0;
  returnLow = 0;
  returnHigh = 0;
  /** How far before the return address the instruction that called it starts, or 0 if that was not seen. */
  callSize = 0;
  /** For a call of a measured function, how many of them the run has entered before. */
  ordinal = NO_ORDINAL;
  /** For such a call, the first values that PTWRITE has written inside it. */
  ptwrites: readonly bigint[] | undefined = undefined;
  /** What its `untraced` time was, as bits. */
  absences = 0;
  /** If it was switched out: from which processor, and to which, the last time. */
  switchedFrom = -1;
  switchedTo = -1;
  /** An integer for the listener's own use. It is `NO_NOTE` when the call starts, and again in each new window. */
  note = NO_NOTE;

  // Known when it ends:
  ending = Ending.Open;
  end = ZERO;
  endCpu = -1;
  /** From start to end, or as a tracer measured it. */
  total = ZERO;
  /** The traced time outside its callees. */
  self = ZERO;
  /** The rest of the time outside its callees: off the processor, in untraced code, or on another stack. */
  untraced = ZERO;
  instructions = ZERO;
  selfInstructions = ZERO;
  callerId = NO_FUNCTION;
  /** False if `total` covers only the part of the call that was seen. */
  isWhole = false;

  // The assembler's own:
  tracedAtStart = ZERO;
  instructionsAtStart = ZERO;
  gapsAtStart = 0;
  calleesTotal = ZERO;
  calleesTraced = ZERO;
  calleesInstructions = ZERO;
  above: OpenCall | undefined = undefined;
  /** The bottom of a stack has itself beneath it. */
  below: OpenCall;

  constructor(
    public stack: CallStack,
    below: OpenCall | undefined,
  ) {
    this.below = below ?? this;
  }
}

/**
 * The objects of stacks that are over or packed, for other stacks to reuse. With thousands of threads or goroutines,
 * stacks are unpacked all the time, and an `OpenCall` takes half a kilobyte.
 */
export class SpareCalls {
  private readonly calls: OpenCall[] = [];

  above(caller: OpenCall): OpenCall {
    const call = this.calls.pop() ?? new OpenCall(caller.stack, caller);
    call.stack = caller.stack;
    call.below = caller;
    return call;
  }

  /** The stack is left with only its bottom. */
  takeFrom(stack: CallStack): void {
    stack.top = stack.bottom;
    for (let caller = stack.bottom, call = caller.above; call; caller = call, call = call.above) {
      caller.above = undefined;
      this.calls.push(call);
    }
  }
}

/**
 * A stack of open calls. Its clocks run only while a thread is on it and traced. While none is, it may be packed, and
 * comes back as other objects with the same `id` and notes.
 */
export class CallStack {
  traced = ZERO;
  instructions = ZERO;
  gaps = 0;
  hasEndedCall = false;
  /** When a thread last left it. */
  leftAt = Number.NEGATIVE_INFINITY;
  /** Stands for the callers that are not known. */
  readonly bottom: OpenCall = new OpenCall(this, undefined);
  top: OpenCall = this.bottom;

  constructor(
    /** Stacks are numbered from 0 as they first appear, throughout a run. */
    readonly id: number,
    /** As `CallEvent.Switch` names it: 0 for a thread's own. */
    readonly number: number,
    /** The thread that is on it, or was last. */
    public thread: number,
    start: number,
    private readonly spares = new SpareCalls(),
  ) {
    this.bottom.start = start;
  }

  /** The new call still has the values of some earlier one. */
  push(): OpenCall {
    const caller = this.top;
    caller.above ??= this.spares.above(caller);
    this.top = caller.above;
    return caller.above;
  }
}

/** Where a thread is, as of its latest call event. */
export interface ThreadPosition {
  readonly stack: CallStack;
  readonly time: number;
  readonly cpu: number;
}

/** A thread, with all that its next call event needs. */
export class CallThread implements ThreadPosition {
  // As parameter properties these would start out undefined, and every later store would then allocate.
  time = ZERO;
  instructions = ZERO;
  cpu = -1;
  isPaused = false;
  /** Of its latest pause: when, on which processor, and a bit for each `Untraced` that was given. */
  pausedAt = ZERO;
  pausedOn = -1;
  absences = 0;
  /** When it came to its stack. */
  switchedAt = ZERO;
  /** The number of the stack on which something was last reported. */
  reportedStack = 0;
  stack: CallStack;

  constructor(
    readonly index: number,
    public ownStack: CallStack,
  ) {
    this.stack = ownStack;
  }
}
