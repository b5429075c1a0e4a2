// Narrows a view to single calls of its `roots`.

import { ItraceError } from "../../base/errors.js";
import { measureCalls } from "../../views/calls/measured-calls.js";
import { type CallInput, isRecording, OpenView, type ViewOptions } from "./open-view.js";

export interface CallChoice {
  /** Only the call of `roots` with this ordinal: the calls count from 0, in the order in which they are entered. */
  readonly call?: number;
  /** Only so many calls of `roots`: those that take longest. */
  readonly slowest?: number;
}

export function checkCallChoice({ roots, call, slowest }: ViewOptions & CallChoice): void {
  const refuse = (reason: string): never => {
    throw new ItraceError("USAGE", reason);
  };
  if (call === undefined && slowest === undefined) return;
  if (call !== undefined && slowest !== undefined) refuse("give --call or --slowest, not both");
  if (!roots?.length) refuse(`${call === undefined ? "--slowest" : "--call"} needs a function, given with -G`);
  if (call !== undefined && !(Number.isInteger(call) && call >= 0))
    refuse(`bad call ${call}: expected a whole number from 0`);
  if (slowest !== undefined && !(Number.isInteger(slowest) && slowest >= 1))
    refuse(`bad number of slowest calls ${slowest}: expected a whole number from 1`);
}

/** A choice costs a first pass over a recording. */
export async function openChosenCalls(input: CallInput, options: ViewOptions & CallChoice): Promise<OpenView> {
  checkCallChoice(options);
  const ordinals = await ordinalsOf(input, options);
  const view = new OpenView(input, options);
  if (ordinals) view.pass.scope = { ...view.pass.scope, measured: options.roots, ordinals: new Set(ordinals) };
  return view;
}

async function ordinalsOf(input: CallInput, options: ViewOptions & CallChoice): Promise<Iterable<number> | undefined> {
  const { roots = [], call, slowest } = options;
  if (call === undefined && slowest === undefined) return undefined;
  if (!isRecording(input)) {
    if (call !== undefined) return [call];
    const advice = "give --call a number that `itrace latency` shows";
    throw new ItraceError("USAGE", `--slowest is for recordings, not for the text of a kernel tracer: ${advice}`);
  }
  const { pass } = new OpenView(input, { ...options, depth: undefined, minDuration: undefined });
  const calls = await measureCalls(pass, roots);
  if (call === undefined) return calls.slowest(slowest ?? 0);
  // Without any call, the notice about the name says more.
  if (call < calls.length || calls.length === 0) return [call];
  throw new ItraceError("USAGE", `there is no call ${call}: those of ${roots.join(", ")} are 0 to ${calls.length - 1}`);
}
