import type { CallEvents, CalledFunction, CallingThread } from "../../synth/calls/call-events.js";
import { ItraceError } from "../base/errors.js";
import type { Input } from "../base/files/inputs.js";
import type { MappedFile } from "../machine/mapping.js";
import type { Chunk } from "../output/chunk-writer.js";
import type { OutputSpec } from "../output/formats.js";
import { specOf } from "../output/reducer.js";
import { CallEventReader } from "../output/transfer/call-event-reader.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import type { Job } from "../session/job.js";
import type { CallReducer, CallRequest, ReducedCalls, ViewSource } from "../views/call-reducer.js";
import { type CallParts, CallPartsReader, overWindows } from "../views/window-reducer.js";
import type { Run } from "./runs.js";
import type { SummarizedCalls, Summary } from "./summary.js";

/** The calls of a recording, to be read once: as call events, or by a reducer. */
export class RecordedCalls implements SummarizedCalls, ViewSource {
  readonly hasTime: boolean;
  readonly hasInstructions = true;
  readonly origin: bigint;
  summary: Summary | undefined;
  private readonly events = new CallEventReader();
  private tables: CallEventReader | CallPartsReader = this.events;

  /** `run` runs the job with another output. */
  constructor(
    private readonly job: Job,
    readonly inputs: readonly Input[],
    private readonly run: (output: OutputSpec) => Run,
    readonly files: () => readonly MappedFile[],
  ) {
    this.hasTime = job.decoding !== "timeless";
    this.origin = this.hasTime ? new TimeOrigin(job.scan.originSeconds).nanoseconds : 0n;
  }

  get functions(): readonly CalledFunction[] {
    return this.tables.functions;
  }

  get threads(): readonly CallingThread[] {
    return this.tables.threads;
  }

  /**
   * All call events in one stream. No view reads them so, but they show what the stack engine did, and are the reference
   * for the tests of what reducers make of windows.
   */
  async *[Symbol.asyncIterator](): AsyncGenerator<CallEvents> {
    for await (const chunk of this.chunksOf({ format: "call-events" })) yield* this.events.callEventsOf(chunk);
  }

  async *reduce<Settings, Part>(
    reducer: CallReducer<Settings, Part>,
    request: CallRequest<Settings>,
  ): AsyncGenerator<ReducedCalls<Part>> {
    const reader = new CallPartsReader();
    this.tables = reader;
    const spec = specOf(overWindows(reducer), { ...request, hasTime: this.hasTime });
    const output = { ...spec, frameDetail: request.scope.frameDetail };
    for await (const { bytes, notes } of this.chunksOf(output)) {
      yield reader.read(bytes, notes as readonly CallParts<Part>[]);
    }
  }

  private async *chunksOf(output: OutputSpec): AsyncGenerator<Chunk> {
    if (!this.job.scan.trace)
      throw new ItraceError("UNSUPPORTED", "calls are drawn from Intel PT, and this recording has none");
    const run = this.run(output);
    yield* run.chunks;
    this.summary = run.summary();
  }
}
