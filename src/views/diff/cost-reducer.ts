// The workers' share of a comparison: the calls, instructions and time of each function, inlined or not.

import type { AddressSpace } from "../../../decoder/code/address-space.js";
import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { NO_SITE, type SiteTable } from "../../../decoder/code/sites.js";
import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import { type FrameListener, type FrameStack, FrameWord, OpenFrames } from "../../../synth/calls/open-frames.js";
import { PairTable } from "../../../synth/calls/pair-index.js";
import type { StackId } from "../../../synth/calls/stack-tree.js";
import { Item, type SampleBatch, type ThreadContext } from "../../../synth/samples/sample-batch.js";
import { type ThreadOnCpu, threadKey } from "../../../synth/stacks/call-event-log.js";
import { type FunctionId, UNBOUNDED } from "../../../synth/stacks/function-table.js";
import { type Changes, StateSlot } from "../../../synth/window-state.js";
import type { Reducer, ReducerContext, WindowReducer } from "../../output/reducer.js";
import { Cost, CostTree, OUTSIDE, type WindowCosts } from "./cost-tree.js";
import { isRemainder, Names } from "./names.js";
import { StraightRuns } from "./straight-runs.js";

export interface CostSettings {
  readonly roots: readonly string[];
  readonly keepsStacks: boolean;
  /** The index of the first event that is synthesized from the trace. */
  readonly firstEvent: number;
}

export interface CostPart extends WindowCosts {
  /** Those that this worker had not met before, in or outside the functions of `-G`. */
  readonly newNames: readonly string[];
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

/** What is learnt about code, and holds from window to window. */
class Code {
  readonly names: Names;
  readonly runs: StraightRuns;
  private readonly byFunction: number[] = [];
  private readonly remainders: boolean[] = [];

  constructor(
    roots: readonly string[],
    private readonly context: ReducerContext<CostPart>,
  ) {
    this.names = new Names(roots);
    this.runs = new StraightRuns(context.sites, this.names);
  }

  nameOf(id: FunctionId): number {
    const { functions } = this.context.functionTable;
    while (this.byFunction.length <= id) {
      const called = functions[this.byFunction.length];
      this.byFunction.push(this.names.numberOf(called));
      this.remainders.push(isRemainder(called.name));
    }
    return this.byFunction[id];
  }

  /** For a function that has been named. */
  isRemainder(id: FunctionId): boolean {
    return this.remainders[id];
  }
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
    this.previewed ??= new Walk(this.settings, this.context, this.code, undefined);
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
    this.context.send({ ...costs, newNames: names.list.slice(this.sentNames), hasLines: runs.hasMetLines });
    this.sentNames = names.list.length;
    this.current = undefined;
  }

  private get window(): { walk: Walk; tally: Tally } {
    if (!this.current) {
      const tally = new Tally(this.settings, this.context, this.code);
      this.current = { tally, walk: new Walk(this.settings, this.context, this.code, tally) };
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
    private readonly settings: CostSettings,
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
    const { firstEvent } = this.settings;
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

  pause(owner: ThreadOnCpu): void {
    this.positions.get(threadKey(owner)).time = Number.NaN;
  }

  saveTo(changes: Changes): void {
    this.frames.saveTo(changes);
    this.positions.saveTo(changes);
  }
}

const enum RunSum {
  Times,
  Duration,
  Count,
}

/** Sums the straight runs of a window by the stack that they ran on, and shares them out among functions at its end. */
class Tally {
  readonly runs: StraightRuns;
  private readonly tree: CostTree;
  /** By a node and a run. */
  private readonly sums = new PairTable(RunSum.Count);

  constructor(
    { roots, keepsStacks }: CostSettings,
    private readonly context: ReducerContext<CostPart>,
    private readonly code: Code,
  ) {
    this.runs = code.runs;
    this.tree = new CostTree(code.names, roots.length > 0, keepsStacks);
  }

  addRun(stack: FrameStack, space: AddressSpace, run: number, duration: number): void {
    const row = this.sums.rowOf(this.nodeOf(stack, space, stack.depth), run);
    this.sums.amounts[row + RunSum.Times]++;
    this.sums.amounts[row + RunSum.Duration] += duration;
  }

  /** For the call on top of the stack. */
  addCall(stack: FrameStack, space: AddressSpace | undefined): void {
    const at = (stack.depth - 1) * FrameWord.Count;
    this.nodeOf(stack, space, stack.depth - 1);
    const caller = this.noteNext(stack, space);
    if (!(stack.words[at + FrameWord.Flags] & CallFlag.Continued) && !this.code.isRemainder(stack.words[at]))
      this.tree.addCalls(caller, stack.notes[stack.depth - 1], 1);
  }

  costs(): WindowCosts {
    const { sums, tree } = this;
    for (let pair = 0; pair < sums.count; pair++) {
      const { end, shares, instructions: all } = this.runs.list[sums.second[pair]];
      const times = sums.amounts[pair * RunSum.Count + RunSum.Times];
      const duration = sums.amounts[pair * RunSum.Count + RunSum.Duration];
      const real = this.realNodeOf(sums.first[pair], this.context.functionTable.functionAt(end));
      for (const { path, instructions, entries } of shares) {
        const node = tree.descendant(real, path);
        tree.add(node, Cost.Instructions, times * instructions);
        if (all > 0) tree.add(node, Cost.Time, (duration * instructions) / all);
        if (entries !== 0) tree.addCalls(tree.descendant(real, path, path.length - 1), node, times * entries);
      }
    }
    return tree.costs();
  }

  /** Code can run without a frame of its own, as a PLT stub does. */
  private realNodeOf(top: StackId, running: FunctionId): StackId {
    if (running === UNBOUNDED && top >= 0) return top;
    const name = this.code.nameOf(running);
    return top >= 0 && this.tree.second[top] === name ? top : this.tree.child(top, name);
  }

  /** Of the outermost `depth` frames. */
  private nodeOf(stack: FrameStack, space: AddressSpace | undefined, depth: number): StackId {
    while (stack.noted < depth) this.noteNext(stack, space);
    return depth === 0 ? this.tree.base : stack.notes[depth - 1];
  }

  /** Finds the node of the first frame that has none, and gives that of its caller, which may be inlined. */
  private noteNext(stack: FrameStack, space: AddressSpace | undefined): StackId {
    const { tree } = this;
    const { words, notes } = stack;
    const frame = stack.noted++;
    const at = frame * FrameWord.Count;
    const sites: SiteTable = this.context.sites;
    let caller = frame === 0 ? tree.base : notes[frame - 1];
    // What an interrupt does is no part of the function that it happens to hit.
    if (words[at + FrameWord.Flags] & CallFlag.Interrupt && tree.base === OUTSIDE) caller = OUTSIDE;
    else if (space) {
      const returnSite = sites.find(space, words[at + FrameWord.ReturnLow], words[at + FrameWord.ReturnHigh]);
      caller = tree.descendant(caller, this.runs.pathOfCall(returnSite));
    }
    notes[frame] = tree.child(caller, this.code.nameOf(words[at + FrameWord.Function]));
    return caller;
  }
}
