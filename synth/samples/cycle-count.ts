import { CycleRowKind } from "../../decoder/flow/cycle-rows.js";

/** The instructions and the cycles between two samples of an event. */
export interface Ipc {
  readonly instructions: number;
  readonly cycles: number;
}

/** Each of these has its own distances. */
export type Series = "branches" | "instructions" | "cycles";

const IPC_BYTES = 20;
const START: Ipc = { instructions: 0, cycles: 0 };

/** The raw payload of a sample that has an IPC: a zero word, which aligns the two 64-bit counts after it. */
export function encodeIpc({ instructions, cycles }: Ipc): Uint8Array {
  const view = new DataView(new ArrayBuffer(IPC_BYTES));
  view.setBigUint64(4, BigInt(instructions), true);
  view.setBigUint64(12, BigInt(cycles), true);
  return new Uint8Array(view.buffer);
}

export function readIpc(raw: Uint8Array | undefined): Ipc | undefined {
  if (raw?.length !== IPC_BYTES) return undefined;
  const view = new DataView(raw.buffer, raw.byteOffset, IPC_BYTES);
  const [instructions, cycles] = [4, 12].map((at) => Number(view.getBigUint64(at, true)));
  return instructions > 0 && cycles > 0 ? { instructions, cycles } : undefined;
}

/** Adds up the cycles of one queue: those of CYC packets or, until there is one, the time at the core's frequency. */
export class CycleCount {
  private hasCyc = false;
  private whole = 0;
  /** Since `whole` was brought up to date. */
  private ticks = 0;
  private cyclesPerTick = 0;
  /** Whether a timing packet has come since the last reading. */
  private isFresh = false;
  /** The count at the last packet that the flow has reached. */
  private latest = 0;
  /** The last count that belongs to a known instruction, and the number of that if no reading has come since. */
  private exact = 0;
  private exactAt = -1;
  private sampled: Record<Series, Ipc> = { branches: START, instructions: START, cycles: START };

  copy(): CycleCount {
    return Object.assign(new CycleCount(), this, { sampled: { ...this.sampled } });
  }

  /** `instructions` have run in the queue so far. */
  apply(kind: CycleRowKind, amount: number, instructions: number): void {
    if (kind === CycleRowKind.Reading) this.read(instructions + amount);
    else if (kind === CycleRowKind.Missed) this.miss();
    else if (kind === CycleRowKind.Stale) this.isFresh = false;
    else if (kind === CycleRowKind.Restart) this.settle();
    else if (kind === CycleRowKind.Ratios) this.setRatios(amount & 0xff, amount >> 8);
    else if (kind === CycleRowKind.Cycles) {
      this.hasCyc = this.isFresh = true;
      this.whole += amount;
    } else if (!this.hasCyc) {
      this.isFresh = true;
      this.ticks += amount;
    }
  }

  /** Ties the count to an instruction, or with -1 to an event that has no IPC. */
  read(instruction: number): void {
    this.latest = this.total;
    this.exactAt = this.isFresh ? instruction : -1;
    if (this.isFresh) this.exact = this.latest;
    this.isFresh = false;
  }

  /** Whatever has been counted comes before an error, even if a branch has missed it. */
  readAtError(): void {
    this.isFresh = true;
    this.read(-1);
  }

  /** The distance from the series' last sample that had one, if the cycles are known here and some have passed. */
  take(series: Series, instructions: number, isApproximate: boolean): Ipc | undefined {
    if (!isApproximate && this.hasCyc && instructions !== this.exactAt) return undefined;
    const cycles = isApproximate ? this.latest : this.exact;
    const last = this.sampled[series];
    if (cycles === last.cycles) return undefined;
    this.sampled[series] = { instructions, cycles };
    return { instructions: instructions - last.instructions, cycles: cycles - last.cycles };
  }

  private get total(): number {
    return this.whole + Math.floor(this.ticks * this.cyclesPerTick);
  }

  private miss(): void {
    this.isFresh = false;
    this.read(-1);
  }

  private setRatios(core: number, nominal: number): void {
    const rate = nominal > 0 ? core / nominal : 0;
    if (rate !== this.cyclesPerTick) this.settle();
    this.cyclesPerTick = rate;
  }

  private settle(): void {
    this.whole = this.total;
    this.ticks = 0;
  }
}
