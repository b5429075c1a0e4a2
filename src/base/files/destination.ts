import { constants, fstatSync, readFileSync, writeSync } from "node:fs";
import type { Writable } from "node:stream";
import { checkpoint, pacer } from "../abort.js";
import { ItraceError, reasonOf, systemCodeOf } from "../errors.js";
import { descriptorAt } from "./descriptors.js";
import { attemptWrite, type Input, refuseInputsAt } from "./inputs.js";
import { OutputFile } from "./output-file.js";
import { type SharedFile, sharedFileOf } from "./shared-file.js";

/**
 * Where output goes: the path of a file, which appears only when it is complete; an open file descriptor; or a stream.
 * The last two are left open. A path such as `/dev/stdout` stands for its descriptor.
 */
export type Destination = string | number | Writable;

export interface Sink {
  /** The bytes may be reused as soon as this returns or settles. */
  write(bytes: Uint8Array): void | Promise<void>;
  /** Present if what has been written can be overwritten. */
  readonly overwrite: ((bytes: Uint8Array, position: number) => void) | undefined;
  /** Present if other threads may append to the output too. */
  readonly file?: SharedFile;
  commit(): void;
  /** It does nothing after `commit`. */
  discard(): void;
}

export interface SinkOptions {
  /** Files that must not be replaced. */
  readonly inputs: readonly Input[];
  readonly mode?: number;
  readonly signal: AbortSignal | undefined;
}

/** Runs `produce` with a sink that is committed if it succeeds, and discarded if not. */
export async function withSink<T>(
  destination: Destination,
  options: SinkOptions,
  produce: (sink: Sink) => Promise<T>,
): Promise<T> {
  const sink = openSink(destination, options);
  try {
    const result = await produce(sink);
    // A Ctrl-C that came during the last of the work must still keep the earlier file.
    if (typeof destination === "string") await checkpoint(options.signal);
    sink.commit();
    return result;
  } finally {
    sink.discard();
  }
}

function openSink(destination: Destination, { inputs, mode, signal }: SinkOptions): Sink {
  if (typeof destination === "object") return streamSink(destination, signal);
  if (typeof destination === "number") return descriptorSink(destination, inputs, signal);
  const descriptor = descriptorAt(destination);
  if (descriptor?.isOurs) {
    const { fd } = descriptor;
    const overwrite: Sink["overwrite"] = (bytes, position) =>
      attemptWrite(destination, () => writeSync(fd, bytes, 0, bytes.length, position));
    return { ...descriptorSink(fd, inputs, signal), overwrite: startsFile(fd) ? overwrite : undefined };
  }
  const file = OutputFile.create(destination, inputs, { mode });
  const pause = pacer(signal);
  let shared: SharedFile | undefined;
  return {
    write(bytes) {
      file.write(bytes);
      return pause();
    },
    overwrite: file.seekable ? (bytes, position) => file.writeAt(bytes, position) : undefined,
    get file() {
      shared ??= file.share();
      return shared;
    },
    commit: () => file.commit(),
    discard: () => file.discard(),
  };
}

function descriptorSink(fd: number, inputs: readonly Input[], signal: AbortSignal | undefined): Sink {
  refuseInputsAt(fd, inputs);
  return {
    write: (bytes) => writeAll(fd, bytes, signal),
    overwrite: undefined,
    file: sharedFileOf(fd),
    commit() {},
    discard() {},
  };
}

/** Whether the output will be all of a regular file that can be written at any position, as after the shell's `>`. */
function startsFile(fd: number): boolean {
  const status = fstatSync(fd);
  const [, position, flags] =
    /^pos:\s*(\d+)\nflags:\s*(\d+)/.exec(readFileSync(`/proc/self/fdinfo/${fd}`, "latin1")) ?? [];
  return status.isFile() && status.size === 0 && position === "0" && !(Number.parseInt(flags, 8) & constants.O_APPEND);
}

async function writeAll(fd: number, bytes: Uint8Array, signal: AbortSignal | undefined): Promise<void> {
  for (let done = 0; done < bytes.length && !signal?.aborted; ) {
    try {
      done += writeSync(fd, bytes, done);
    } catch (cause) {
      // Another program may have made a pipe that it shares with us non-blocking.
      if (systemCodeOf(cause) !== "EAGAIN") throw writeFailure(cause);
      await new Promise((resolve) => setTimeout(resolve, 1));
    }
  }
}

function streamSink(stream: Writable, signal: AbortSignal | undefined): Sink {
  let settle: (error?: unknown) => void = () => {};
  const onError = (error: unknown): void => settle(error);
  const onClose = (): void => settle(new Error("the stream was closed"));
  const onAbort = (): void => settle();
  // Any number of outputs may share a stream, so their listeners are no sign of a leak. A limit of 0 is none.
  const room = stream.getMaxListeners() > 0 ? 1 : 0;
  stream.setMaxListeners(stream.getMaxListeners() + room);
  stream.on("error", onError).on("close", onClose);
  signal?.addEventListener("abort", onAbort);
  return {
    write: (bytes) =>
      new Promise((resolve, reject) => {
        settle = (error) => (error ? reject(writeFailure(error)) : resolve());
        // A stream may keep what it is given.
        if (signal?.aborted) resolve();
        else stream.write(Buffer.from(bytes), settle);
      }),
    overwrite: undefined,
    commit() {},
    discard() {
      // A failed stream emits its error a moment later, which must not go unhandled.
      if (!stream.errored) stream.off("error", onError);
      stream.off("close", onClose).setMaxListeners(stream.getMaxListeners() - room);
      signal?.removeEventListener("abort", onAbort);
    },
  };
}

function writeFailure(cause: unknown): ItraceError {
  return new ItraceError("WRITE_FAILED", `cannot write the output: ${reasonOf(cause)}`, { cause });
}
