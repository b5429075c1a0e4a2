import type { RegisterFile } from "../memory/register-file.js";
import { bytes } from "./decode.wasm.js";

/** The functions of decode.as.ts. */
interface Exports {
  run(): void;
  build(site: number): number;
  sizeAt(site: number): number;
}

/** The functions of host.as.ts that building a block needs. */
export interface BuildHost {
  loadPage(slot: number, region: number, page: number): void;
  /** Fills in the bounds of a `Range`, as `RowRule.rowlessAround` gives them. */
  rowlessAround(site: number, range: number): boolean;
  /** Whether a branch needs a row, though its flags do not say so. */
  reports(flags: number, from: number, to: number): boolean;
}

/** decode.as.ts in one arena. All its decoders share it, as it keeps nothing of a decoder between calls. */
export interface DecoderInstance {
  readonly exports: Exports;
  readonly registers: RegisterFile;
  /** Puts an address in the cache of sites, if it is mapped. The decoder that runs sets this. */
  targets: { siteAt(low: number, high: number): unknown } | undefined;
}

/** Undefined without WebAssembly. */
export function instantiateDecoder(registers: RegisterFile, host: BuildHost): DecoderInstance | undefined {
  const cacheTarget = (low: number, high: number): unknown => instance?.targets?.siteAt(low, high);
  const exports = registers.arena.instantiate<Exports>(bytes, { ...host, cacheTarget });
  const instance: DecoderInstance | undefined = exports && { exports, registers, targets: undefined };
  return instance;
}
