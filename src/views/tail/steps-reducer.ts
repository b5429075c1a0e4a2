// Finds the last calls, lines or instructions of each thread in a window, and where the thread's trace ends in it.

import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { NO_SITE, type Site, type SiteTable } from "../../../decoder/code/sites.js";
import { CallEvent, CallFlag } from "../../../synth/calls/call-event-kinds.js";
import { Item, type SampleBatch, type ThreadContext } from "../../../synth/samples/sample-batch.js";
import { threadKey } from "../../../synth/stacks/call-event-log.js";
import { unlessDamaged } from "../../base/errors.js";
import { SourceFiles } from "../../machine/dwarf/source-files.js";
import { lineIn } from "../../machine/dwarf/srclines.js";
import type { Reducer, ReducerContext, WindowReducer } from "../../output/reducer.js";
import { bytesText, disassemble, instructionAt } from "../../output/text/instructions.js";
import { isBranchEvent, isSynthesized } from "../../perf-data/event-kinds.js";
import { bareFrame, framesAt, type TailFrame, UNKNOWN } from "./frames.js";
import type { StepKind } from "./settings.js";
import type { Step, ThreadEnd, ThreadSteps, TraceEnding } from "./steps.js";

interface StepSettings {
  readonly kind: StepKind;
  readonly count: number;
  /** The ids of the threads whose kernel code is left out. */
  readonly userOnly: ReadonlySet<number>;
}

/** By the key of each thread. */
export type WindowSteps = ReadonlyMap<number, ThreadSteps>;

/** It needs the samples of `--itrace=be`. */
export const lastCallsReducer: Reducer<StepSettings, WindowSteps> = {
  name: "last-calls",
  readsCallEvents: true,
  create: (settings, context) => new StepsReducer(settings, context),
};

/** It needs those of `--itrace=bei1i`. */
export const lastInstructionsReducer: Reducer<StepSettings, WindowSteps> = {
  name: "last-instructions",
  create: (settings, context) => new StepsReducer(settings, context),
};

/** The key of code that the compiler gave to no line. */
const NO_LINE = "";

/** What stands in a trail in place of a site. */
const enum Mark {
  Return = -1,
  Gap = -2,
}

/** All that one thread did in the window. Only its end is ever looked up. */
class Trail {
  /** Instructions, or the return addresses of calls, and `Mark`s. */
  readonly sites: number[] = [];
  readonly times: number[] = [];
  readonly callees: number[] = [];
  // Its latest sample:
  rank = -1;
  time = 0;
  flags = 0;
  ip: Site = NO_SITE;
  addr: Site = NO_SITE;
  isTaken = false;
  isLost = false;
  isInKernel = false;

  constructor(public context: ThreadContext) {}

  add(site: number, time: number, callee = 0): void {
    this.sites.push(site);
    this.times.push(time);
    this.callees.push(callee);
  }
}

class StepsReducer implements WindowReducer {
  private readonly trails = new Map<number, Trail>();
  private readonly sources = new SourceFiles();
  private readonly isBranch: readonly boolean[];
  /** Recorded events come before those that are made from the trace. */
  private readonly firstEvent: number;
  private sampleCount = 0;

  constructor(
    private readonly settings: StepSettings,
    private readonly context: ReducerContext<WindowSteps>,
  ) {
    this.isBranch = context.events.map(isBranchEvent);
    this.firstEvent = context.events.findIndex(isSynthesized);
  }

  reduce(batch: SampleBatch): void {
    let event = 0;
    for (let sample = 0; sample < batch.length; sample++) {
      const isError = batch.event[sample] === Item.Error;
      if (!isError && batch.event[sample] < this.firstEvent) continue;
      if (this.settings.kind === "calls" && !isError)
        for (; event < batch.callEventsBefore[sample]; event++) this.addCallEvent(batch, event);
      this.addSample(batch, sample);
    }
    for (; event < batch.callEvents.length; event++) this.addCallEvent(batch, event);
  }

  endWindow(): void {
    this.context.send(new Map(Array.from(this.trails, ([key, trail]) => [key, this.stepsOf(trail)])));
    this.trails.clear();
    this.sampleCount = 0;
  }

  private addSample(batch: SampleBatch, sample: number): void {
    const { sites } = this.context;
    const context = batch.contexts[batch.context[sample]];
    const trail = this.trails.get(threadKey(context)) ?? new Trail(context);
    this.trails.set(threadKey(context), trail);
    const [ip, addr, time] = [batch.ip[sample], batch.addr[sample], batch.time[sample]];
    if (batch.event[sample] === Item.Error) {
      trail.isLost = true;
      if (this.settings.kind !== "calls") trail.add(Mark.Gap, time);
      return;
    }
    const isUserOnly = this.settings.userOnly.has(context.tid);
    trail.isInKernel = isUserOnly && (sites.isKernel(ip) || sites.isKernel(addr));
    if (isUserOnly && sites.isKernel(ip === NO_SITE ? addr : ip)) return;
    // Between two snapshots there is a gap, but no error.
    const isRestart = batch.flags[sample] & BranchFlag.TraceBegin && trail.rank >= 0 && endingOf(trail) === "running";
    if (isRestart && this.settings.kind !== "calls") trail.add(Mark.Gap, time);
    trail.context = context;
    trail.rank = this.sampleCount++;
    trail.time = time;
    trail.flags = batch.flags[sample];
    trail.ip = ip;
    trail.addr = addr;
    trail.isTaken = this.isBranch[batch.event[sample]];
    trail.isLost = false;
    if (!trail.isTaken) trail.add(ip, time);
  }

  private addCallEvent({ callEvents: log }: SampleBatch, at: number): void {
    const sites: SiteTable = this.context.sites;
    const trail = this.trails.get(threadKey(log.owners[log.owner[at]]));
    const kind = log.kind[at];
    if (!trail) return;
    if (kind === CallEvent.Gap) trail.add(Mark.Gap, log.time[at]);
    else if (kind === CallEvent.Exit && !trail.isInKernel) trail.add(Mark.Return, log.time[at]);
    else if (kind === CallEvent.Enter && !(log.detail[at] & (CallFlag.Inferred | CallFlag.Continued))) {
      if (trail.isInKernel && sites.isKernel(log.entry[at])) return;
      const returnSite = sites.find(trail.context.space, log.returnLow[at], log.returnHigh[at]);
      trail.add(returnSite, trail.time, log.operand[at]);
    }
  }

  /** Goes back from the end. A line is described by its last instruction. */
  private stepsOf(trail: Trail): ThreadSteps {
    const steps: Step[] = [];
    let after = { returnsAfter: 0, gapAfter: false };
    for (let at = trail.sites.length - 1; at >= 0 && steps.length <= this.settings.count; at--) {
      const site = trail.sites[at];
      if (site === Mark.Return) after.returnsAfter++;
      else if (site === Mark.Gap) after.gapAfter = true;
      else {
        const key = this.settings.kind === "lines" ? this.lineKeyOf(site) : undefined;
        if (key === NO_LINE) continue;
        if (key !== undefined && key === steps.at(-1)?.key && !after.gapAfter) continue;
        steps.push({ ...this.describe(site, trail.callees[at]), time: trail.times[at], key, ...after });
        after = { returnsAfter: 0, gapAfter: false };
      }
    }
    return { steps: steps.reverse(), before: after, end: trail.rank < 0 ? undefined : this.endOf(trail) };
  }

  /** Code without lines goes by its function. */
  private lineKeyOf(site: Site): string {
    const { sites, functionTable } = this.context;
    const row = lineIn(sites.region(site), sites.offset(site));
    if (row) return row.line === 0 ? NO_LINE : `${row.line} ${row.file}`;
    const { name, file } = functionTable.functions[functionTable.functionAt(site)];
    return `${name} ${file}`;
  }

  private describe(site: Site, callee: number): Pick<Step, "frame" | "text"> {
    const { kind } = this.settings;
    if (kind === "lines") return { frame: this.frameAt(site, false) };
    if (kind === "instructions") return { frame: this.frameAt(site, false), text: this.assemblyAt(site) };
    const frame = site === NO_SITE ? bareFrame(UNKNOWN) : this.frameAt(site, true);
    return { frame, text: this.context.functionTable.functions[callee].name };
  }

  private frameAt(site: Site, isReturn: boolean): TailFrame {
    const { sites } = this.context;
    return framesAt(sites.region(site), sites.address(site), this.sources, isReturn)[0];
  }

  private assemblyAt(site: Site): string | undefined {
    const code = instructionAt(this.context, site);
    if (code.length === 0) return undefined;
    // The disassembler may be missing from a bundle, or lack address space.
    return unlessDamaged(() => disassemble(this.context, site, code)) ?? bytesText(code);
  }

  private endOf(trail: Trail): ThreadEnd {
    const { pid, tid, cpu, comm, moment } = trail.context;
    const ending = endingOf(trail);
    const site = ending === "running" && trail.isTaken ? trail.addr : trail.ip;
    return {
      ...{ pid, tid, cpu, comm, moment, time: trail.time, rank: trail.rank },
      ending: trail.isLost ? "gap" : ending,
      address: this.context.sites.address(site),
      instruction: this.assemblyAt(site),
    };
  }
}

function endingOf({ flags, isTaken, isInKernel }: Trail): TraceEnding {
  if (!isTaken || !(flags & BranchFlag.TraceEnd || isInKernel)) return "running";
  if (flags & BranchFlag.Async) return "interrupted";
  return flags & BranchFlag.Call && flags & (BranchFlag.System | BranchFlag.Interrupt)
    ? "system-call"
    : "untraced-code";
}
