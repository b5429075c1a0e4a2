import type { RowRule } from "../decoder/block-builder.js";
import { BranchFlag, RowKind } from "../decoder/row-layout.js";
import { NO_SITE, type Site } from "../decoder/sites.js";
import { Carried, type Carry, type Changes } from "./carry.js";
import type { BranchCopier } from "./copy/branch-copier.js";
import type { Merge, Run } from "./copy/merge.js";
import type { EventIndexes } from "./events.js";
import { branchMask, type ItraceOptions } from "./itrace-options.js";
import type { PacketSamples } from "./packet-samples.js";
import { Item, NO_TIME, type SampleBatch, type ThreadContext } from "./sample-batch.js";
import type { CodeFacts } from "./stacks/code-facts.js";
import { movesStack } from "./stacks/stack-engine.js";
import { type StepOwner, threadKey } from "./stacks/step-log.js";
import { keepsBranches, keepsStacks, ownerOf, type ThreadPast, type ThreadSettings, Threads } from "./threads.js";
import { faultOf, isErrorWanted } from "./trace-errors.js";

export interface SynthesisSettings extends ThreadSettings {
  readonly events: EventIndexes;
  readonly copier: BranchCopier | undefined;
  readonly packetSamples: PacketSamples | undefined;
  /** Whether samples at an address are wanted. Undefined keeps all. */
  readonly keeps: ((ip: Site) => boolean) | undefined;
}

/** A queue's instruction counts. Those of its rows are relative to the window. */
interface QueueCounts {
  beforeWindow: number;
  atLastSample: number;
  /** Within the window, how many have been credited to threads. */
  credited: number;
  /** Whose they are for now, if that thread is followed. */
  owner?: StepOwner;
}

/** Whether a window's samples depend on the windows before it. */
export function needsCarry(options: ItraceOptions): boolean {
  return options.instructions || options.power || options.ipc || options.skip > 0 || remembersThreads(options);
}

/** If so, not even the decoder can place a window's samples before the windows before it are done. */
export function countsInstructions({ instructions, period }: ItraceOptions): boolean {
  return instructions && period.unit === "instructions";
}

export function remembersThreads(options: ItraceOptions): boolean {
  return keepsStacks(options) || keepsBranches(options);
}

/** The branches for which the decoder must give a row. */
export function neededRows(options: ItraceOptions, facts: CodeFacts): RowRule {
  const flags = keepsBranches(options) || options.log ? BranchFlag.Branch : branchMask(options);
  if (!keepsStacks(options)) return { flags };
  return {
    flags: flags | BranchFlag.Call | BranchFlag.Return,
    also: (bits, from, to) => movesStack(facts, bits, from, to),
  };
}

/** Turns the rows of one window into samples. */
export class Synthesizer {
  readonly threads: Threads;
  /** How many errors of each code there were, whether or not they were asked for. */
  readonly errorCounts = new Map<number, number>();
  /** Whether branch rows give nothing that is put out, and so only have to be in order within each thread. */
  private readonly allowsRunAhead: boolean;
  /**
   * Running ahead starts only after a landmark: a row that is no branch, or the branch that wakes a thread. Every worker
   * has these same rows, but not the same jumps, since a jump that it has once sampled gets rows from then on. Where
   * lost switch records put a thread on two processors at once, the place where a run starts changes the result, and
   * that must not depend on the worker.
   */
  private hasMetLandmark = false;
  private readonly queues: Carried<QueueCounts, QueueCounts>;
  private branchMask: number;
  private isMuted = false;
  private readonly branchesEvent: number;
  private readonly returnEvent: number;
  private readonly remembersThreads: boolean;
  /** Set if branch rows need nothing but to be copied, which the merge then does. */
  private readonly copier: BranchCopier | undefined;
  private toSkip: number;
  private lastTicks = Number.NaN;
  private lastTime = NO_TIME;

  constructor(
    protected readonly settings: SynthesisSettings,
    private readonly contexts: readonly ThreadContext[],
    carry: Carry,
  ) {
    const { options, events } = settings;
    this.threads = new Threads(carry, settings);
    this.queues = new Carried(carry, "queue", {
      thaw: (saved) => ({ beforeWindow: 0, atLastSample: 0, ...saved, credited: 0 }),
      freeze: (counts) => counts,
    });
    this.branchMask = branchMask(options);
    this.branchesEvent = events.branches ?? -1;
    this.returnEvent = events.return ?? this.branchesEvent;
    this.remembersThreads = remembersThreads(options);
    this.toSkip = (carry.get("skip") as number | undefined) ?? options.skip;
    const isPlain = !this.remembersThreads && !options.ipc && this.toSkip === 0 && !settings.keeps;
    this.copier = isPlain ? settings.copier : undefined;
    this.copier?.aim(this.branchesEvent, this.returnEvent, settings.timebase);
    this.copier?.select(this.branchMask);
    const showsBranches = this.branchMask !== 0 || keepsBranches(options) || settings.tellsSteps || options.ipc;
    // Where a period counts instructions, a worker's first pass lacks the samples, and so some of the landmarks.
    this.allowsRunAhead = keepsStacks(options) && !showsBranches && !countsInstructions(options);
  }

  instructionsBefore(queue: number): number {
    return this.queues.get(queue).beforeWindow;
  }

  /** From here on only the carried state is kept up. */
  mute(): void {
    this.isMuted = true;
    this.branchMask = 0;
    this.copier?.select(0);
  }

  /** Consumes some of the rows that `merge` has next, starting with `run`. None is at or after the tick `limit`. */
  consumeFrom(merge: Merge, run: Run, limit: number, batch: SampleBatch): void {
    if (this.copier && run.rows.kind[run.at] === RowKind.Branch) return merge.sampleBranches(this.copier, limit, batch);
    this.hasMetLandmark = false;
    this.consume(run, batch);
    if (this.allowsRunAhead && this.hasMetLandmark) merge.runAhead(limit, this.followAhead);
  }

  /** Consumes rows until the span is over, the batch is full, or branches come that the merge can sample. */
  consume(run: Run, batch: SampleBatch): void {
    while (run.at < run.end && !batch.isFull) {
      const kind = run.rows.kind[run.at];
      if (kind !== RowKind.Branch) this.hasMetLandmark = true;
      if (kind === RowKind.Context) this.changeContext(run, batch);
      else if (this.remembersThreads && this.contexts[run.context].isSelected) this.consumeWithPast(run, batch);
      else if (kind !== RowKind.Branch) this.consumeOther(run, run.at++, batch);
      else if (this.copier) return;
      else this.consumeBranches(run, batch);
    }
  }

  /**
   * Moves a thread's stack by the branches of a span until tracing pauses, and returns whether it got to the end. A
   * thread that runs is on no other processor, so its branches need not wait for the rows of those.
   */
  private readonly followAhead = (run: Run): boolean => {
    const context = this.contexts[run.context];
    const stack = context.isSelected ? this.threads.of(context).stack : undefined;
    if (!stack?.interruptions.isRunning) return false;
    stack.runIn(context.space);
    run.at = stack.follow(run.rows, run.at, run.end, true);
    return run.at === run.end;
  };

  addError(batch: SampleBatch, context: number, time: number, ip: Site, code: number): void {
    if (!this.contexts[context].isSelected) return;
    this.countError(code);
    if (!isErrorWanted(this.settings.options.errors, code)) return;
    batch.details.set(batch.add(Item.Error, context, time, 0, ip, NO_SITE, 0), { error: faultOf(code) });
  }

  countError(code: number): void {
    this.errorCounts.set(code, (this.errorCounts.get(code) ?? 0) + 1);
  }

  /** Call at the end of the window. */
  changes(): Changes {
    const changes: Changes = new Map([["skip", this.toSkip]]);
    this.queues.saveTo(changes);
    this.threads.saveTo(changes);
    this.settings.packetSamples?.saveTo(changes);
    return changes;
  }

  /** A stretch of branches, over which the thread stays the same. */
  private consumeBranches(run: Run, batch: SampleBatch): void {
    const mask = this.contexts[run.context].isSelected ? this.branchMask : 0;
    const end = Math.min(run.end, run.at + batch.room);
    const { kind, flags, from, to, time } = run.rows;
    let row = run.at;
    for (; row < end && kind[row] === RowKind.Branch; row++) {
      const bits = flags[row];
      if ((bits & mask) !== 0 && this.passes(from[row]))
        batch.add(this.eventOf(bits), run.context, this.timeOf(time[row]), bits, from[row], to[row], 1);
    }
    run.at = row;
  }

  private eventOf(flags: number): number {
    return flags & BranchFlag.Return ? this.returnEvent : this.branchesEvent;
  }

  /** One turn of a thread whose past is kept: a stretch of branches, or one other row. */
  private consumeWithPast(run: Run, batch: SampleBatch): void {
    const { rows } = run;
    const context = this.contexts[run.context];
    const past = this.threads.of(context);
    const { stack, branches } = past;
    const counts = stack?.narrator && this.queues.get(run.queue);
    stack?.runIn(context.space);
    if (counts) stack.narrator?.beginTurn(batch.steps, context, counts.credited);
    if (rows.kind[run.at] !== RowKind.Branch) {
      if (rows.kind[run.at] === RowKind.Gap) branches?.clear();
      stack?.followEvent(rows, run.at);
      this.consumeOther(run, run.at++, batch);
    } else if (stack && !branches && this.branchMask === 0) {
      const { wakings } = stack.interruptions;
      // Only steps can fill the batch here.
      run.at = stack.follow(rows, run.at, counts ? Math.min(run.end, run.at + batch.room) : run.end);
      if (stack.interruptions.wakings !== wakings) this.hasMetLandmark = true;
    } else this.sampleBranches(run, past, batch);
    if (!counts) return;
    counts.credited = rows.instructions[run.at - 1];
    stack.narrator?.endTurn(counts.credited);
  }

  private sampleBranches(run: Run, { stack, branches }: ThreadPast, batch: SampleBatch): void {
    const { kind, flags, from, to, time } = run.rows;
    const end = Math.min(run.end, run.at + batch.room);
    let row = run.at;
    for (; row < end && kind[row] === RowKind.Branch; row++) {
      const bits = flags[row];
      stack?.follow(run.rows, row, row + 1);
      branches?.add(bits, from[row], to[row]);
      if ((bits & this.branchMask) === 0 || !this.passes(from[row])) continue;
      const sample = batch.add(this.eventOf(bits), run.context, this.timeOf(time[row]), bits, from[row], to[row], 1);
      if (stack) batch.depth[sample] = stack.depthOfBranch(bits);
    }
    run.at = row;
  }

  /** Where the kernel is traced, nothing but this tells that the last thread has left the processor. */
  private changeContext(run: Run, batch: SampleBatch): void {
    const { rows } = run;
    const row = run.at++;
    run.context = rows.to[row];
    if (!this.settings.tellsSteps) return;
    const next = this.contexts[run.context];
    const counts = this.queues.get(run.queue);
    const { owner, credited } = counts;
    const stack = owner && threadKey(owner) !== threadKey(next) ? this.threads.find(owner).stack : undefined;
    counts.owner = next.isSelected ? ownerOf(next) : undefined;
    if (owner && !stack) return;
    counts.credited = rows.instructions[row];
    if (!owner || !stack) return;
    stack.narrator?.beginTurn(batch.steps, owner, credited);
    stack.preemptAt(rows, row);
    stack.narrator?.endTurn(counts.credited);
  }

  private consumeOther(run: Run, row: number, batch: SampleBatch): void {
    const { rows } = run;
    switch (rows.kind[row]) {
      case RowKind.Instruction:
        return this.addInstruction(run, row, batch);
      case RowKind.Transaction:
        return this.addSample(this.settings.events.transactions, run, row, rows.flags[row], rows.to[row], 1, batch);
      case RowKind.Event:
        return this.addPacketSample(run, row, batch);
      case RowKind.Error:
        return this.addError(batch, run.context, this.timeOf(rows.time[row]), rows.from[row], rows.to[row]);
      case RowKind.End:
        this.queues.get(run.queue).beforeWindow += rows.instructions[row];
    }
  }

  private addPacketSample(run: Run, row: number, batch: SampleBatch): void {
    const { rows } = run;
    const packet = rows.events[rows.to[row]];
    const made = this.settings.packetSamples?.of(packet, run.queue);
    if (!made) return;
    const sample = batch.length;
    this.addSample(this.settings.events[made.kind], run, row, rows.flags[row], packet.to ?? NO_SITE, 1, batch);
    if (batch.length > sample) batch.details.set(sample, { raw: made.raw });
  }

  private addInstruction(run: Run, row: number, batch: SampleBatch): void {
    const { rows } = run;
    const { options, events } = this.settings;
    const counts = this.queues.get(run.queue);
    const count = counts.beforeWindow + rows.instructions[row];
    const counted = options.period.unit === "instructions" ? options.period.length : count - counts.atLastSample;
    // A quick decoder counts no instructions.
    const period = options.quick > 0 ? 1 : counted;
    counts.atLastSample = count;
    // A sampled branch shows where it went, which the row after it tells.
    const next = row + 1;
    const isTaken =
      next < rows.length &&
      rows.kind[next] === RowKind.Branch &&
      rows.instructions[next] === rows.instructions[row] &&
      rows.from[next] === rows.from[row];
    const flags = rows.flags[isTaken ? next : row];
    this.addSample(events.instructions, run, row, flags, isTaken ? rows.to[next] : NO_SITE, period, batch);
  }

  protected addSample(
    event: number | undefined,
    run: Run,
    row: number,
    flags: number,
    addr: Site,
    period: number,
    batch: SampleBatch,
  ): void {
    const thread = this.contexts[run.context];
    const ip = run.rows.from[row];
    if (event === undefined || this.isMuted || !thread.isSelected || !this.passes(ip)) return;
    const sample = batch.add(event, run.context, this.timeOf(run.rows.time[row]), flags, ip, addr, period);
    if (this.remembersThreads) this.threads.addStacks(batch, sample, thread, ip);
  }

  private passes(ip: Site): boolean {
    if (this.toSkip === 0) return this.settings.keeps?.(ip) ?? true;
    this.toSkip--;
    return false;
  }

  private timeOf(ticks: number): number {
    if (ticks !== this.lastTicks) {
      this.lastTicks = ticks;
      this.lastTime = this.settings.timebase?.nanoseconds(ticks) ?? NO_TIME;
    }
    return this.lastTime;
  }
}
