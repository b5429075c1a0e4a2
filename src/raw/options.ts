/** A file with code that a raw trace ran. */
export interface RawImage {
  readonly path: string;
  /** Its contents, if they are in memory. `path` is then just its name. */
  readonly bytes?: Uint8Array;
  /** Where the file's bytes are mapped. Without it the file must be ELF, and its program headers say where. */
  readonly address?: bigint;
  /** The first byte of the file that is mapped at `address`. */
  readonly offset?: number;
}

/** What a perf.data would have said about a trace that is just Intel PT packets. */
export interface RawTraceOptions {
  /** A later one covers an earlier one. */
  readonly images?: readonly RawImage[];
  /** The address filters that were in force, in the syntax of `perf record --filter`: `"filter 0x401000/0x100"`. */
  readonly addressFilter?: string;
  /** The frequency of the time stamp counter. Without it the trace is decoded without times. */
  readonly tscHz?: number;
  /** The MTCFreq field of IA32_RTIT_CTL, from 0 to 15. */
  readonly mtcPeriod?: number;
  /** EBX and EAX of CPUID leaf 0x15. Without them MTC packets are not used. */
  readonly tscCtcRatio?: readonly [numerator: number, denominator: number];
  /** The maximum non-turbo ratio, bits 8 to 15 of MSR_PLATFORM_INFO, which turns CYC packets into time. */
  readonly nominalRatio?: number;
}
