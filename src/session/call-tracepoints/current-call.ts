import { joinAddress } from "../../../decoder/code/address-space.js";
import { NO_SITE, type Site, type SiteTable } from "../../../decoder/code/sites.js";
import type { OpenCall } from "../../../synth/calls/open-call.js";
import type { ThreadContext } from "../../../synth/samples/sample-batch.js";
import type { Mapping } from "../../machine/mapping.js";
import { type Call, type CallTables, callOf } from "../../views/call.js";

/** The kernel's default for `perf_event_max_stack`. */
const MAX_STACK = 127;

/** Where a call began, and where it returns to, or 0. A call can outlast its site table, so there are halves too. */
class CallAddresses {
  entry: Site = NO_SITE;
  /** The number of the table that `entry` is of. */
  table = 0;
  entryLow = 0;
  entryHigh = 0;
  returnLow = 0;
  returnHigh = 0;
}

/** The assembler reuses its objects, so each has one entry for all its calls. */
export class OpenCallAddresses {
  private readonly known = new WeakMap<OpenCall, CallAddresses>();

  of(openCall: OpenCall): CallAddresses {
    let addresses = this.known.get(openCall);
    if (!addresses) {
      addresses = new CallAddresses();
      this.known.set(openCall, addresses);
    }
    return addresses;
  }
}

/** What holds for all the call events that are being followed. */
export interface CallContext {
  readonly thread: ThreadContext;
  readonly sites: SiteTable<Mapping>;
  /** Changes whenever `sites` does. */
  readonly table: number;
  readonly tables: CallTables;
  readonly addresses: OpenCallAddresses;
}

/** The call that begins or ends. Nothing about it is worked out until a filter or a payload needs it. */
export class CurrentCall {
  constructor(
    readonly context: CallContext,
    readonly openCall: OpenCall,
  ) {}

  get name(): string {
    return this.context.tables.functions[this.openCall.functionId].name;
  }

  get entry(): Site {
    const { entry, table, entryLow, entryHigh } = this.context.addresses.of(this.openCall);
    return table === this.context.table ? entry : this.siteAt(entryLow, entryHigh);
  }

  get returnSite(): Site {
    const { returnLow, returnHigh } = this.context.addresses.of(this.openCall);
    return this.siteAt(returnLow, returnHigh);
  }

  siteAt(low: number, high: number): Site {
    // A context does not say what kind of region its address space has.
    const sites: SiteTable = this.context.sites;
    return sites.find(this.context.thread.space, low, high);
  }

  /** The function's entry, and then the return addresses that are known, innermost first. */
  stack(): bigint[] {
    const stack = [this.context.sites.address(this.entry)];
    for (let { openCall } = this; openCall !== openCall.below && stack.length < MAX_STACK; openCall = openCall.below) {
      const { returnLow, returnHigh } = this.context.addresses.of(openCall);
      if ((returnLow | returnHigh) !== 0) stack.push(joinAddress(returnLow, returnHigh));
    }
    return stack;
  }

  /** For a call that has ended. */
  toCall(): Call {
    return callOf(this.openCall, this.context.tables);
  }
}
