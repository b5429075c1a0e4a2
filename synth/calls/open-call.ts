import { Ending } from "./call-event-kinds.js";
import { NO_STACK, type StackId, StackTree } from "./stack-tree.js";

export const NO_FUNCTION = -1;
export const OUT_OF_SCOPE = -1;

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
  start = 0;
  /** Whether it is an inferred caller of calls that have been reported already: all those of its stack. */
  isLate = false;
  inferredAt = 0;
  /** Whether the listener has heard `open` for it. */
  isOpened = false;
  /** For the listener's own use. */
  note = 0;

  // Known when it ends:
  ending = Ending.Open;
  end = 0;
  endCpu = -1;
  /** From start to end, or as a tracer measured it. */
  total = 0;
  /** The traced time outside its callees. */
  self = 0;
  /** The rest of the time outside its callees: off the processor, in untraced code, or on another stack. */
  untraced = 0;
  instructions = 0;
  selfInstructions = 0;
  callerId = NO_FUNCTION;
  /** False if `total` covers only the part of the call that was seen. */
  isWhole = false;

  // The assembler's own:
  node: StackId = NO_STACK;
  tracedAtStart = 0;
  instructionsAtStart = 0;
  gapsAtStart = 0;
  calleesTotal = 0;
  calleesTraced = 0;
  calleesInstructions = 0;
  above: OpenCall | undefined = undefined;
  /** The bottom of a stack has itself beneath it. */
  readonly below: OpenCall;

  constructor(
    readonly stack: CallStack,
    below: OpenCall | undefined,
  ) {
    this.below = below ?? this;
  }
}

/** One of a thread's stacks. Its clocks run only while the thread is on it and traced. */
export class CallStack {
  traced = 0;
  instructions = 0;
  hasEndedCall = false;
  /** Stands for the callers that are not known. */
  readonly bottom: OpenCall = new OpenCall(this, undefined);
  top: OpenCall = this.bottom;
  private ownTree: StackTree | undefined;

  constructor(
    readonly thread: number,
    start: number,
  ) {
    this.bottom.start = start;
  }

  /** Holds only the stacks that `idOf` was asked for. */
  get tree(): StackTree {
    this.ownTree ??= new StackTree();
    return this.ownTree;
  }

  /** The stack of a call that is being reported. Its callers that are inferred later become part of it. */
  idOf(call: OpenCall): StackId {
    const { tree, bottom } = this;
    if (bottom.node === NO_STACK) bottom.node = tree.addRoot(this.thread);
    let next = call;
    while (next.depth > 0 && next.below.node === NO_STACK) next = next.below;
    for (; call.node === NO_STACK; next = next.above ?? call) {
      next.node = tree.child(next.depth === 0 ? bottom.node : next.below.node, next.functionId);
    }
    return call.node;
  }
}
