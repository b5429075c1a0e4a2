import type { RowRule } from "../decoder/code/block-builder.js";
import { BranchFlag } from "../decoder/code/branch-flags.js";
import { NO_SITE, type Site } from "../decoder/code/sites.js";
import { RowKind } from "../decoder/flow/row-layout.js";
import { PacketType } from "../decoder/packets/packet-type.js";
import type { EventIndexes } from "./events.js";
import { branchMask, type ItraceOptions } from "./itrace-options.js";
import type { BranchMerger } from "./merge/branch-merger.js";
import type { Merge, RowSpan } from "./merge/merge.js";
import type { PacketSamples } from "./samples/packet-samples.js";
import { Item, NO_TIME, type SampleBatch, type ThreadContext } from "./samples/sample-batch.js";
import { faultOf, isErrorWanted } from "./samples/trace-errors.js";
import { type ThreadOnCpu, threadKey } from "./stacks/call-event-log.js";
import type { FunctionTable } from "./stacks/function-table.js";
import { movesStack, type StackEngine } from "./stacks/stack-engine.js";
import { keepsBranches, keepsStacks, ownerOf, type ThreadHistory, type ThreadSettings, Threads } from "./threads.js";
import { type Changes, StateSlot, type WindowState } from "./window-state.js";

export interface SynthesisSettings extends ThreadSettings {
  readonly events: EventIndexes;
  /** Whether call events need to be in order only within each thread. */
  readonly ignoresThreadOrder: boolean;
  readonly merger: BranchMerger | undefined;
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
  owner?: ThreadOnCpu;
}

/** Whether a window's samples depend on the windows before it. */
export function needsWindowState(options: ItraceOptions): boolean {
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
export function neededRows(options: ItraceOptions, functionTable: FunctionTable): RowRule {
  const flags = keepsBranches(options) || options.log ? BranchFlag.Branch : branchMask(options);
  if (!keepsStacks(options)) return { flags };
  return {
    flags: flags | BranchFlag.Call | BranchFlag.Return,
    also: (bits, from, to) => movesStack(functionTable, bits, from, to),
    rowlessAround: (site) => functionTable.sameFunctionAround(site),
  };
}

/** Turns the rows of one window into samples. */
export class Synthesizer {
  readonly threads: Threads;
  /** How many errors of each code there were, whether or not they were asked for. */
  readonly errorCounts = new Map<number, number>();
  /** Whether branch rows only have to be in order within each thread. */
  private readonly allowsRunAhead: boolean;
  /**
   * Running ahead starts only after a landmark: a row that is no branch, or the branch that wakes a thread. Every
   * worker has these same rows, but not the same jumps, since a jump that it has sampled gets rows for a while.
   * Where lost switch records put a thread on two processors at once, the place where it starts changes the result, and
   * that must not depend on the worker.
   */
  private hasMetLandmark = false;
  /** Whether a thread was running ahead when the batch became full. Where it stops must not depend on that. */
  private isStillAhead = false;
  private readonly queues: StateSlot<QueueCounts, QueueCounts>;
  private branchMask: number;
  private isMuted = false;
  private readonly branchesEvent: number;
  private readonly returnEvent: number;
  private readonly remembersThreads: boolean;
  /** Set if branch rows need nothing but to be copied, which the merge then does. */
  private readonly merger: BranchMerger | undefined;
  private toSkip: number;
  private lastTicks = Number.NaN;
  private lastTime = NO_TIME;

  constructor(
    protected readonly settings: SynthesisSettings,
    private readonly contexts: readonly ThreadContext[],
    windowState: WindowState,
  ) {
    const { options, events } = settings;
    this.threads = new Threads(windowState, settings);
    this.queues = new StateSlot(windowState, "queue", {
      restore: (saved) => ({ beforeWindow: 0, atLastSample: 0, ...saved, credited: 0 }),
      save: (counts) => counts,
    });
    this.branchMask = branchMask(options);
    this.branchesEvent = events.branches ?? -1;
    this.returnEvent = events.return ?? this.branchesEvent;
    this.remembersThreads = remembersThreads(options);
    this.toSkip = (windowState.get("skip") as number | undefined) ?? options.skip;
    const isPlain = !this.remembersThreads && !options.ipc && this.toSkip === 0 && !settings.keeps;
    this.merger = isPlain ? settings.merger : undefined;
    this.merger?.aim(this.branchesEvent, this.returnEvent, settings.timebase);
    this.merger?.select(this.branchMask);
    const ordersCalls = settings.emitsCallEvents && !settings.ignoresThreadOrder;
    const showsBranches = this.branchMask !== 0 || keepsBranches(options) || ordersCalls || options.ipc;
    // Where a period counts instructions, a worker's first pass lacks the samples, and so some of the landmarks.
    this.allowsRunAhead = keepsStacks(options) && !showsBranches && !countsInstructions(options);
  }

  instructionsBefore(queue: number): number {
    return this.queues.get(queue).beforeWindow;
  }

  /** From here on only the window state is kept up. */
  mute(): void {
    this.isMuted = true;
    this.branchMask = 0;
    this.merger?.select(0);
  }

  /** Consumes some of the rows that `merge` has next, starting with `span`. None is at or after the tick `limit`. */
  consumeFrom(merge: Merge, span: RowSpan, limit: number, batch: SampleBatch): void {
    if (this.merger && span.rows.kind[span.at] === RowKind.Branch)
      return merge.sampleBranches(this.merger, limit, batch);
    this.hasMetLandmark = false;
    this.consume(span, batch);
    if (this.allowsRunAhead && this.hasMetLandmark) merge.runAhead(limit, batch, this.followAhead);
  }

  /** Call with each new batch, before `merge` is asked for more. */
  resume(merge: Merge, limit: number, batch: SampleBatch): void {
    if (!this.isStillAhead) return;
    this.isStillAhead = false;
    merge.runAhead(limit, batch, this.followAhead);
  }

  /** Consumes rows until the span is over, the batch is full, or branches come that the merge can sample. */
  consume(span: RowSpan, batch: SampleBatch): void {
    while (span.at < span.end && !batch.isFull) {
      const kind = span.rows.kind[span.at];
      if (kind !== RowKind.Branch) this.hasMetLandmark = true;
      if (kind === RowKind.Context) this.changeContext(span, batch);
      else if (this.remembersThreads && this.contexts[span.context].isSelected) this.consumeWithHistory(span, batch);
      else if (kind !== RowKind.Branch) this.consumeOther(span, span.at++, batch);
      else if (this.merger) return;
      else this.consumeBranches(span, batch);
    }
  }

  /**
   * Moves a thread's stack by the branches of a span until tracing pauses, and returns whether it can go on. A
   * thread that runs is on no other processor, so its branches need not wait for the rows of those.
   */
  private readonly followAhead = (span: RowSpan, batch: SampleBatch): boolean => {
    const context = this.contexts[span.context];
    const engine = context.isSelected ? this.threads.of(context).engine : undefined;
    if (!engine?.traps.isRunning) return false;
    this.isStillAhead = engine.writer !== undefined && batch.isFull;
    if (this.isStillAhead) return false;
    const { at } = span;
    const end = endOfBranches(engine, span, batch);
    this.beginSpan(engine, span, batch);
    span.at = engine.follow(span.rows, at, end, true);
    if (span.at > at) this.endSpan(engine, span);
    return span.at === end;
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

  /** Consecutive branches, over which the thread stays the same. */
  private consumeBranches(span: RowSpan, batch: SampleBatch): void {
    const mask = this.contexts[span.context].isSelected ? this.branchMask : 0;
    const end = Math.min(span.end, span.at + batch.room);
    const { kind, flags, from, to, time } = span.rows;
    let row = span.at;
    for (; row < end && kind[row] === RowKind.Branch; row++) {
      const bits = flags[row];
      if ((bits & mask) !== 0 && this.passes(from[row]))
        batch.add(this.eventOf(bits), span.context, this.timeOf(time[row]), bits, from[row], to[row], 1);
    }
    span.at = row;
  }

  private eventOf(flags: number): number {
    return flags & BranchFlag.Return ? this.returnEvent : this.branchesEvent;
  }

  /** For a thread whose history is kept: consecutive branches, or one other row. */
  private consumeWithHistory(span: RowSpan, batch: SampleBatch): void {
    const { rows } = span;
    const history = this.threads.of(this.contexts[span.context]);
    const { engine, branches } = history;
    if (engine) this.beginSpan(engine, span, batch);
    if (rows.kind[span.at] !== RowKind.Branch) {
      if (rows.kind[span.at] === RowKind.Gap) branches?.clear();
      engine?.followEvent(rows, span.at);
      this.consumeOther(span, span.at++, batch);
    } else if (engine && !branches && this.branchMask === 0) {
      const { landmarks } = engine;
      span.at = engine.follow(rows, span.at, endOfBranches(engine, span, batch));
      if (engine.landmarks !== landmarks) this.hasMetLandmark = true;
    } else this.sampleBranches(span, history, batch);
    if (engine) this.endSpan(engine, span);
  }

  private beginSpan(engine: StackEngine, span: RowSpan, batch: SampleBatch): void {
    const context = this.contexts[span.context];
    engine.runIn(context.space);
    engine.writer?.beginSpan(batch.callEvents, context, this.queues.get(span.queue).credited);
  }

  /** Credits the thread with the instructions up to the last row that it has consumed. */
  private endSpan({ writer }: StackEngine, span: RowSpan): void {
    if (!writer) return;
    const counts = this.queues.get(span.queue);
    counts.credited = span.rows.instructions[span.at - 1];
    writer.endSpan(counts.credited);
  }

  private sampleBranches(span: RowSpan, { engine, branches }: ThreadHistory, batch: SampleBatch): void {
    const { kind, flags, from, to, time } = span.rows;
    const end = Math.min(span.end, span.at + batch.room);
    let row = span.at;
    for (; row < end && kind[row] === RowKind.Branch; row++) {
      const bits = flags[row];
      const eventsBefore = batch.callEvents.length;
      engine?.follow(span.rows, row, row + 1);
      branches?.add(bits, from[row], to[row]);
      if ((bits & this.branchMask) === 0 || !this.passes(from[row])) continue;
      const sample = batch.add(this.eventOf(bits), span.context, this.timeOf(time[row]), bits, from[row], to[row], 1);
      if (engine) batch.depth[sample] = engine.depthOfBranch(bits);
      batch.callEventsBefore[sample] = eventsBefore;
    }
    span.at = row;
  }

  /** Where the kernel is traced, nothing but this tells that the last thread has left the processor. */
  private changeContext(span: RowSpan, batch: SampleBatch): void {
    const { rows } = span;
    const row = span.at++;
    span.context = rows.to[row];
    if (!this.settings.emitsCallEvents) return;
    const next = this.contexts[span.context];
    const counts = this.queues.get(span.queue);
    const { owner, credited } = counts;
    const last = owner && threadKey(owner) !== threadKey(next) ? this.threads.find(owner) : undefined;
    const engine = last?.engine;
    counts.owner = next.isSelected ? ownerOf(next) : undefined;
    if (owner && !engine) return;
    counts.credited = rows.instructions[row];
    // A processor may be idle for long, while its last thread goes on elsewhere.
    if (!owner || !engine || last.owner?.cpu !== owner.cpu) return;
    engine.writer?.beginSpan(batch.callEvents, owner, credited);
    engine.preemptAt(rows, row);
    engine.writer?.endSpan(counts.credited);
  }

  private consumeOther(span: RowSpan, row: number, batch: SampleBatch): void {
    const { rows } = span;
    switch (rows.kind[row]) {
      case RowKind.Instruction:
        return this.addInstruction(span, row, batch);
      case RowKind.Transaction:
        return this.addSample(this.settings.events.transactions, span, row, rows.flags[row], rows.to[row], 1, batch);
      case RowKind.Event:
        return this.addPacketSample(span, row, batch);
      case RowKind.Error:
        return this.addError(batch, span.context, this.timeOf(rows.time[row]), rows.from[row], rows.to[row]);
      case RowKind.Gap:
        return this.markBound(span, row, BranchFlag.TraceEnd, NO_SITE, batch);
      case RowKind.End:
        this.queues.get(span.queue).beforeWindow += rows.instructions[row];
    }
  }

  /** For a place at which the flow may start or stop without a branch. */
  private markBound(span: RowSpan, row: number, flags: number, addr: Site, batch: SampleBatch): void {
    const { options, events } = this.settings;
    if (options.marksBounds)
      this.addSample(events.branches, span, row, BranchFlag.Branch | BranchFlag.Async | flags, addr, 1, batch);
  }

  private addPacketSample(span: RowSpan, row: number, batch: SampleBatch): void {
    const { rows } = span;
    const packet = rows.events[rows.to[row]];
    if (packet.type === PacketType.Psb && packet.isExact) this.markBound(span, row, 0, rows.from[row], batch);
    const made = this.settings.packetSamples?.of(packet, span.queue);
    if (!made) return;
    const sample = batch.length;
    this.addSample(this.settings.events[made.kind], span, row, rows.flags[row], packet.to ?? NO_SITE, 1, batch);
    if (batch.length > sample) batch.details.set(sample, { raw: made.raw });
  }

  private addInstruction(span: RowSpan, row: number, batch: SampleBatch): void {
    const { rows } = span;
    const { options, events } = this.settings;
    const counts = this.queues.get(span.queue);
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
    this.addSample(events.instructions, span, row, flags, isTaken ? rows.to[next] : NO_SITE, period, batch);
  }

  protected addSample(
    event: number | undefined,
    span: RowSpan,
    row: number,
    flags: number,
    addr: Site,
    period: number,
    batch: SampleBatch,
  ): void {
    const thread = this.contexts[span.context];
    const ip = span.rows.from[row];
    if (event === undefined || this.isMuted || !thread.isSelected || !this.passes(ip)) return;
    const sample = batch.add(event, span.context, this.timeOf(span.rows.time[row]), flags, ip, addr, period);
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

/** How far branches that give no samples may be followed. Only their call events can fill the batch. */
function endOfBranches({ writer }: StackEngine, span: RowSpan, batch: SampleBatch): number {
  return writer ? Math.min(span.end, span.at + batch.room) : span.end;
}
