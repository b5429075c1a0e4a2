import { ItraceError } from "./errors.js";

/** Each WebAssembly memory reserves gigabytes of addresses that it never uses, which `ulimit -v` may refuse. */
export const ADDRESS_SPACE_ADVICE = "raise ulimit -v, or set NODE_OPTIONS=--disable-wasm-trap-handler";

export function lacksAddressSpace(error: unknown): boolean {
  return error instanceof RangeError && error.message.startsWith("WebAssembly.");
}

export function addressSpaceError(purpose: string, cause: unknown): ItraceError {
  const message = `${purpose} needs more address space than this process may have; ${ADDRESS_SPACE_ADVICE}`;
  return new ItraceError("LIMIT", message, { cause });
}
