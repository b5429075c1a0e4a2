import type { RunOptions } from "../../../src/index.js";
import { CallEvent, CallFlag, Ending } from "../../../synth/calls/call-event-kinds.js";
import { type Recorded, using } from "../../support/itrace.js";
import { callEventSourceOf } from "./call-event-source.js";

/** A recording's call events, as objects. */
export function callEventsOf(recorded: Recorded, options: RunOptions = {}) {
  const read = async (recording) => {
    const source = callEventSourceOf(recording, options);
    const list = [];
    for await (const { length, kind, detail, operand, thread, cpu, time, instructions } of source) {
      for (let row = 0; row < length; row++) {
        list.push({
          kind: kind[row],
          detail: detail[row],
          operand: operand[row],
          name: kind[row] <= CallEvent.Exit ? source.functions[operand[row]].name : "",
          thread: thread[row],
          tid: source.threads[thread[row]].tid,
          cpu: cpu[row],
          time: time[row],
          instructions: instructions[row],
        });
      }
    }
    return list;
  };
  return using(recorded, read, options);
}

const ENDINGS = {
  [Ending.Returned]: "",
  [Ending.TailCall]: "tail",
  [Ending.Unwound]: "unwound",
  [Ending.Gap]: "gap",
  [Ending.Open]: "open",
};

/**
 * Spells call events: `f(` enters and `)` returns, `tail)` and the like are the other endings, and `#1` switches stacks.
 * `~` marks an inferred entry, and `?` what is unconfirmed. Pauses are left out.
 */
export function spell(callEvents) {
  const words = callEvents.flatMap(({ kind, detail, operand, name }) => {
    const doubt = detail & CallFlag.Unconfirmed ? "?" : "";
    if (kind === CallEvent.Enter) return `${detail & CallFlag.Inferred ? "~" : ""}${name}${doubt}(`;
    if (kind === CallEvent.Exit) return `${ENDINGS[detail & Ending.Mask]}${doubt})`;
    if (kind === CallEvent.Switch) return `#${operand}${doubt}`;
    return kind === CallEvent.Gap ? "GAP" : [];
  });
  return words.join(" ");
}
