import type { BlockTable } from "../decoder/blocks.js";
import { BranchFlag, type FlowBatch, RowKind } from "../decoder/flow.js";
import { NO_SITE, type Site } from "../decoder/sites.js";
import { Carried, type Carry, type Changes } from "./carry.js";
import type { EventIndexes } from "./events.js";
import { branchMask, type ItraceOptions } from "./itrace-options.js";
import type { PacketSamples } from "./packet-samples.js";
import { Item, NO_TIME, type SampleBatch, type ThreadContext } from "./sample-batch.js";
import { Threads } from "./threads.js";
import type { Timebase } from "./timebase.js";
import { faultOf, isErrorWanted } from "./trace-errors.js";

/** Consecutive rows of one queue that come before the next row of any other. */
export interface Run {
  readonly queue: number;
  readonly rows: FlowBatch;
  /** The next row. Whoever consumes rows moves it on. */
  at: number;
  end: number;
  /** The token of the last `RowKind.Context` row. Whoever consumes rows keeps it up to date. */
  context: number;
}

export interface SynthesisSettings {
  readonly options: ItraceOptions;
  readonly events: EventIndexes;
  /** Undefined for a timeless trace. */
  readonly timebase: Timebase | undefined;
  readonly blocks: BlockTable;
  readonly packetSamples: PacketSamples | undefined;
  /** Whether samples at an address are wanted. Undefined keeps all. */
  readonly keeps: ((ip: Site) => boolean) | undefined;
}

/** A queue's instruction counts. Those of its rows are relative to the window. */
interface QueueCounts {
  beforeWindow: number;
  atLastSample: number;
}

/** Whether a window's samples depend on the windows before it. */
export function needsCarry(options: ItraceOptions): boolean {
  return options.instructions || options.skip > 0 || remembersThreads(options);
}

export function remembersThreads(options: ItraceOptions): boolean {
  return options.callchainDepth > 0 || options.lastBranchDepth > 0;
}

/** The branches for which the decoder must give rows. */
export function neededBranches(options: ItraceOptions): number {
  if (options.lastBranchDepth > 0) return BranchFlag.Branch;
  return branchMask(options) | (options.callchainDepth > 0 ? BranchFlag.Call | BranchFlag.Return : 0);
}

/** Turns the rows of one window into samples. */
export class Synthesizer {
  readonly threads: Threads;
  /** How many errors of each code there were, whether or not they were asked for. */
  readonly errorCounts = new Map<number, number>();
  private readonly queues: Carried<QueueCounts, QueueCounts>;
  private branchMask: number;
  private isMuted = false;
  private readonly branchesEvent: number;
  private readonly returnEvent: number;
  private readonly remembersThreads: boolean;
  private toSkip: number;
  private lastTicks = Number.NaN;
  private lastTime = NO_TIME;

  constructor(
    private readonly settings: SynthesisSettings,
    private readonly contexts: readonly ThreadContext[],
    carry: Carry,
  ) {
    const { options, events, blocks } = settings;
    this.threads = new Threads(carry, blocks, options.callchainDepth, options.lastBranchDepth);
    this.queues = new Carried(carry, "queue", {
      thaw: (saved) => ({ beforeWindow: 0, atLastSample: 0, ...saved }),
      freeze: (counts) => counts,
    });
    this.branchMask = branchMask(options);
    this.branchesEvent = events.branches ?? -1;
    this.returnEvent = events.return ?? this.branchesEvent;
    this.remembersThreads = remembersThreads(options);
    this.toSkip = (carry.get("skip") as number | undefined) ?? options.skip;
  }

  instructionsBefore(queue: number): number {
    return this.queues.get(queue).beforeWindow;
  }

  /** From here on only the carried state is kept up. */
  mute(): void {
    this.isMuted = true;
    this.branchMask = 0;
  }

  /** Consumes rows until the run is over or the batch is full. */
  consume(run: Run, batch: SampleBatch): void {
    while (run.at < run.end && !batch.isFull) {
      if (run.rows.kind[run.at] === RowKind.Branch) this.consumeBranches(run, batch);
      else this.consumeOther(run, run.at++, batch);
    }
  }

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
    return changes;
  }

  /** The hot loop: a stretch of branches, over which the thread stays the same. */
  private consumeBranches(run: Run, batch: SampleBatch): void {
    const { kind, flags, from, to, time } = run.rows;
    const { context } = run;
    const thread = this.contexts[context];
    const mask = thread.isSelected ? this.branchMask : 0;
    const past = this.remembersThreads ? this.threads.of(thread) : undefined;
    const isFiltered = this.toSkip > 0 || this.settings.keeps !== undefined;
    const end = Math.min(run.end, run.at + batch.room);
    let row = run.at;
    for (; row < end && kind[row] === RowKind.Branch; row++) {
      const bits = flags[row];
      if (past !== undefined) {
        past.stack?.follow(bits, from[row], to[row]);
        past.branches?.add(bits, from[row], to[row]);
      }
      if ((bits & mask) === 0 || (isFiltered && !this.passes(from[row]))) continue;
      const event = bits & BranchFlag.Return ? this.returnEvent : this.branchesEvent;
      batch.add(event, context, this.timeOf(time[row]), bits, from[row], to[row], 1);
    }
    run.at = row;
  }

  private consumeOther(run: Run, row: number, batch: SampleBatch): void {
    const { rows } = run;
    switch (rows.kind[row]) {
      case RowKind.Context:
        run.context = rows.to[row];
        return;
      case RowKind.Instruction:
        return this.addInstruction(run, row, batch);
      case RowKind.Transaction:
        return this.addSample(this.settings.events.transactions, run, row, rows.flags[row], rows.to[row], 1, batch);
      case RowKind.Event:
        return this.addPacketSample(run, row, batch);
      case RowKind.Error:
        return this.addError(batch, run.context, this.timeOf(rows.time[row]), rows.from[row], rows.to[row]);
      case RowKind.Gap:
        return this.threads.of(this.contexts[run.context]).branches?.clear();
      case RowKind.End:
        this.queues.get(run.queue).beforeWindow += rows.instructions[row];
    }
  }

  private addPacketSample(run: Run, row: number, batch: SampleBatch): void {
    const { rows } = run;
    const made = this.settings.packetSamples?.of(rows.events[rows.to[row]], run.queue);
    if (!made) return;
    const sample = batch.length;
    this.addSample(this.settings.events[made.kind], run, row, rows.flags[row], NO_SITE, 1, batch);
    if (batch.length > sample) batch.details.set(sample, { raw: made.raw });
  }

  private addInstruction(run: Run, row: number, batch: SampleBatch): void {
    const { rows } = run;
    const { options, events } = this.settings;
    const counts = this.queues.get(run.queue);
    const count = counts.beforeWindow + rows.instructions[row];
    const period = options.period.unit === "instructions" ? options.period.length : count - counts.atLastSample;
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

  private addSample(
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
