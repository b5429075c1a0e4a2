// The open calls of every thread with their return addresses, for `diff` and `tail`, which need the lines from which
// calls were made and none of their durations. The `CallAssembler` knows as much, but measures every call too: it takes
// twice as long over a call event, which would slow `diff` by 7%.

import { grown } from "../../decoder/memory/columns.js";
import { type CallEventLog, type ThreadOnCpu, threadKey } from "../stacks/call-event-log.js";
import type { FunctionId, FunctionTable, PortableFunction } from "../stacks/function-table.js";
import { OWN_STACK } from "../stacks/stack.js";
import { type Changes, StateSlot, type WindowState } from "../window-state.js";
import { CallEvent, CallFlag, Ending, type Untraced } from "./call-event-kinds.js";

export const enum FrameWord {
  Function,
  ReturnLow,
  ReturnHigh,
  /** `CallFlag`s, `IS_HANDLER` and `HAS_LEFT`. */
  Flags,
  Count,
}

/** The frame was entered without a call, as a signal handler is. It returns to an instruction that was interrupted. */
export const IS_HANDLER = 1 << 8;

/** The call has ended in a tail call, and keeps its frame until that has ended too. */
const HAS_LEFT = 1 << 9;

const THREAD_SLOT = "frames of thread";
const STACK_SLOT = "frames of stack";

/** Outermost first. A `FrameWord.Function` means nothing to another worker, so `functions` has one for each frame. */
export interface SavedFrames {
  readonly words: Int32Array;
  readonly functions: readonly PortableFunction[];
}

interface SavedThread {
  readonly own: SavedFrames | undefined;
  readonly stackNumber: number;
  readonly hasEnded: boolean;
}

export class FrameStack {
  depth = 0;
  words = new Int32Array(8 * FrameWord.Count);
  /** For a listener's own use: a number for each frame, of which the first `noted` still hold. */
  readonly notes: number[] = [];
  noted = 0;

  push(functionId: FunctionId, returnLow: number, returnHigh: number, flags: number): void {
    const at = this.depth++ * FrameWord.Count;
    if (at === this.words.length) this.words = grown(this.words, 2 * at);
    const { words } = this;
    words[at + FrameWord.Function] = functionId;
    words[at + FrameWord.ReturnLow] = returnLow;
    words[at + FrameWord.ReturnHigh] = returnHigh;
    words[at + FrameWord.Flags] = flags;
  }

  /** 0 for an empty stack. */
  topWord(word: FrameWord): number {
    return this.depth === 0 ? 0 : this.words[(this.depth - 1) * FrameWord.Count + word];
  }

  get topHasLeft(): boolean {
    return (this.topWord(FrameWord.Flags) & HAS_LEFT) !== 0;
  }

  /** After a gap, any of the calls may have ended unseen. */
  doubtAll(): void {
    for (let frame = 0; frame < this.depth; frame++)
      this.words[frame * FrameWord.Count + FrameWord.Flags] |= CallFlag.Unconfirmed;
  }

  /** An empty stack stays so: the call that ends was there before the trace began. */
  pop(): void {
    if (this.depth > 0) this.depth--;
    if (this.noted > this.depth) this.noted = this.depth;
  }
}

class FramedThread {
  /** The one that it is on. */
  stack: FrameStack;

  constructor(
    public own: FrameStack,
    public stackNumber: number,
    public hasEnded: boolean,
  ) {
    this.stack = own;
  }
}

export interface FrameListener {
  /** The call is on top of the stack by now. */
  enter(stack: FrameStack, owner: ThreadOnCpu): void;
  pause(owner: ThreadOnCpu, reason: Untraced): void;
  /** Whether the tail calls of this function are to count as calls inside it. */
  enclosesTailCalls(functionId: FunctionId): boolean;
}

/** Follows the call events of one window, from the frames that the windows before it left open. */
export class OpenFrames {
  private readonly threads: StateSlot<FramedThread, SavedThread>;
  private readonly stacks: StateSlot<FrameStack, SavedFrames | undefined>;
  private latestOwner: ThreadOnCpu | undefined;
  private latestThread: FramedThread | undefined;

  constructor(
    windowState: WindowState,
    private readonly functionTable: FunctionTable,
    private readonly listener?: FrameListener,
  ) {
    this.stacks = new StateSlot(windowState, STACK_SLOT, {
      restore: (saved) => this.restore(saved),
      save: (stack) => this.save(stack),
    });
    this.threads = new StateSlot(windowState, THREAD_SLOT, {
      restore: (saved) => {
        const thread = new FramedThread(this.restore(saved?.own), OWN_STACK, saved?.hasEnded ?? false);
        this.switchStack(thread, saved?.stackNumber ?? OWN_STACK);
        return thread;
      },
      save: ({ own, stackNumber, hasEnded }) => ({ own: this.save(own), stackNumber, hasEnded }),
    });
  }

  threadOf(owner: ThreadOnCpu): FramedThread {
    if (owner !== this.latestOwner || !this.latestThread) {
      this.latestOwner = owner;
      this.latestThread = this.threads.get(threadKey(owner));
    }
    return this.latestThread;
  }

  follow(log: CallEventLog, from: number, to: number): void {
    const { kind, detail, operand, owner, owners } = log;
    for (let at = from; at < to; at++) {
      const thread = this.threadOf(owners[owner[at]]);
      if (thread.hasEnded) this.reuseId(thread);
      if (kind[at] === CallEvent.Enter) this.enter(thread.stack, log, at);
      else if (kind[at] === CallEvent.Exit) this.exit(thread.stack, detail[at] & Ending.Mask);
      else if (kind[at] === CallEvent.Switch) this.switchStack(thread, operand[at]);
      else if (kind[at] === CallEvent.Gap) thread.stack.doubtAll();
      else if (kind[at] === CallEvent.End) thread.hasEnded = true;
      else if (kind[at] === CallEvent.Pause) this.listener?.pause(owners[owner[at]], detail[at]);
    }
  }

  saveTo(changes: Changes): void {
    this.threads.saveTo(changes);
    this.stacks.saveTo(changes);
  }

  private enter(stack: FrameStack, log: CallEventLog, at: number): void {
    const flags = log.detail[at] | (entersHandler(log, at) ? IS_HANDLER : 0);
    // A tail call has the return address of the call that made it, and no place of its own.
    if (stack.topHasLeft && stack.topWord(FrameWord.ReturnLow) !== log.returnLow[at]) stack.pop();
    if (stack.topHasLeft) stack.push(log.operand[at], 0, 0, flags);
    else stack.push(log.operand[at], log.returnLow[at], log.returnHigh[at], flags);
    this.listener?.enter(stack, log.owners[log.owner[at]]);
  }

  private exit(stack: FrameStack, ending: Ending): void {
    if (stack.topHasLeft) stack.pop();
    const { depth, words } = stack;
    // One frame that has left is enough for a chain of tail calls, which may have no end.
    const isInChain = depth > 1 && words[(depth - 2) * FrameWord.Count + FrameWord.Flags] & HAS_LEFT;
    const isTailCall = ending === Ending.TailCall && depth > 0;
    if (isTailCall && !isInChain && this.listener?.enclosesTailCalls(stack.topWord(FrameWord.Function))) {
      words[(depth - 1) * FrameWord.Count + FrameWord.Flags] |= HAS_LEFT;
      return;
    }
    stack.pop();
    if (isInChain && !isTailCall) stack.pop();
  }

  /** A thread keeps its last frames until another has its id. */
  private reuseId(thread: FramedThread): void {
    thread.own = new FrameStack();
    thread.hasEnded = false;
    this.switchStack(thread, OWN_STACK);
  }

  private switchStack(thread: FramedThread, number: number): void {
    thread.stackNumber = number;
    thread.stack = number === OWN_STACK ? thread.own : this.stacks.get(number);
  }

  private save({ depth, words }: FrameStack): SavedFrames | undefined {
    if (depth === 0) return undefined;
    const { functions } = this.functionTable;
    return {
      words: words.slice(0, depth * FrameWord.Count),
      functions: Array.from({ length: depth }, (_, frame) => functions[words[frame * FrameWord.Count]]),
    };
  }

  private restore(saved: SavedFrames | undefined): FrameStack {
    const stack = new FrameStack();
    saved?.functions.forEach((called, frame) => {
      const [, low, high, flags] = saved.words.subarray(frame * FrameWord.Count);
      stack.push(this.functionTable.idOf(called), low, high, flags);
    });
    return stack;
  }
}

/** The stack that a thread is on, in the state that `OpenFrames` has saved. */
export function savedFramesOf(state: WindowState, key: number): SavedFrames | undefined {
  const thread = state.entryOf(THREAD_SLOT, key) as SavedThread | undefined;
  if (!thread || thread.stackNumber === OWN_STACK) return thread?.own;
  return state.entryOf(STACK_SLOT, thread.stackNumber) as SavedFrames | undefined;
}

/** Whether the thread has run no instruction between coming back from the kernel and this entry. */
function entersHandler({ kind, detail, owner, instructions }: CallEventLog, at: number): boolean {
  if (at === 0 || instructions[at - 1] !== instructions[at] || owner[at - 1] !== owner[at]) return false;
  if (detail[at] & (CallFlag.Inferred | CallFlag.Continued)) return false;
  const leftTrap = kind[at - 1] === CallEvent.Exit && detail[at - 1] & (CallFlag.Interrupt | CallFlag.SystemCall);
  return kind[at - 1] === CallEvent.Resume || Boolean(leftTrap);
}
