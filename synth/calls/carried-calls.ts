// The open calls as window state, so that a call is reported whole by the window in which it ends.

import { type Changes, StateSlot, type WindowState } from "../window-state.js";
import { CallStack, type CallThread, SpareCalls } from "./open-call.js";
import { type FunctionIds, type PackedStack, type PackedThread, StackPacker } from "./packed-stacks.js";

/** Once more suspended stacks than this are objects, all are packed. A program can have 100,000. */
const MAX_UNPACKED = 512;
const STACK_COUNT = "stacks with calls";
const ORDINAL = "next ordinal";

/** The threads and stacks of an assembler. Those of earlier windows are restored when they are first asked for. */
export class CarriedCalls {
  /** By their index. */
  readonly threads: StateSlot<CallThread | undefined, PackedThread | undefined>;
  /** That of the next call of a measured function. */
  ordinal: number;
  private readonly suspended: StateSlot<CallStack | PackedStack | undefined, PackedStack | undefined>;
  private readonly unpacked = new Set<CallStack>();
  private readonly packer: StackPacker;
  private stackCount: number;

  constructor(
    windowState: WindowState,
    ids: FunctionIds,
    private readonly spares = new SpareCalls(),
  ) {
    this.packer = new StackPacker(ids, spares);
    this.threads = new StateSlot(windowState, "calls of thread", {
      restore: (saved) => saved && this.packer.unpackThread(saved),
      save: (thread) => thread && this.packer.packThread(thread),
    });
    this.suspended = new StateSlot(windowState, "calls of stack", {
      restore: (saved) => saved,
      save: (stack) => (stack instanceof CallStack ? this.packer.pack(stack) : stack),
    });
    this.stackCount = (windowState.get(STACK_COUNT) as number | undefined) ?? 0;
    this.ordinal = (windowState.get(ORDINAL) as number | undefined) ?? 0;
  }

  newStack(number: number, thread: number, start: number): CallStack {
    return new CallStack(this.stackCount++, number, thread, start, this.spares);
  }

  /** For a stack that is not used again. */
  discard(stack: CallStack): void {
    this.spares.takeFrom(stack);
  }

  /** For when nothing here is used again. */
  discardAll(): void {
    for (const stack of this.unpacked) this.discard(stack);
    for (const { stack, ownStack } of this.threads.restored()) {
      this.discard(stack);
      this.discard(ownStack);
    }
  }

  /** Keeps a stack that no thread is on, under its number. */
  suspend(stack: CallStack): void {
    const { unpacked, suspended } = this;
    suspended.set(stack.number, stack);
    if (unpacked.add(stack).size <= MAX_UNPACKED) return;
    for (const waiting of unpacked) {
      suspended.set(waiting.number, this.packer.pack(waiting));
      this.discard(waiting);
    }
    unpacked.clear();
  }

  /** Takes it out again. It may be another object by now. */
  resume(number: number): CallStack | undefined {
    const stack = this.suspended.get(number);
    this.suspended.set(number, undefined);
    if (!(stack instanceof CallStack)) return stack && this.packer.unpack(stack);
    this.unpacked.delete(stack);
    return stack;
  }

  /** Takes out all that are left, one at a time. */
  *resumeAll(): Generator<CallStack> {
    for (const number of this.suspended.keys()) {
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
}
