import { RowKind } from "../decoder/row-layout.js";
import type { Site } from "../decoder/sites.js";
import { Carried, type Carry, type Changes } from "./carry.js";
import type { Run } from "./copy/merge.js";
import { CycleCount, encodeIpc, type Ipc, type Series } from "./cycle-count.js";
import { branchMask } from "./itrace-options.js";
import type { SampleBatch, ThreadContext } from "./sample-batch.js";
import { type SynthesisSettings, Synthesizer } from "./synthesizer.js";

/** Also makes `cycles` samples, and gives samples their IPC. It takes one row at a time, so it serves only when asked. */
export class CycleSynthesizer extends Synthesizer {
  private readonly cycleCounts: Carried<CycleCount, CycleCount>;
  private readonly sampledBranches: number;

  constructor(settings: SynthesisSettings, contexts: readonly ThreadContext[], carry: Carry) {
    super(settings, contexts, carry);
    this.cycleCounts = new Carried(carry, "cycles", {
      thaw: (saved) => saved?.copy() ?? new CycleCount(),
      freeze: (count) => count,
    });
    this.sampledBranches = branchMask(settings.options);
  }

  override consume(run: Run, batch: SampleBatch): void {
    const { rows, end } = run;
    const count = this.cycleCounts.get(run.queue);
    while (run.at < end && !batch.isFull) {
      const row = run.at;
      const kind = rows.kind[row];
      if (kind === RowKind.Cycles) {
        count.apply(rows.flags[row] & 0xff, rows.to[row], this.instructionsAt(run, run.at++));
        continue;
      }
      if (kind === RowKind.Event) count.read(-1);
      else if (kind === RowKind.Error) count.readAtError();
      // A sample that a filter drops still ends a distance, as in perf.
      const isSampled = kind === RowKind.Branch && (rows.flags[row] & this.sampledBranches) !== 0;
      const ipc = isSampled ? this.distance("branches", run, row) : undefined;
      const sample = batch.length;
      run.end = row + 1;
      super.consume(run, batch);
      attach(ipc, batch, sample);
    }
    run.end = end;
  }

  override changes(): Changes {
    const changes = super.changes();
    this.cycleCounts.saveTo(changes);
    return changes;
  }

  protected override addSample(
    event: number | undefined,
    run: Run,
    row: number,
    flags: number,
    addr: Site,
    period: number,
    batch: SampleBatch,
  ): void {
    let sample = batch.length;
    super.addSample(event, run, row, flags, addr, period, batch);
    if (run.rows.kind[row] !== RowKind.Instruction) return;
    attach(this.distance("instructions", run, row), batch, sample);
    const ipc = this.distance("cycles", run, row);
    sample = batch.length;
    if (ipc) super.addSample(this.settings.events.cycles, run, row, flags, addr, ipc.cycles, batch);
    attach(ipc, batch, sample);
  }

  private distance(series: Series, run: Run, row: number): Ipc | undefined {
    const { approximateIpc, quick } = this.settings.options;
    const ipc = this.cycleCounts.get(run.queue).take(series, this.instructionsAt(run, row), approximateIpc);
    // A quick decoder counts no instructions.
    return ipc && quick > 0 ? { ...ipc, instructions: 0 } : ipc;
  }

  private instructionsAt(run: Run, row: number): number {
    return this.instructionsBefore(run.queue) + run.rows.instructions[row];
  }
}

function attach(ipc: Ipc | undefined, batch: SampleBatch, sample: number): void {
  if (ipc && sample < batch.length) batch.details.set(sample, { raw: encodeIpc(ipc) });
}
