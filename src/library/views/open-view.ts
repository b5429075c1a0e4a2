// What the library's views share: each opens its input, and adds the summary of the run.

import { ownSignal } from "../../base/abort.js";
import { type Destination, type Sink, withSink } from "../../base/files/destination.js";
import { CallPass, type ScopeOptions } from "../../views/view.js";
import { checkArguments } from "../arguments.js";
import { summaryOf } from "../calls.js";
import type { KernelTrace } from "../kernel-trace.js";
import type { RunOptions } from "../options.js";
import type { Recording } from "../recording.js";
import type { SummarizedCalls, Summary } from "../summary.js";

/** What a view reads. */
export type CallInput = Recording | KernelTrace;

export function isRecording(input: CallInput): input is Recording {
  return "hasTrace" in input;
}

export interface ViewOptions extends RunOptions, ScopeOptions {}

export interface ViewSummary extends Summary {
  /** What a user may not expect, such as lost events or a name that matched no function. One sentence each. */
  readonly notices: readonly string[];
}

export class OpenView {
  readonly pass: CallPass;
  private readonly source: SummarizedCalls;

  constructor(
    input: CallInput,
    private readonly options: ViewOptions,
  ) {
    checkArguments({ input, options });
    this.source = input.callSource(options);
    this.pass = new CallPass(this.source, options);
  }

  async writeTo(destination: Destination, write: (sink: Sink) => Promise<void>): Promise<ViewSummary> {
    checkArguments({ destination });
    const signal = ownSignal(this.options.signal);
    await withSink(destination, { inputs: this.source.inputs ?? [], signal }, write);
    return this.summary();
  }

  summary(): ViewSummary {
    return { notices: [], ...summaryOf(this.pass) };
  }
}
