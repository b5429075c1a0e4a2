import type { GraphLine, Task, TraceLine } from "./trace-line.js";

/**
 * trace_pipe sometimes prints an entry with the task and the time of the event after it, and announces a task switch to
 * match. So an entry that follows a switch is held back until the next line shows whose it is.
 */
export class EntryCorrector {
  private previous: TraceLine | undefined;
  private held: { entry: GraphLine; from: Task; to: Task } | undefined;

  constructor(private readonly emit: (line: TraceLine) => void) {}

  add(line: TraceLine): void {
    if (line.kind === "remark") return;
    const { previous, held } = this;
    this.previous = line;
    if (held && isMislabelled(held.entry, line)) {
      this.held = undefined;
      this.emit({ ...held.entry, task: held.from, time: undefined });
      if ("indent" in line && line.cpu === held.entry.cpu)
        this.emit({ kind: "switch", cpu: line.cpu, from: held.from, to: held.to });
    }
    this.flush();
    if (previous?.kind === "switch" && (line.kind === "enter" || line.kind === "leaf")) {
      this.held = { entry: line, from: previous.from, to: previous.to };
    } else {
      this.emit(line);
    }
  }

  flush(): void {
    if (this.held) this.emit(this.held.entry);
    this.held = undefined;
  }
}

/** One task is never on two CPUs at once, and does not leave a call without returning from it. */
function isMislabelled(entry: GraphLine, next: TraceLine): boolean {
  if (!("indent" in next) || next.time !== entry.time || next.task?.tid !== entry.task?.tid) return false;
  if (next.cpu !== entry.cpu) return entry.time !== undefined && Boolean(entry.task?.tid);
  if (entry.kind === "leaf") return false;
  if (next.kind !== "exit") return next.indent <= entry.indent;
  return next.indent !== entry.indent || (next.name ?? entry.name) !== entry.name;
}
