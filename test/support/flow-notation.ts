import { expect, test, vi } from "vitest";
import { BranchFlags, type SampleOptions, type TraceEvent } from "../../src/index.js";
import { eventsOf } from "./itrace.js";
import { type Flow, recordFlow } from "./record-flow.js";

const { call, conditional, system, async, interrupt, abort, traceBegin, traceEnd, inTransaction } = BranchFlags;

const KINDS = new Map([
  [0, "jmp"],
  [conditional, "jcc"],
  [call, "call"],
  [BranchFlags.return, "return"],
  [call | system, "syscall"],
  [BranchFlags.return | system, "sysret"],
  [call | interrupt, "int"],
  [BranchFlags.return | interrupt, "iret"],
  [call | interrupt | async, "interrupt"],
  [call | BranchFlags.vmEntry, "vmentry"],
  [async, "async"],
  [abort, "abort"],
  [traceBegin, "begin"],
]);

const ERRORS = { 3: "bad-packet", 5: "no-code", 6: "mismatch", 7: "overflow", 8: "lost", 10: "endless-loop" };

/** The kind of a branch, or the name of a trace error. */
export function kindOf({ flags, error }: TraceEvent): string {
  if (error) return ERRORS[error.code] ?? `error-${error.code}`;
  return KINDS.get(flags & ~(BranchFlags.branch | traceEnd | inTransaction)) ?? `flags-${flags}`;
}

/**
 * Spells an event: `call main→f`, `end syscall done→0` where tracing ends, `jcc f→g (x)` inside a transaction,
 * `mismatch@f+2` for an error, and a bare place for an instruction.
 */
export function spell(event: TraceEvent, name: (address: bigint) => string) {
  if (event.error) return `${kindOf(event)}@${name(event.ip)}`;
  if (event.event === "instructions") return name(event.ip);
  const branch = `${kindOf(event)} ${name(event.ip)}→${name(event.addr)}`;
  return `${event.flags & traceEnd ? "end " : ""}${branch}${event.flags & inTransaction ? " (x)" : ""}`;
}

export async function withoutWebAssembly<T>(action: () => Promise<T>) {
  vi.stubGlobal("WebAssembly", undefined);
  return action().finally(() => vi.unstubAllGlobals());
}

/** What `read` makes of a scenario, which must be the same in JavaScript alone and with the WebAssembly fast paths. */
export async function onBothPaths<T>(flow: Flow, read: (recording: ReturnType<typeof recordFlow>) => Promise<T>) {
  const recording = recordFlow(flow);
  const inJavaScript = await withoutWebAssembly(() => read(recording));
  expect(await read(recording), "with WebAssembly").toEqual(inJavaScript);
  expect(await read(recordFlow({ isPadded: true, ...flow })), "with WebAssembly to the end").toEqual(inJavaScript);
  return inJavaScript;
}

/** Decodes a hand-made scenario to one line, by default of all branches and errors. */
export function decodeFlow(flow: Flow, options: SampleOptions = {}) {
  return onBothPaths(flow, async (recording) => {
    const events = await eventsOf(recording, { itrace: "be", ...options });
    return events.map((event) => spell(event, recording.name)).join(", ");
  });
}

/** A test that shows code, packets and the expected flow side by side. */
export function flow(name: string, { expected, ...scenario }: Flow & { expected: string }) {
  test(name, async () => expect(await decodeFlow(scenario)).toBe(expected));
}
