/** A range of addresses whose code never changes. */
export interface CodeRegion {
  readonly start: bigint;
  readonly size: number;
  /**
   * Fills `into` from `offset` bytes past the start and returns the count: 0 where the code is not available.
   * It may read past the region's end, where the last instruction may reach.
   */
  read(into: Uint8Array, offset: number): number;
}

/** The offsets in `[from, to)`, for all of which something is the same. */
export interface OffsetRange {
  readonly from: number;
  readonly to: number;
}

/** What was mapped at one moment. */
export interface AddressSpace<Region extends CodeRegion = CodeRegion> {
  /** Positive, and the same only for spaces that map the same. */
  readonly id: number;
  regionAt(address: bigint): Region | undefined;
  /** For a region that `regionAt` gave: true only if it gives the same for all the region's addresses. */
  showsWhole?(region: Region): boolean;
}

export const EMPTY_SPACE: AddressSpace<never> = { id: 1, regionAt: () => undefined };

/** The values are those of a MODE.Exec packet's two lowest bits. */
export const enum CodeMode {
  Bits16 = 0,
  Bits64 = 1,
  Bits32 = 2,
}

export function bitsOf(mode: CodeMode): number {
  return mode === CodeMode.Bits64 ? 64 : mode === CodeMode.Bits32 ? 32 : 16;
}

export function joinAddress(low: number, high: number): bigint {
  return (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
}

export function lowHalf(value: bigint): number {
  return Number(BigInt.asIntN(32, value));
}

export function highHalf(value: bigint): number {
  return Number(BigInt.asIntN(32, value >> 32n));
}
