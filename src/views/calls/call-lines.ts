// The source line from which a call was made.

import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import type { OpenCall } from "../../../synth/calls/open-call.js";
import { srclineOf } from "../../machine/dwarf/source-files.js";
import { framesIn } from "../../machine/dwarf/srclines.js";
import type { Mapping } from "../../machine/mapping.js";
import type { WindowCode } from "../call-reducer.js";

/** A listener lasts for one window, and the text of a site as long as its table. */
const knownLines = new WeakMap<SiteTable<Mapping>, Map<Site, string>>();

/** Needs a scope that keeps addresses. */
export class CallLines {
  private readonly known: Map<Site, string>;

  constructor(private readonly code: WindowCode) {
    this.known = knownLines.get(code.sites) ?? new Map();
    knownLines.set(code.sites, this.known);
  }

  /** The line in the caller and, if the call is in code that is inlined there, its own: `a.c:9 > b.h:12`. Or empty. */
  of({ stack, below, returnLow, returnHigh, callFlags }: OpenCall): string {
    const space = this.code.spaceOf(stack.thread);
    // A tail call has the return address of the call that it ends, which is not in the function that it is shown in.
    if (!space || (returnLow | returnHigh) === 0 || below.awaitsTail) return "";
    const sites: SiteTable = this.code.sites;
    const returnSite = sites.find(space, returnLow, returnHigh);
    const site = callFlags & CallFlag.Interrupt ? returnSite : sites.near(returnSite, -1);
    const text = this.known.get(site) ?? this.textAt(site);
    this.known.set(site, text);
    return text;
  }

  private textAt(site: Site): string {
    const { sites } = this.code;
    const frames = framesIn(sites.region(site), sites.offset(site));
    const lines = frames.filter(({ line }) => line > 0).map((frame) => srclineOf(frame));
    return lines.length > 1 ? `${lines.at(-1)} > ${lines[0]}` : (lines[0] ?? "");
  }
}
