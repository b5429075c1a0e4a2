/** How TSC ticks relate to perf's nanoseconds and to the crystal clock (CTC). */
export interface Clock {
  shift: number;
  mult: number;
  /** The time at tick 0. A negative one wraps, as the kernel's does. */
  zero: bigint;
  tscPerCtc: [numerator: number, denominator: number];
  nonTurboRatio: number;
}

/** A tick is a nanosecond, which keeps hand-written times readable. */
export const CLOCK_1GHZ: Clock = { shift: 0, mult: 1, zero: 0n, tscPerCtc: [40, 1], nonTurboRatio: 10 };

export const CLOCK_2400MHZ: Clock = {
  shift: 31,
  mult: 894_784_853,
  zero: -250_000_000n,
  tscPerCtc: [192, 2],
  nonTurboRatio: 24,
};

export function nanoseconds(clock: Clock, tsc: bigint) {
  return BigInt.asUintN(64, clock.zero + ((tsc * BigInt(clock.mult)) >> BigInt(clock.shift)));
}

export function ticks(clock: Clock, time: bigint) {
  return ((time - clock.zero) << BigInt(clock.shift)) / BigInt(clock.mult);
}

/** The crystal clock at a tick, and the ticks since it last advanced: the two fields of a TMA packet. */
export function crystal(clock: Clock, tsc: bigint): [ctc: bigint, fastCounter: number] {
  const ctc = (tsc * BigInt(clock.tscPerCtc[1])) / BigInt(clock.tscPerCtc[0]);
  return [ctc, Number(tsc - crystalEdge(clock, ctc))];
}

/** The first tick at which the crystal clock has a value. */
export function crystalEdge(clock: Clock, ctc: bigint) {
  const [numerator, denominator] = clock.tscPerCtc.map(BigInt);
  return (ctc * numerator + denominator - 1n) / denominator;
}
