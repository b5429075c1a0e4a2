import { Writable } from "node:stream";
import { CallEventBatch } from "../../src/ftrace/text/call-event-batch.js";
import { readCalls } from "../../src/library/calls.js";
import { CallEvent, CallFlag, Ending } from "../../synth/calls/call-event-kinds.js";

const WORDS = {
  switch: CallEvent.Switch,
  pause: CallEvent.Pause,
  resume: CallEvent.Resume,
  gap: CallEvent.Gap,
  end: CallEvent.End,
};
const DETAILS = {
  tail: Ending.TailCall,
  unwound: Ending.Unwound,
  inferred: CallFlag.Inferred,
  unconfirmed: CallFlag.Unconfirmed,
  continued: CallFlag.Continued,
};
const BATCH = 3;

/**
 * An input made of call events such as `0 +main, 5 +f, 9 -f unwound, 10 pause, 12 switch 1, @2 13 gap 7`: an optional thread,
 * a time, and what happens. A thread runs two instructions a nanosecond. Call events may also come as arrays of their words.
 */
export function inputOf(script, { hasTime = true, origin = 100_000_000_000n } = {}) {
  const callEvents = typeof script === "string" ? script.split(",").map((kind) => kind.trim().split(" ")) : script;
  return { callSource: () => sourceOf(callEvents, hasTime, origin) };
}

function sourceOf(callEvents, hasTime, origin) {
  const functions = [];
  const threads = [];
  const subjects = new Map();
  const subjectOf = (name) => {
    if (!subjects.has(name)) subjects.set(name, functions.push({ name, file: "/bin/app" }) - 1);
    return subjects.get(name);
  };
  const columns = new CallEventBatch();
  function add(words) {
    const [thread, time, what, ...rest] = words[0].startsWith("@") ? words : ["@0", ...words];
    const index = Number(thread.slice(1));
    while (threads.length <= index) threads.push({ pid: 10, tid: 10 + threads.length, comm: "app" });
    const kind = what[0] === "+" ? CallEvent.Enter : what[0] === "-" ? CallEvent.Exit : WORDS[what];
    const operand = kind <= CallEvent.Exit ? subjectOf(what.slice(1)) : Number(rest[0] ?? 0);
    columns.push(
      index,
      kind,
      operand,
      rest.reduce((bits, word) => bits | DETAILS[word], 0),
      1,
      Number(time),
    );
    columns.instructions[columns.length - 1] = (hasTime ? 2 : 1) * Number(time);
  }
  async function* batches() {
    const size = Math.max(BATCH, callEvents.length >> 4);
    for (let at = 0; at < callEvents.length; at += size) {
      columns.length = 0;
      callEvents.slice(at, at + size).forEach(add);
      yield { ...columns, reported: undefined };
    }
  }
  return { hasTime, hasInstructions: true, origin, functions, threads, [Symbol.asyncIterator]: batches };
}

export const callsOf = (input, options = {}) => listOf(readCalls(input.callSource, options, () => undefined));

/** What a view writes. */
export async function outputOf(view, input, options = {}) {
  const chunks = [];
  const stream = new Writable({
    write(chunk, _, done) {
      chunks.push(chunk);
      done();
    },
  });
  await view(input, stream, options);
  return Buffer.concat(chunks);
}

export async function listOf(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}
