// Charges the straight runs and the calls of a window to functions, inlined or not.

import type { AddressSpace } from "../../../decoder/code/address-space.js";
import type { SiteTable } from "../../../decoder/code/sites.js";
import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import { type FrameStack, FrameWord } from "../../../synth/calls/open-frames.js";
import { PairTable } from "../../../synth/calls/pair-index.js";
import type { StackId } from "../../../synth/calls/stack-tree.js";
import { isRemainder } from "../../../synth/filter/name-parts.js";
import { type FunctionId, UNBOUNDED } from "../../../synth/stacks/function-table.js";
import type { ReducerContext } from "../../output/reducer.js";
import { CostColumn, CostTree, OUTSIDE, type WindowCosts } from "./cost-tree.js";
import { FunctionNumbers } from "./names.js";
import { StraightRuns } from "./straight-runs.js";

export interface CostSettings {
  readonly roots: readonly string[];
  readonly keepsStacks: boolean;
}

type CodeTables = Pick<ReducerContext<unknown>, "sites" | "functionTable">;

/** What is learnt about code, and holds from window to window. */
export class Code {
  readonly names: FunctionNumbers;
  readonly runs: StraightRuns;
  private readonly byFunction: number[] = [];
  private readonly remainders: boolean[] = [];

  constructor(
    roots: readonly string[],
    private readonly context: CodeTables,
  ) {
    this.names = new FunctionNumbers(roots);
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

const enum RunSum {
  Times,
  Duration,
  Count,
}

/** Sums the straight runs of a window by the stack that they ran on, and shares them out among functions at its end. */
export class Tally {
  readonly runs: StraightRuns;
  private readonly tree: CostTree;
  /** By a node and a run. */
  private readonly sums = new PairTable(RunSum.Count);

  constructor(
    { roots, keepsStacks }: CostSettings,
    private readonly context: CodeTables,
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
        tree.add(node, CostColumn.Instructions, times * instructions);
        if (all > 0) tree.add(node, CostColumn.Time, (duration * instructions) / all);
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
