// The calls of a recording or of a kernel trace, as columns or one by one.

import { throwIfAborted } from "../base/abort.js";
import type { Call } from "../views/calls/call.js";
import { type CallBatch, callBatchesOf } from "../views/calls/call-batches.js";
import { CallPass, type ScopeOptions } from "../views/view.js";
import { checkArguments } from "./arguments.js";
import type { RunOptions } from "./options.js";
import { emptySummary, type SummarizedCalls, type Summary } from "./summary.js";

/** With `roots`, their tail calls are given too, as calls beside them. */
export interface CallOptions extends RunOptions, ScopeOptions {}

type Open = (options: RunOptions) => SummarizedCalls;

export async function* readCallBatches(open: Open, options: CallOptions): AsyncGenerator<CallBatch, Summary> {
  checkArguments({ options });
  const pass = new CallPass(open(options), options);
  yield* callBatchesOf(pass);
  return summaryOf(pass);
}

/** `signalOf` is asked once the options have been checked. */
export async function* readCalls(
  open: Open,
  options: CallOptions,
  signalOf: () => AbortSignal | undefined,
): AsyncGenerator<Call, Summary> {
  checkArguments({ options });
  const signal = signalOf();
  const pass = new CallPass(open(options), options);
  for await (const batch of callBatchesOf(pass)) {
    for (let row = 0; row < batch.length; row++) {
      throwIfAborted(signal);
      yield batch.at(row);
    }
  }
  return summaryOf(pass);
}

/** With the notices of the source and of the pass, if there are any. */
export function summaryOf(pass: CallPass): Summary {
  const source: SummarizedCalls = pass.source;
  const summary = source.summary ?? emptySummary();
  const notices = [...(summary.notices ?? []), ...(source.notices ?? []), ...pass.notices];
  return notices.length > 0 ? { ...summary, notices } : summary;
}
