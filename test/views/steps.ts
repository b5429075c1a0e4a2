import { Writable } from "node:stream";
import { StepColumns } from "../../src/ftrace/text/step-columns.js";
import { Doubt, Ending, Step } from "../../synth/calls/step-kinds.js";

const WORDS = { switch: Step.Switch, pause: Step.Pause, resume: Step.Resume, gap: Step.Gap, end: Step.End };
const DETAILS = {
  tail: Ending.TailCall,
  unwound: Ending.Unwound,
  inferred: Doubt.Inferred,
  unconfirmed: Doubt.Unconfirmed,
};
const BATCH = 3;

/**
 * An input made of steps such as `0 +main, 5 +f, 9 -f unwound, 10 pause, 12 switch 1, @2 13 gap 7`: an optional thread,
 * a time, and what happens. A thread runs two instructions a nanosecond. Steps may also come as arrays of their words.
 */
export function inputOf(script, { hasTime = true, origin = 100_000_000_000n } = {}) {
  const steps = typeof script === "string" ? script.split(",").map((step) => step.trim().split(" ")) : script;
  return { callSource: () => sourceOf(steps, hasTime, origin) };
}

function sourceOf(steps, hasTime, origin) {
  const functions = [];
  const threads = [];
  const subjects = new Map();
  const subjectOf = (name) => {
    if (!subjects.has(name)) subjects.set(name, functions.push({ name, file: "/bin/app" }) - 1);
    return subjects.get(name);
  };
  const columns = new StepColumns();
  function add(words) {
    const [thread, time, what, ...rest] = words[0].startsWith("@") ? words : ["@0", ...words];
    const index = Number(thread.slice(1));
    while (threads.length <= index) threads.push({ pid: 10, tid: 10 + threads.length, comm: "app" });
    const step = what[0] === "+" ? Step.Enter : what[0] === "-" ? Step.Exit : WORDS[what];
    const subject = step <= Step.Exit ? subjectOf(what.slice(1)) : Number(rest[0] ?? 0);
    columns.push(
      index,
      step,
      subject,
      rest.reduce((bits, word) => bits | DETAILS[word], 0),
      1,
      Number(time),
    );
    columns.instructions[columns.length - 1] = (hasTime ? 2 : 1) * Number(time);
  }
  async function* batches() {
    const size = Math.max(BATCH, steps.length >> 4);
    for (let at = 0; at < steps.length; at += size) {
      columns.length = 0;
      steps.slice(at, at + size).forEach(add);
      yield { ...columns, reported: undefined };
    }
  }
  return { hasTime, hasInstructions: true, origin, functions, threads, [Symbol.asyncIterator]: batches };
}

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
