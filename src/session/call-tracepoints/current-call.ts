import { joinAddress } from "../../../decoder/code/address-space.js";
import { NO_SITE, type Site, type SiteTable } from "../../../decoder/code/sites.js";
import { CallStack, type OpenCall } from "../../../synth/calls/open-call.js";
import type { ThreadContext } from "../../../synth/samples/sample-batch.js";
import type { Mapping } from "../../machine/mapping.js";
import { type Call, type CallTables, callOf } from "../../views/calls/call.js";

/** The kernel's default for `perf_event_max_stack`. */
const MAX_STACK = 127;
const NO_CALL = new CallStack(-1, -1, 0, 0).bottom;
const halves = new Int32Array(2 * MAX_STACK);

/** The call that begins or ends. One object serves a whole pass. */
export class CurrentCall {
  entry: Site = NO_SITE;
  /** The halves of the return address, which is 0 if it is not known. */
  returnLow = 0;
  returnHigh = 0;
  /** Set only for a call that ends. */
  openCall: OpenCall = NO_CALL;

  constructor(
    readonly sites: SiteTable<Mapping>,
    private readonly tables: CallTables,
    public thread: ThreadContext,
  ) {}

  get name(): string {
    return this.tables.functions[this.openCall.functionId].name;
  }

  get returnSite(): Site {
    return this.siteAt(this.returnLow, this.returnHigh);
  }

  siteAt(low: number, high: number): Site {
    // A context does not say what kind of region its address space has.
    const sites: SiteTable = this.sites;
    return sites.find(this.thread.space, low, high);
  }

  /** The halves of the function's entry, and then of the known return addresses, innermost first. They are reused. */
  stackHalves(): Int32Array {
    let { openCall } = this;
    let count = 0;
    halves[count++] = openCall.entryLow;
    halves[count++] = openCall.entryHigh;
    for (; openCall !== openCall.below && count < halves.length; openCall = openCall.below) {
      if ((openCall.returnLow | openCall.returnHigh) === 0) continue;
      halves[count++] = openCall.returnLow;
      halves[count++] = openCall.returnHigh;
    }
    return halves.subarray(0, count);
  }

  toCall(): Call & { readonly stack: readonly bigint[] } {
    const words = this.stackHalves();
    const stack = Array.from({ length: words.length / 2 }, (_, at) => joinAddress(words[2 * at], words[2 * at + 1]));
    return { ...callOf(this.openCall, this.tables), stack };
  }
}
