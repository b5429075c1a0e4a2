import { ItraceError } from "./errors.js";

export interface WasmMemory {
  readonly buffer: ArrayBuffer;
}

/** TypeScript declares this global only together with the DOM. */
declare const WebAssembly: {
  Module: new (code: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { readonly exports: unknown };
};

/** Compiles and starts a module without yielding to the event loop. */
export function instantiate<Exports>(code: Uint8Array, imports: object = {}): Exports {
  return new WebAssembly.Instance(new WebAssembly.Module(code), imports).exports as Exports;
}

const PREAMBLE_SIZE = 8;
const MEMORY_SECTION = 5;
const HAS_MAXIMUM = 1;

/** A module whose one memory cannot grow past `pages` of 64 KB. Its first size and `pages` must be below 128. */
export function withMemoryLimit(code: Uint8Array, pages: number): Uint8Array {
  for (let start = PREAMBLE_SIZE; start < code.length; ) {
    let body = start + 1;
    let size = 0;
    for (let shift = 0; shift === 0 || code[body - 1] & 0x80; shift += 7) size |= (code[body++] & 0x7f) << shift;
    if (code[start] === MEMORY_SECTION) {
      const memories = [1, HAS_MAXIMUM, code[body + 2], pages];
      const section = Uint8Array.of(MEMORY_SECTION, memories.length, ...memories);
      return Buffer.concat([code.subarray(0, start), section, code.subarray(body + size)]);
    }
    start = body + size;
  }
  return code;
}

/** Each WebAssembly memory reserves gigabytes of addresses that it never uses, which `ulimit -v` may refuse. */
export const ADDRESS_SPACE_ADVICE = "raise ulimit -v, or set NODE_OPTIONS=--disable-wasm-trap-handler";

export function lacksAddressSpace(error: unknown): boolean {
  return error instanceof RangeError && error.message.startsWith("WebAssembly.");
}

export function addressSpaceError(purpose: string, cause: unknown): ItraceError {
  const message = `${purpose} needs more address space than this process may have; ${ADDRESS_SPACE_ADVICE}`;
  return new ItraceError("LIMIT", message, { cause });
}
