import type { RunOptions } from "../../../src/index.js";
import { Doubt, Ending, Step } from "../../../synth/calls/step-kinds.js";
import { type Recorded, using } from "../../support/itrace.js";

/** A recording's steps, as objects. */
export function stepsOf(recorded: Recorded, options: RunOptions = {}) {
  const read = async (recording) => {
    const source = recording.callSource({ jobs: 1, ...options });
    const list = [];
    for await (const { length, step, detail, subject, thread, cpu, time, instructions } of source) {
      for (let row = 0; row < length; row++) {
        list.push({
          step: step[row],
          detail: detail[row],
          subject: subject[row],
          name: step[row] <= Step.Exit ? source.functions[subject[row]].name : "",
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
 * Spells steps: `f(` enters and `)` returns, `tail)` and the like are the other endings, and `#1` switches stacks.
 * `~` marks an inferred entry, and `?` what is unconfirmed. Pauses are left out.
 */
export function spell(steps) {
  const words = steps.flatMap(({ step, detail, subject, name }) => {
    const doubt = detail & Doubt.Unconfirmed ? "?" : "";
    if (step === Step.Enter) return `${detail & Doubt.Inferred ? "~" : ""}${name}${doubt}(`;
    if (step === Step.Exit) return `${ENDINGS[detail & Ending.Mask]}${doubt})`;
    if (step === Step.Switch) return `#${subject}${doubt}`;
    return step === Step.Gap ? "GAP" : [];
  });
  return words.join(" ");
}
