import type { CalledFunction, CallingThread } from "../../synth/calls/call-events.js";
import { ItraceError } from "../base/errors.js";
import type { Input } from "../base/files/inputs.js";
import type { MappedFile } from "../machine/mapping.js";
import { specOf } from "../output/reducer.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import type { Scan } from "../scan/scan.js";
import type { CallReducer, CallRequest, ReducedCalls, WindowedSource } from "../views/call-reducer.js";
import { type CallParts, CallPartsReader, overWindows } from "../views/window-reducer.js";
import { hasTimeStamps } from "./jobs.js";
import type { RunOptions } from "./options.js";
import type { Runs } from "./runs.js";
import type { Summary } from "./summary.js";

/** The calls of a recording, to be read once. */
export class RecordedCalls implements WindowedSource {
  readonly hasTime: boolean;
  readonly hasInstructions = true;
  readonly origin: bigint;
  readonly inputs: readonly Input[];
  summary: Summary | undefined;
  private readonly reader = new CallPartsReader();
  readonly functions: readonly CalledFunction[] = this.reader.functions;
  readonly threads: readonly CallingThread[] = this.reader.threads;

  constructor(
    private readonly scan: Scan,
    private readonly runs: Runs,
    private readonly options: RunOptions,
  ) {
    // Without a trace there are no calls, but a timeline still shows the recorded events at their times.
    this.hasTime = !scan.trace || hasTimeStamps(scan);
    this.origin = this.hasTime ? new TimeOrigin(scan.originSeconds).nanoseconds : 0n;
    this.inputs = runs.inputs;
  }

  files(): readonly MappedFile[] {
    return this.runs.machine().files.all;
  }

  async *reduce<Settings, Part>(
    reducer: CallReducer<Settings, Part>,
    request: CallRequest<Settings>,
  ): AsyncGenerator<ReducedCalls<Part>> {
    const { runs, hasTime } = this;
    if (!this.scan.trace)
      throw new ItraceError("UNSUPPORTED", "calls are drawn from Intel PT, and this recording has none");
    const output = { ...specOf(overWindows(reducer), { ...request, hasTime }), frameDetail: request.scope.frameDetail };
    const run = runs.start(runs.taskOf({ ...this.options, itrace: "e", events: undefined }, output));
    for await (const { bytes, notes } of run.chunks) yield this.reader.read(bytes, notes as readonly CallParts<Part>[]);
    this.summary = run.summary();
  }
}
