import type { SampleBatch } from "../../../synth/sample-batch.js";
import type { StepLog } from "../../../synth/stacks/step-log.js";
import { ownerOf } from "../../../synth/threads.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Encoder, Legend } from "../encoder.js";
import { type StepNote, stepBytes, stepColumnsAt } from "./step-layout.js";

/** Well below what a chunk holds. */
const MAX_STEPS_PER_NOTE = 1 << 15;

/** Sends the stack engine's steps to a `StepReader`, which makes their numbers the same whoever encoded them. */
export class StepEncoder implements Encoder {
  private readonly name = crypto.randomUUID();
  private sentFunctions = 0;

  constructor(private readonly legend: Legend) {}

  encode({ steps }: SampleBatch, out: ChunkWriter): void {
    for (let start = 0; start < steps.length; start += MAX_STEPS_PER_NOTE) {
      this.encodePart(steps, start, Math.min(steps.length, start + MAX_STEPS_PER_NOTE), out);
    }
  }

  endWindow(): void {}

  private encodePart(steps: StepLog, start: number, end: number, out: ChunkWriter): void {
    const length = end - start;
    out.reserve(stepBytes(length));
    const columns = stepColumnsAt(out.bytes, out.at, length);
    for (const column of ["time", "instructions", "subject", "owner", "step", "detail"] as const) {
      columns[column].set(steps[column].subarray(start, end));
    }
    const functions = this.legend.facts.functions.slice(this.sentFunctions);
    const note: StepNote = {
      at: out.at,
      length,
      owners: steps.owners.map(ownerOf),
      encoder: this.name,
      functions,
    };
    out.note(note);
    out.at += stepBytes(length);
    this.sentFunctions += functions.length;
  }
}
