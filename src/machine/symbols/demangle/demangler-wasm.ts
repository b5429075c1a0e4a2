import { readFileSync } from "node:fs";
import { packageFile } from "../../../base/packages.js";
import { instantiate, type WasmMemory, withMemoryLimit } from "../../../base/wasm.js";

interface DemanglerExports {
  readonly memory: WasmMemory;
  __wbindgen_malloc(size: number, alignment: number): number;
  __wbindgen_free(pointer: number, size: number, alignment: number): void;
  /** Takes over the memory of its argument. */
  demangle_any(pointer: number, size: number): [pointer: number, size: number];
}

/** 2 MB. Back-references let a short name expand exponentially; running out of memory is what stops that. */
const MAX_MEMORY_PAGES = 32;

let demangler: DemanglerExports | undefined;
/** Why it could not be loaded. Trying again for each name would be slow. */
let failure: unknown;

/** The full signature for a C++ or Rust symbol; undefined if the name is not one. */
export function demangleSignature(name: string): string | undefined {
  if (failure) throw failure;
  try {
    demangler ??= load();
  } catch (error) {
    failure = error;
    throw error;
  }
  const wasm = demangler;
  try {
    const size = Buffer.byteLength(name);
    const input = wasm.__wbindgen_malloc(size, 1);
    Buffer.from(wasm.memory.buffer, input, size).write(name);
    const [output, outputSize] = wasm.demangle_any(input, size);
    const signature = Buffer.from(wasm.memory.buffer, output, outputSize).toString();
    wasm.__wbindgen_free(output, outputSize, 1);
    // What it cannot demangle comes back without its underscore.
    return name.endsWith(signature) && name.length - signature.length <= 1 ? undefined : signature;
  } catch {
    // A trap leaves the instance in an unknown state.
    demangler = undefined;
    return undefined;
  }
}

/**
 * The package's entry point imports its wasm as a module, which Node 20 cannot do, and could not do synchronously. So
 * the wasm is loaded directly, and package.json pins the exact version.
 */
function load(): DemanglerExports {
  const path = packageFile("gecko-profiler-demangle/index_bg.wasm");
  const code = withMemoryLimit(readFileSync(path), MAX_MEMORY_PAGES);
  // The one import sets up a table of JavaScript values, which a function from text to text never uses.
  return instantiate(code, { "./index_bg.js": { __wbindgen_init_externref_table: () => {} } });
}
