// What the library's views share: each opens its input, and adds the summary of the run.

import { ownSignal } from "../../base/abort.js";
import { ItraceError } from "../../base/errors.js";
import { type Destination, type Sink, withSink } from "../../base/files/destination.js";
import type { Scan } from "../../scan/scan.js";
import { CallPass, type ScopeOptions } from "../../views/view.js";
import { writeTexts } from "../../views/write-buffer.js";
import { checkArguments } from "../arguments.js";
import { summaryOf } from "../calls.js";
import type { KernelTrace } from "../kernel-trace.js";
import type { RunOptions } from "../options.js";
import type { Recording } from "../recording.js";
import type { Summary } from "../summary.js";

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

  constructor(
    input: CallInput,
    private readonly options: ViewOptions,
  ) {
    checkArguments({ input, options });
    this.pass = new CallPass(input.callSource(options), options);
  }

  async writeTo(destination: Destination, write: (sink: Sink) => Promise<void>): Promise<ViewSummary> {
    checkArguments({ destination });
    const signal = ownSignal(this.options.signal);
    await withSink(destination, { inputs: this.pass.source.inputs ?? [], signal }, write);
    return this.summary();
  }

  summary(): ViewSummary {
    return { notices: [], ...summaryOf(this.pass) };
  }
}

/** Writes the text of a view that reads no calls. The destination is checked before `produce` does its work. */
export function writeView(
  recording: Recording,
  destination: Destination,
  options: RunOptions,
  produce: () => Promise<{ readonly text: Iterable<string>; readonly summary: ViewSummary }>,
): Promise<ViewSummary> {
  return recording.writeTo(destination, options, async (sink) => {
    const { text, summary } = await produce();
    await writeTexts(sink, text);
    return summary;
  });
}

/** Without TNT packets a trace shows only some branches, and what ran between them cannot be counted. */
export function requireAllBranches({ trace, file }: Scan, what: string): void {
  if (trace?.hasBranches && trace.hasTnt) return;
  throw new ItraceError("UNSUPPORTED", `${what} needs the branches of Intel PT, and ${file.name} lacks them`);
}
