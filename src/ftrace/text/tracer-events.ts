import type { GraphLine, LineContext, Task, TraceLine } from "./trace-line.js";

/**
 * One object stands for one thread, so key by it: each CPU's idle task is a thread of its own with tid 0. Without
 * `funcgraph-proc`, the first thread of a CPU has tid -1 until a task switch names it.
 */
export interface TracedThread {
  readonly tid: number;
  readonly comm: string;
}

interface EventBase {
  readonly thread: TracedThread;
  /** -1 where the text has no such column. */
  readonly cpu: number;
  /** In nanoseconds; it never decreases within a thread. Without timestamps, the sum of the thread's durations. */
  readonly time: bigint;
}

/** The function tracer sees only entries: each is an `enter` with its `caller`, and an `exit` with no `duration`. */
export type TracerEvent =
  | (EventBase & { readonly kind: "enter"; readonly name: string; readonly caller?: string })
  | (EventBase & {
      readonly kind: "exit";
      readonly name: string;
      /** As the kernel measured it. Timestamps have only microseconds, so a difference of times is less exact. */
      readonly duration: bigint | undefined;
      /** True if this ends the thread's innermost open call, false if the call's `enter` was not seen. */
      readonly entered: boolean;
    })
  /** Events are missing, and all the thread's open calls end here. The first gap of a loss has the kernel's count. */
  | (EventBase & { readonly kind: "gap"; readonly lost?: number });

interface Thread {
  readonly identity: { tid: number; comm: string };
  readonly stack: { readonly name: string; readonly indent: number; readonly start: bigint }[];
  clock: bigint;
}

const UNKNOWN = "[unknown]";
const later = (a: bigint, b: bigint | undefined): bigint => (b !== undefined && b > a ? b : a);

/** Turns lines into events. It keeps each thread's open calls, which name and time their exits. */
export class CallTracker {
  private readonly byTask = new Map<number, Thread>();
  private readonly byCpu = new Map<number, Thread>();
  private events: TracerEvent[] = [];

  add(line: TraceLine): void {
    switch (line.kind) {
      case "remark":
        return;
      case "lost":
        this.lose(line.cpu, line.count);
        return;
      case "switch":
        this.nameCurrentThread(line.cpu, line.from);
        this.threadOf({ cpu: line.cpu, task: line.to });
        return;
      case "function":
        this.hit(line, line.name, line.caller);
        return;
      case "exit":
        this.exit(this.threadOfExit(line), line);
        return;
      default:
        this.enter(this.threadOf(line), line);
    }
  }

  /** The events since the last call. */
  take(): TracerEvent[] {
    const { events } = this;
    this.events = [];
    return events;
  }

  private enter(thread: Thread, line: GraphLine): void {
    const { cpu, indent, name = UNKNOWN } = line;
    // An interrupt that comes while a return is being recorded can be printed at the depth of that call, not below it.
    if (indent < indentAt(thread, -1) || indent === indentAt(thread, -2)) this.gap(thread, cpu);
    thread.clock = later(thread.clock, line.time);
    thread.stack.push({ name, indent, start: thread.clock });
    this.events.push({ kind: "enter", thread: thread.identity, cpu, time: thread.clock, name });
    if (line.kind === "leaf") this.exit(thread, line);
  }

  private exit(thread: Thread, line: GraphLine): void {
    const { cpu, duration } = line;
    const call = closes(line, thread) ? thread.stack.pop() : undefined;
    if (!call && line.indent <= indentAt(thread, -1)) this.gap(thread, cpu);
    const derived = duration === undefined ? undefined : (call?.start ?? thread.clock) + duration;
    const time = later(thread.clock, call ? (derived ?? line.time) : (line.time ?? derived));
    const name = call?.name ?? line.name ?? UNKNOWN;
    thread.clock = time;
    this.events.push({ kind: "exit", thread: thread.identity, cpu, time, name, duration, entered: call !== undefined });
  }

  private hit(line: LineContext, name: string, caller: string | undefined): void {
    const thread = this.threadOf(line);
    thread.clock = later(thread.clock, line.time);
    const common = { thread: thread.identity, cpu: line.cpu, time: thread.clock, name };
    this.events.push(
      { kind: "enter", ...common, caller },
      { kind: "exit", ...common, duration: undefined, entered: true },
    );
  }

  /** Any thread may have run in the lost time, except those that are on other CPUs. */
  private lose(cpu: number, lost: number | undefined): void {
    this.gap(this.threadOf({ cpu, task: undefined }), cpu, lost);
    const running = new Set(this.byCpu.values());
    for (const thread of this.byTask.values()) {
      if (thread.stack.length > 0 && thread.identity.tid !== 0 && !running.has(thread)) this.gap(thread, cpu);
    }
  }

  private gap(thread: Thread, cpu: number, lost?: number): void {
    thread.stack.length = 0;
    this.events.push({ kind: "gap", thread: thread.identity, cpu, time: thread.clock, lost });
  }

  private threadOf({ cpu, task }: Pick<LineContext, "cpu" | "task">): Thread {
    let thread = task ? this.byTask.get(keyOf(task, cpu)) : this.byCpu.get(cpu);
    if (!thread) {
      thread = { identity: { tid: task?.tid ?? -1, comm: task?.comm ?? "" }, stack: [], clock: 0n };
      if (task) this.byTask.set(keyOf(task, cpu), thread);
    }
    if (task && task.comm !== "<...>") thread.identity.comm = task.comm;
    this.byCpu.set(cpu, thread);
    return thread;
  }

  /** The only traced task changes its CPU without any task switch being printed: follow it by its open call. */
  private threadOfExit(line: GraphLine): Thread {
    const thread = this.threadOf(line);
    if (thread.identity.tid >= 0 || thread.stack.length > 0) return thread;
    for (const [cpu, other] of this.byCpu) {
      if (other.identity.tid >= 0 || !closes(line, other)) continue;
      this.byCpu.delete(cpu);
      this.byCpu.set(line.cpu, other);
      return other;
    }
    return thread;
  }

  private nameCurrentThread(cpu: number, task: Task): void {
    const thread = this.byCpu.get(cpu);
    if (!thread || thread.identity.tid >= 0) return;
    Object.assign(thread.identity, task);
    if (!this.byTask.get(keyOf(task, cpu))?.stack.length) this.byTask.set(keyOf(task, cpu), thread);
  }
}

function indentAt({ stack }: Thread, index: number): number {
  return stack.at(index)?.indent ?? -1;
}

function keyOf({ tid }: Task, cpu: number): number {
  return tid === 0 ? -2 - cpu : tid;
}

function closes({ indent, name }: GraphLine, { stack }: Thread): boolean {
  const call = stack.at(-1);
  return call?.indent === indent && (name === undefined || name === call.name);
}
