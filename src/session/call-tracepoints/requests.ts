import type { FieldInput } from "../../ftrace/event-encoder.js";
import type { Call } from "../../views/calls/call.js";

/** The event `synthetic:NAME`, which fires when a call ends that was seen from its entry on. */
export interface SyntheticEvent {
  readonly name: string;
  /** In the kernel's syntax, such as `"u64 lat; int depth; char name[]; unsigned long stack[]"`. */
  readonly fields: string;
  /**
   * A value for each field, or undefined for no event. It is called once for a call, however many ask for the event.
   * `stack` is the function's entry and then the return addresses, innermost first.
   */
  values(call: Call & { readonly stack: readonly bigint[] }): Readonly<Record<string, FieldInput>> | undefined;
}

/** A trace event to make from the calls in a trace. */
export interface EventRequest {
  readonly event: "ftrace:function" | "synthetic:call_latency" | (string & {}) | SyntheticEvent;
  /** In the kernel's syntax. It applies to this request alone. */
  readonly filter?: string;
}
