/** The kernel's conversion from TSC ticks to nanoseconds, `ticks * multiplier >> shift`, between two nearby origins. */
export interface TimeConversion {
  /** At most 32. Tick 0 lies at a multiple of `2 ** shift` of the real counter, so no rounding is lost. */
  readonly shift: number;
  readonly multiplier: number;
  /** The nanoseconds at tick 0. */
  readonly zero: number;
}

/** Converts exactly, with doubles alone: no partial product reaches 53 bits. */
export class Timebase {
  readonly unit: number;
  readonly split: number;
  readonly perUnit: number;
  readonly perSplit: number;

  constructor(readonly conversion: TimeConversion) {
    this.unit = 2 ** conversion.shift;
    this.split = 2 ** Math.min(conversion.shift, 16);
    this.perUnit = 1 / this.unit;
    this.perSplit = 1 / this.split;
  }

  nanoseconds(ticks: number): number {
    const { multiplier, zero } = this.conversion;
    const units = Math.floor(ticks * this.perUnit);
    const rest = ticks - units * this.unit;
    const upper = Math.floor(rest * this.perSplit);
    const lower = rest - upper * this.split;
    const scaled = upper * multiplier + Math.floor(lower * multiplier * this.perSplit);
    return zero + units * multiplier + Math.floor(scaled * this.split * this.perUnit);
  }

  /** The first tick that is not before `nanoseconds`. */
  firstTickAt(nanoseconds: number): number {
    let ticks = this.ticksIn(nanoseconds - this.conversion.zero);
    // Far outside any recording only the order matters.
    if (!(Math.abs(ticks) < 2 ** 52)) return ticks;
    for (let tries = 0; tries < 4 && this.nanoseconds(ticks - 1) >= nanoseconds; tries++) ticks--;
    for (let tries = 0; tries < 4 && this.nanoseconds(ticks) < nanoseconds; tries++) ticks++;
    return ticks;
  }

  private ticksIn(nanoseconds: number): number {
    return Math.floor((nanoseconds / this.conversion.multiplier) * this.unit);
  }
}
