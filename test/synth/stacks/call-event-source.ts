// All call events of a recording as one stream. They show what the stack engine did, and are the reference for what
// the views make of windows.

import { vi } from "vitest";
import { CallEventBatch } from "../../../src/ftrace/text/call-event-batch.js";
import * as reducers from "../../../src/session/reducers.js";
import { CallEvent } from "../../../synth/calls/call-event-kinds.js";
import { threadKey } from "../../../synth/stacks/call-event-log.js";

/** Sends each batch's call events as objects. Only this thread knows it, so it runs in no workers. */
const copier = {
  name: "copier",
  readsCallEvents: true,
  create: (_, { functionTable, send }) => ({
    reduce({ callEvents: log }) {
      const copyOf = (_, row) => ({
        kind: log.kind[row],
        detail: log.detail[row],
        operand: log.operand[row],
        called: log.kind[row] <= CallEvent.Exit && functionTable.functions[log.operand[row]],
        owner: { ...log.owners[log.owner[row]] },
        time: log.time[row],
        instructions: log.instructions[row],
      });
      send(Array.from({ length: log.length }, copyOf));
    },
    endWindow() {},
  }),
};

const { loadReducer } = reducers;
vi.spyOn(reducers, "loadReducer").mockImplementation(async (name) =>
  name === copier.name ? copier : loadReducer(name),
);

/** Functions and threads are numbered as they first appear. */
export function callEventSourceOf(recording, options = {}) {
  const { hasTime, hasInstructions, origin } = recording.callSource(options);
  const [functions, threads] = [[], []];
  const [functionIndexes, threadIndexes] = [new Map(), new Map()];
  const indexOf = (indexes, key, list, entry) => {
    if (!indexes.has(key)) indexes.set(key, list.push(entry) - 1);
    return indexes.get(key);
  };
  const batch = new CallEventBatch();
  function add({ kind, detail, operand, called, owner, time, instructions }) {
    const { pid, tid, cpu, comm } = owner;
    const { name, file } = called || {};
    const thread = indexOf(threadIndexes, threadKey(owner), threads, { pid, tid, comm });
    threads[thread].comm = comm;
    const subject = called ? indexOf(functionIndexes, `${name}\0${file}`, functions, { name, file }) : operand;
    batch.push(thread, kind, subject, detail, cpu, time);
    batch.instructions[batch.length - 1] = instructions;
    // Its id is free for another thread.
    if (kind === CallEvent.End) threadIndexes.delete(threadKey(owner));
  }
  async function* batches() {
    for await (const { parts } of recording.reduce(copier, undefined, { ...options, itrace: "e", jobs: 1 })) {
      batch.length = 0;
      parts.flat().forEach(add);
      yield { ...batch, reported: undefined };
    }
  }
  return { hasTime, hasInstructions, origin, functions, threads, [Symbol.asyncIterator]: batches };
}
