import type { Fragment, FragmentPool } from "./fragments.js";

const SECOND = 1e9;
const ZERO = 0x30;

/** The time column. Times come nearly in order, so its fragment is changed in place, mostly in just its last digits. */
export class TimeText {
  private fragment: Fragment = 0;
  private time = Number.NaN;
  private secondStart = Number.NaN;
  private fraction = 0;
  private lastDigit = 0;
  private readonly digits: number;
  private readonly nanosecondsPerUnit: number;

  constructor(
    private readonly pool: FragmentPool,
    private readonly originSeconds: number,
    showsNanoseconds: boolean,
    /** Exactly two characters follow the fraction. */
    private readonly format = (seconds: number, fraction: string) => `${String(seconds).padStart(5)}.${fraction}: `,
  ) {
    this.digits = showsNanoseconds ? 9 : 6;
    this.nanosecondsPerUnit = showsNanoseconds ? 1 : 1000;
  }

  /** The fragment is valid until the next call. */
  of(time: number): Fragment {
    if (time !== this.time) this.moveTo(time);
    return this.fragment;
  }

  private moveTo(time: number): void {
    this.time = time;
    const sinceOrigin = Number.isFinite(time) ? time : -this.originSeconds * SECOND;
    if (!(sinceOrigin >= this.secondStart && sinceOrigin < this.secondStart + SECOND))
      this.startSecond(Math.floor(sinceOrigin / SECOND));
    const { bytes } = this.pool;
    let fraction = (Math.min(Math.max(sinceOrigin - this.secondStart, 0), SECOND - 1) / this.nanosecondsPerUnit) | 0;
    let shown = this.fraction;
    this.fraction = fraction;
    for (let at = this.lastDigit; fraction !== shown; at--) {
      bytes[at] = ZERO + (fraction % 10);
      fraction = (fraction / 10) | 0;
      shown = (shown / 10) | 0;
    }
  }

  private startSecond(second: number): void {
    const text = this.format(this.originSeconds + second, "0".repeat(this.digits));
    const { pool } = this;
    if (this.fragment !== 0 && pool.lengthOf(this.fragment) === text.length)
      pool.bytes.set(Buffer.from(text), this.fragment);
    else this.fragment = pool.add(text);
    this.lastDigit = this.fragment + text.length - 3;
    this.secondStart = second * SECOND;
    this.fraction = 0;
  }
}
