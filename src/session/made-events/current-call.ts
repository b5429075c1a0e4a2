import { joinAddress } from "../../../decoder/code.js";
import { NO_SITE, type Site, type SiteTable } from "../../../decoder/sites.js";
import type { Frame } from "../../../synth/calls/frame.js";
import type { ThreadContext } from "../../../synth/sample-batch.js";
import type { Mapping } from "../../machine/mapping.js";
import { type Call, type CallLegend, callOf } from "../../views/calls.js";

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

/** The assembler reuses its frames, so each has one entry for all its calls. */
export class FrameAddresses {
  private readonly known = new WeakMap<Frame, CallAddresses>();

  of(frame: Frame): CallAddresses {
    let addresses = this.known.get(frame);
    if (!addresses) {
      addresses = new CallAddresses();
      this.known.set(frame, addresses);
    }
    return addresses;
  }
}

/** What holds for all the steps that are being followed. */
export interface Scene {
  readonly context: ThreadContext;
  readonly sites: SiteTable<Mapping>;
  /** Changes whenever `sites` does. */
  readonly table: number;
  readonly legend: CallLegend;
  readonly addresses: FrameAddresses;
}

/** The call that begins or ends. Nothing about it is worked out until a filter or a payload needs it. */
export class CurrentCall {
  constructor(
    readonly scene: Scene,
    readonly frame: Frame,
  ) {}

  get name(): string {
    return this.scene.legend.functions[this.frame.subject].name;
  }

  get entry(): Site {
    const { entry, table, entryLow, entryHigh } = this.scene.addresses.of(this.frame);
    return table === this.scene.table ? entry : this.siteAt(entryLow, entryHigh);
  }

  get returnSite(): Site {
    const { returnLow, returnHigh } = this.scene.addresses.of(this.frame);
    return this.siteAt(returnLow, returnHigh);
  }

  siteAt(low: number, high: number): Site {
    // A context does not say what kind of region its address space has.
    const sites: SiteTable = this.scene.sites;
    return sites.find(this.scene.context.space, low, high);
  }

  /** The function's entry, and then the return addresses that are known, innermost first. */
  stack(): bigint[] {
    const stack = [this.scene.sites.address(this.entry)];
    for (let { frame } = this; frame !== frame.below && stack.length < MAX_STACK; frame = frame.below) {
      const { returnLow, returnHigh } = this.scene.addresses.of(frame);
      if ((returnLow | returnHigh) !== 0) stack.push(joinAddress(returnLow, returnHigh));
    }
    return stack;
  }

  /** For a call that has ended. */
  toCall(): Call {
    return callOf(this.frame, this.scene.legend);
  }
}
