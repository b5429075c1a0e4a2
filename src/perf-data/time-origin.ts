import { NO_TIME } from "../../synth/samples/sample-batch.js";
import type { Identity } from "./event-table.js";

const SECOND = 1_000_000_000n;

/**
 * A whole second near a recording's start. Nanoseconds since boot outgrow a double after 104 days, so all times are
 * kept as their distance from here.
 */
export class TimeOrigin {
  readonly nanoseconds: bigint;
  readonly low: number;
  readonly high: number;

  constructor(readonly seconds: number) {
    this.nanoseconds = BigInt(seconds) * SECOND;
    this.low = Number(this.nanoseconds & 0xffffffffn);
    this.high = Number(this.nanoseconds >> 32n);
  }

  static near(nanoseconds: bigint): TimeOrigin {
    return new TimeOrigin(Number(nanoseconds / SECOND));
  }

  timeOf({ hasTime, timeLow, timeHigh }: Identity): number {
    return hasTime ? (timeHigh - this.high) * 2 ** 32 + (timeLow - this.low) : NO_TIME;
  }

  relative(nanoseconds: bigint): number {
    return Number(nanoseconds - this.nanoseconds);
  }

  /** 0 for `NO_TIME`, as in a perf.data. */
  absolute(time: number): bigint {
    return Number.isFinite(time) ? BigInt.asUintN(64, this.nanoseconds + BigInt(time)) : 0n;
  }

  /** Writes the absolute time as a little-endian word, without the cost of a BigInt. */
  write(view: DataView, at: number, time: number): void {
    const sum = time === NO_TIME ? 0 : time + this.low;
    const carry = Math.floor(sum * 2 ** -32);
    view.setUint32(at, sum - carry * 2 ** 32, true);
    view.setUint32(at + 4, time === NO_TIME ? 0 : this.high + carry, true);
  }
}
