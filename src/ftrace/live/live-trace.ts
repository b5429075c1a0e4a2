import { closeSync, readSync } from "node:fs";
import { setImmediate, setTimeout } from "node:timers/promises";
import { ItraceError, readFailure, systemCodeOf } from "../../base/errors.js";
import { outlivesTerminal } from "../../base/hangup.js";
import { type CommandExit, HeldCommand } from "./command.js";
import { checkOptions, configure, type LiveOptions, start, tracesEveryTask } from "./configure.js";
import { Instance } from "./instance.js";
import { identify, isAlive, seesKernelPids } from "./processes.js";
import { findTracefs } from "./tracefs.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
const CHUNK_SIZE = 1 << 16;
const POLL_MS = 10;

/**
 * The text of the kernel's function tracers, from a tracefs instance of its own. Iterate once: the instance exists from
 * the first step until the loop is left or the process exits.
 *
 * Meanwhile a first SIGINT, SIGTERM, SIGHUP or SIGQUIT stops the tracing and is passed on to the command; the text so
 * far is still delivered. A second one removes the instance at once and takes its usual course. Under `nohup`,
 * SIGHUP does nothing.
 */
export class LiveTrace implements AsyncIterable<Uint8Array> {
  /** The signal that ended the trace, if one did. */
  interruptedBy: NodeJS.Signals | undefined;
  private command: HeldCommand | undefined;
  private instance: Instance | undefined;
  private pipe: number | undefined;
  private used = false;
  private stopped = false;
  private readonly ignoresHangup = outlivesTerminal();

  constructor(private readonly options: LiveOptions) {}

  /** Undefined if there is no command, or if the trace ended before it. */
  get commandExit(): CommandExit | undefined {
    return this.command?.exit;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    if (this.used) throw new ItraceError("CLOSED", "a live trace can be read only once");
    this.used = true;
    checkOptions(this.options);
    const root = findTracefs(this.options.tracefs);
    for (const signal of SIGNALS) process.on(signal, this.onSignal);
    process.on("exit", this.close);
    try {
      await this.open(root);
      yield* this.chunks();
    } finally {
      this.close();
    }
  }

  private async open(root: string): Promise<void> {
    const { options } = this;
    if (options.tracefs === undefined && !tracesEveryTask(options) && !seesKernelPids()) {
      throw new ItraceError(
        "UNSUPPORTED",
        "ftrace cannot select tasks from inside a pid namespace: use the host, or -a",
      );
    }
    if (options.command?.length)
      this.command = await HeldCommand.start(options.command, options.commandOutput ?? "inherit");
    if (this.stopped) return;
    this.instance = Instance.create(root, options.tracer !== "function");
    configure(this.instance, options, this.command?.pid);
    this.pipe = this.instance.openPipe();
    start(this.instance, seesKernelPids() ? this.command?.pid : undefined);
    this.command?.release();
  }

  private async *chunks(): AsyncGenerator<Uint8Array> {
    const targets = this.command ? [] : (this.options.pids ?? []).map(identify);
    const buffer = Buffer.alloc(CHUNK_SIZE);
    for (;;) {
      const targetsEnded = targets.length > 0 && !targets.some(isAlive);
      if (this.commandExit || targetsEnded || this.options.signal?.aborted) this.stop();
      const wasStopped = this.stopped;
      const length = this.fill(buffer);
      if (length > 0) yield Buffer.from(buffer.subarray(0, length));
      else if (wasStopped) return;
      // Signals and the command's exit arrive through the event loop.
      await (length === CHUNK_SIZE || wasStopped ? setImmediate() : setTimeout(POLL_MS));
    }
  }

  /** The pipe is polled, because Node cannot interrupt a blocked read. Each read gives at most a page or two. */
  private fill(buffer: Buffer): number {
    let length = 0;
    try {
      while (this.pipe !== undefined && length < buffer.length) {
        const count = readSync(this.pipe, buffer, length, buffer.length - length, null);
        if (count === 0) break;
        length += count;
      }
    } catch (cause) {
      if (systemCodeOf(cause) === "EAGAIN" || systemCodeOf(cause) === "EINTR") return length;
      throw readFailure("trace_pipe", cause);
    }
    return length;
  }

  private stop(): void {
    if (this.stopped) return;
    this.stopped = true;
    this.command?.abandon(this.interruptedBy ?? "SIGTERM");
    this.instance?.set("tracing_on", "0");
  }

  private readonly onSignal = (signal: NodeJS.Signals): void => {
    if (signal === "SIGHUP" && this.ignoresHangup) return;
    if (this.interruptedBy === undefined) {
      this.interruptedBy = signal;
      this.stop();
      return;
    }
    this.close();
    if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
  };

  /** Synchronous, to work while the process exits. */
  private readonly close = (): void => {
    const { instance, pipe, stopped } = this;
    this.instance = undefined;
    this.pipe = undefined;
    this.stopped = true;
    try {
      if (!stopped) this.command?.abandon("SIGTERM");
      if (pipe !== undefined) closeSync(pipe);
      instance?.remove();
    } finally {
      // Only now, so that no signal can end the process halfway through.
      for (const signal of SIGNALS) process.off(signal, this.onSignal);
      process.off("exit", this.close);
    }
  };
}
