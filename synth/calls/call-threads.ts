import { OWN_STACK } from "../stacks/stack.js";
import { CallFlag, Ending } from "./call-event-kinds.js";
import type { CallEventRows } from "./call-events.js";
import type { CarriedCalls } from "./carried-calls.js";
import { type CallStack, CallThread, ON_OTHER_STACK } from "./open-call.js";
import type { CallReporter } from "./reporter.js";

/** How an assembler's threads start, change stacks and end. */
export class CallThreads {
  constructor(
    private readonly carried: CarriedCalls,
    private readonly reporter: CallReporter,
  ) {}

  /** For `CallEvent.Restart`. */
  restart(thread: CallThread): void {
    this.retire(thread.stack);
    thread.stack = this.carried.newStack(thread.stack.number, thread.index, thread.time);
    if (thread.stack.number === OWN_STACK) thread.ownStack = thread.stack;
  }

  /** Ends the calls that are still open at the end of a run: those of these threads, and of all suspended stacks. */
  endAll(threads: Iterable<number>): void {
    const lastSeen = new Map<number, { time: number; cpu: number }>();
    for (const index of threads) {
      const thread = this.carried.threads.get(index);
      if (!thread) continue;
      lastSeen.set(index, { time: thread.time, cpu: thread.cpu });
      this.end(thread);
    }
    for (const stack of this.carried.resumeAll()) {
      const { time = stack.leftAt, cpu = -1 } = lastSeen.get(stack.thread) ?? {};
      this.endStack(Object.assign(new CallThread(stack.thread, stack), { time, cpu }), stack);
    }
  }

  switchStack(thread: CallThread, number: number): void {
    const { stack: left } = thread;
    if (number === left.number) return;
    this.reporter.openTop(thread);
    this.reporter.listener.leave?.(thread);
    left.leftAt = thread.time;
    left.top.absences |= ON_OTHER_STACK;
    // A fiber that has finished leaves nothing behind.
    if (left.number !== OWN_STACK && left.top === left.bottom) this.retire(left);
    else if (left.number !== OWN_STACK) this.carried.suspend(left);
    const waiting = number === OWN_STACK ? thread.ownStack : this.carried.resume(number);
    thread.stack = waiting ?? this.carried.newStack(number, thread.index, thread.time);
    thread.stack.thread = thread.index;
    thread.time = Math.max(thread.time, thread.stack.leftAt);
    thread.switchedAt = thread.time;
  }

  start(index: number, { time, instructions }: CallEventRows, row: number): CallThread {
    const started = new CallThread(index, this.carried.newStack(OWN_STACK, index, time[row]));
    started.time = time[row];
    started.instructions = instructions[row];
    this.carried.threads.set(index, started);
    return started;
  }

  end(thread: CallThread): void {
    this.reporter.listener.leave?.(thread);
    for (const stack of new Set([thread.stack, thread.ownStack])) this.endStack(thread, stack);
    this.carried.threads.set(thread.index, undefined);
  }

  private endStack(thread: CallThread, stack: CallStack): void {
    this.reporter.forgetReport();
    while (stack.top !== stack.bottom) {
      const { callFlags, gapsAtStart } = stack.top;
      this.reporter.close(
        thread,
        stack,
        Ending.Open | callFlags | (gapsAtStart < stack.gaps ? CallFlag.Unconfirmed : 0),
      );
    }
    this.retire(stack);
  }

  private retire(stack: CallStack): void {
    this.reporter.listener.retire?.(stack);
    this.carried.discard(stack);
  }
}
