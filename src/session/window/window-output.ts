import type { ChunkWriter } from "../../output/chunk-writer.js";
import type { EncoderContext } from "../../output/encoder.js";
import { createEncoder, type EncoderSpec } from "../../output/formats.js";
import { sendPart, type WindowReducer } from "../../output/reducer.js";
import { EarlierLines } from "../../output/text/earlier-lines.js";
import type { Job } from "../job.js";
import { loadReducer } from "../reducers.js";
import type { WorkerContext } from "./context.js";

/** Makes what takes a job's batches, for the worker's present code cache. */
export type OutputMaker = (worker: WorkerContext, out: ChunkWriter) => WindowReducer;

export async function loadOutput({ output }: Job): Promise<OutputMaker> {
  if (output.format !== "reduced") return encoderMaker(output);
  const reducer = await loadReducer(output.name);
  return (worker, out) => {
    const send = (part: unknown): void => sendPart(out, part);
    return reducer.create(output.settings, { ...tablesOf(worker), windowState: worker.windowState, out, send });
  };
}

/** An encoder runs as a reducer that only writes. */
function encoderMaker(spec: EncoderSpec): OutputMaker {
  // It outlasts the encoder, which is replaced with the code cache.
  const earlierLines = new EarlierLines();
  return (worker, out) => {
    const encoder = createEncoder(spec, { ...tablesOf(worker), earlierLines });
    return {
      reduce: (batch) => encoder.encode(batch, out),
      prepare: encoder.prepare?.bind(encoder),
      endWindow: () => encoder.endWindow(out),
    };
  };
}

function tablesOf({ job, code, origin }: WorkerContext): Omit<EncoderContext, "earlierLines"> {
  const { sites, blocks, functionTable } = code;
  return { events: job.events, sites, blocks, functionTable, origin };
}
