import type { Site } from "../decoder/code/sites.js";
import { RowKind } from "../decoder/flow/row-layout.js";
import { branchMask } from "./itrace-options.js";
import type { RowSpan } from "./merge/merge.js";
import { CycleCount, encodeIpc, type Ipc, type Series } from "./samples/cycle-count.js";
import type { SampleBatch, ThreadContext } from "./samples/sample-batch.js";
import { type SynthesisSettings, Synthesizer } from "./synthesizer.js";
import { type Changes, StateSlot, type WindowState } from "./window-state.js";

/**
 * Also makes `cycles` samples, and gives samples their IPC. It takes one row at a time, so it serves only when asked.
 */
export class CycleSynthesizer extends Synthesizer {
  private readonly cycleCounts: StateSlot<CycleCount, CycleCount>;
  private readonly sampledBranches: number;

  constructor(settings: SynthesisSettings, contexts: readonly ThreadContext[], windowState: WindowState) {
    super(settings, contexts, windowState);
    this.cycleCounts = new StateSlot(windowState, "cycles", {
      restore: (saved) => saved?.copy() ?? new CycleCount(),
      save: (count) => count,
    });
    this.sampledBranches = branchMask(settings.options);
  }

  override consume(span: RowSpan, batch: SampleBatch): void {
    const { rows, end } = span;
    const count = this.cycleCounts.get(span.queue);
    while (span.at < end && !batch.isFull) {
      const row = span.at;
      const kind = rows.kind[row];
      if (kind === RowKind.Cycles) {
        count.apply(rows.flags[row] & 0xff, rows.to[row], this.instructionsAt(span, span.at++));
        continue;
      }
      if (kind === RowKind.Event) count.read(-1);
      else if (kind === RowKind.Error) count.readAtError();
      // A sample that a filter drops still ends a distance, as in perf.
      const isSampled = kind === RowKind.Branch && (rows.flags[row] & this.sampledBranches) !== 0;
      const ipc = isSampled ? this.distance("branches", span, row) : undefined;
      const sample = batch.length;
      span.end = row + 1;
      super.consume(span, batch);
      attach(ipc, batch, sample);
    }
    span.end = end;
  }

  override changes(): Changes {
    const changes = super.changes();
    this.cycleCounts.saveTo(changes);
    return changes;
  }

  protected override addSample(
    event: number | undefined,
    span: RowSpan,
    row: number,
    flags: number,
    addr: Site,
    period: number,
    batch: SampleBatch,
  ): void {
    let sample = batch.length;
    super.addSample(event, span, row, flags, addr, period, batch);
    if (span.rows.kind[row] !== RowKind.Instruction) return;
    attach(this.distance("instructions", span, row), batch, sample);
    const ipc = this.distance("cycles", span, row);
    sample = batch.length;
    if (ipc) super.addSample(this.settings.events.cycles, span, row, flags, addr, ipc.cycles, batch);
    attach(ipc, batch, sample);
  }

  private distance(series: Series, span: RowSpan, row: number): Ipc | undefined {
    const { approximateIpc, quick } = this.settings.options;
    const ipc = this.cycleCounts.get(span.queue).take(series, this.instructionsAt(span, row), approximateIpc);
    // A quick decoder counts no instructions.
    return ipc && quick > 0 ? { ...ipc, instructions: 0 } : ipc;
  }

  private instructionsAt(span: RowSpan, row: number): number {
    return this.instructionsBefore(span.queue) + span.rows.instructions[row];
  }
}

function attach(ipc: Ipc | undefined, batch: SampleBatch, sample: number): void {
  if (ipc && sample < batch.length) batch.details.set(sample, { raw: encodeIpc(ipc) });
}
