// The workers' share of a comparison: the calls, instructions and time of each function, inlined or not.

import type { AddressSpace } from "../../../decoder/code/address-space.js";
import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { NO_SITE } from "../../../decoder/code/sites.js";
import { Untraced } from "../../../synth/calls/call-event-kinds.js";
import { type FrameListener, type FrameStack, OpenFrames } from "../../../synth/calls/open-frames.js";
import type { NamedFunction } from "../../../synth/filter/function-names.js";
import { Item, type SampleBatch, type ThreadContext } from "../../../synth/samples/sample-batch.js";
import { type ThreadOnCpu, threadKey } from "../../../synth/stacks/call-event-log.js";
import type { FunctionId } from "../../../synth/stacks/function-table.js";
import { type Changes, StateSlot } from "../../../synth/window-state.js";
import type { Reducer, ReducerContext, WindowReducer } from "../../output/reducer.js";
import { isSynthesized } from "../../perf-data/event-kinds.js";
import type { WindowCosts } from "./cost-tree.js";
import { Code, type CostSettings, Tally } from "./tally.js";

interface CostPart extends WindowCosts {
  /** Those that this worker had not met before, in or outside the functions of `-G`. */
  readonly newNames: readonly string[];
  /** The functions of `-G` that it has met so far. */
  readonly roots: readonly NamedFunction[];
  readonly hasLines: boolean;
}

/** It needs the samples of `--itrace=be`. */
export const costReducer: Reducer<CostSettings, CostPart> = {
  name: "costs",
  readsCallEvents: true,
  create: (settings, context) => new CostReducer(settings, context),
};

/** Where a thread's latest branch took it. */
interface Position {
  /** The low half of the address: a straight run does not leave its mapping. */
  low: number;
  isKnown: boolean;
  /** NaN if the thread has been off its processor since. */
  time: number;
}

class CostReducer implements WindowReducer {
  private readonly code: Code;
  private previewed: Walk | undefined;
  private current: { walk: Walk; tally: Tally } | undefined;
  private sentNames = 0;

  constructor(
    private readonly settings: CostSettings,
    private readonly context: ReducerContext<CostPart>,
  ) {
    this.code = new Code(settings.roots, context);
  }

  preview(batch: SampleBatch): void {
    this.previewed ??= new Walk(this.context, this.code, undefined);
    this.previewed.add(batch);
  }

  reduce(batch: SampleBatch): void {
    this.window.walk.add(batch);
  }

  saveTo(changes: Changes): void {
    (this.previewed ?? this.window.walk).saveTo(changes);
    this.previewed = undefined;
  }

  endWindow(): void {
    const { names, runs } = this.code;
    const costs = this.window.tally.costs();
    this.context.send({
      ...costs,
      roots: [...names.roots.values()],
      newNames: names.list.slice(this.sentNames),
      hasLines: runs.hasMetLines,
    });
    this.sentNames = names.list.length;
    this.current = undefined;
  }

  private get window(): { walk: Walk; tally: Tally } {
    if (!this.current) {
      const tally = new Tally(this.settings, this.context, this.code);
      this.current = { tally, walk: new Walk(this.context, this.code, tally) };
    }
    return this.current;
  }
}

/** Follows each thread through a window: its branches, and in step with them its stack. */
class Walk implements FrameListener {
  private readonly frames: OpenFrames;
  private readonly positions: StateSlot<Position, Position>;
  /** By the key of each thread, as of its latest branch. */
  private readonly spaces = new Map<number, AddressSpace>();

  constructor(
    private readonly context: ReducerContext<CostPart>,
    private readonly code: Code,
    private readonly tally: Tally | undefined,
  ) {
    this.frames = new OpenFrames(context.windowState, context.functionTable, this);
    this.positions = new StateSlot(context.windowState, "position ", {
      restore: (saved) => ({ low: 0, isKnown: false, time: Number.NaN, ...saved }),
      save: (position) => ({ ...position }),
    });
  }

  add(batch: SampleBatch): void {
    const { event, flags, ip, addr, time, callEvents, callEventsBefore } = batch;
    const { frames, tally } = this;
    // Recorded events come before those that are made from the trace.
    const firstEvent = this.context.events.findIndex(isSynthesized);
    let thread: ThreadContext | undefined;
    let position: Position | undefined;
    let followed = 0;
    for (let sample = 0; sample < batch.length; sample++) {
      if (event[sample] < firstEvent && event[sample] !== Item.Error) continue;
      if (event[sample] !== Item.Error && followed < callEventsBefore[sample]) {
        frames.follow(callEvents, followed, callEventsBefore[sample]);
        followed = callEventsBefore[sample];
      }
      if (!position || thread !== batch.contexts[batch.context[sample]]) {
        thread = batch.contexts[batch.context[sample]];
        position = this.positions.get(threadKey(thread));
        this.spaces.set(threadKey(thread), thread.space);
      }
      if (event[sample] === Item.Error) {
        position.isKnown = false;
        continue;
      }
      const { low } = this.context.sites;
      if (tally && thread && position.isKnown && !(flags[sample] & BranchFlag.TraceBegin)) {
        const run = tally.runs.numberOf(
          ip[sample],
          (low[ip[sample]] - position.low) | 0,
          (flags[sample] & BranchFlag.Async) !== 0,
        );
        tally.addRun(
          frames.threadOf(thread).stack,
          thread.space,
          run,
          time[sample] > position.time ? time[sample] - position.time : 0,
        );
      }
      position.low = low[addr[sample]];
      position.isKnown = addr[sample] !== NO_SITE && !(flags[sample] & BranchFlag.TraceEnd);
      position.time = time[sample];
    }
    frames.follow(callEvents, followed, callEvents.length);
  }

  enter(stack: FrameStack, owner: ThreadOnCpu): void {
    this.tally?.addCall(stack, this.spaces.get(threadKey(owner)));
  }

  enclosesTailCalls(functionId: FunctionId): boolean {
    return this.code.names.isRoot[this.code.nameOf(functionId)];
  }

  pause(owner: ThreadOnCpu, reason: Untraced): void {
    const position = this.positions.get(threadKey(owner));
    position.time = Number.NaN;
    if (reason === Untraced.Gap) position.isKnown = false;
  }

  saveTo(changes: Changes): void {
    this.frames.saveTo(changes);
    this.positions.saveTo(changes);
  }
}
