import type { RawTraceOptions } from "../raw/options.js";

/** A path, or a stream of bytes. */
export type RecordingInput = string | AsyncIterable<Uint8Array>;

/** How to read a recording, and where its binaries are. */
export interface OpenOptions {
  /** A folder that stands for the root of the recorded machine. */
  readonly symfs?: string;
  /** A build-id cache to search before `SYMFS/.debug` and `~/.debug`. */
  readonly buildIdDir?: string;
  /** Whether C++ and Rust names are demangled. True by default. */
  readonly demangle?: boolean;
  /** A copy of the recorded machine's `/proc/kallsyms`. A `kcore` beside it supplies the kernel's code. */
  readonly kallsyms?: string;
  /** The recorded kernel as an ELF file. */
  readonly vmlinux?: string;
  /** The processor whose errata apply, in place of the recorded one: `"GenuineIntel,6,94,3"`, or `"none"`. */
  readonly cpuid?: string;
  /** Takes the input for bare Intel PT packets from another recorder, and says what ran. */
  readonly raw?: RawTraceOptions;
  readonly signal?: AbortSignal;
}
