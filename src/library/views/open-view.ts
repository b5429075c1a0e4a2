// What the library's views share: each opens its input, and adds the summary of the run.

import { type Destination, type Sink, withSink } from "../../base/files/destination.js";
import { CallPass, type ScopeOptions } from "../../views/view.js";
import type { KernelTrace } from "../kernel-trace.js";
import type { RunOptions } from "../options.js";
import type { Recording } from "../recording.js";
import type { SummarizedCalls, Summary } from "../summary.js";

/** What a view reads. */
export type CallInput = Recording | KernelTrace;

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
    this.source = input.callSource(options);
    this.pass = new CallPass(this.source, options);
  }

  async writeTo(destination: Destination, write: (sink: Sink) => Promise<void>): Promise<ViewSummary> {
    await withSink(destination, { inputs: this.source.inputs ?? [], signal: this.options.signal }, write);
    return this.summary();
  }

  summary(): ViewSummary {
    const { notices = [] } = this.source;
    const summary: Summary = this.source.summary ?? { errors: [], missing: [] };
    return { ...summary, notices: [...(summary.notices ?? []), ...notices, ...this.pass.notices] };
  }
}
