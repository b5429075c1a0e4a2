import { readFileSync } from "node:fs";
import { ItraceError } from "../errors.js";
import { packageFile } from "../packages.js";
import { addressSpaceError, instantiate, lacksAddressSpace, type WasmMemory } from "../wasm.js";

interface XzExports {
  readonly memory: WasmMemory;
  create_context(): number;
  supply_input(context: number, size: number): void;
  get_next_output(context: number): number;
}

/** The 32-bit fields of a context. */
const enum Field {
  BufferSize,
  Input,
  InputUsed,
  InputSize,
  Output,
  OutputSize,
  Count,
}

const enum Status {
  Ok,
  StreamEnd,
}

/** Unpacks one xz stream. Throws CORRUPT if it is damaged or cut short, and LIMIT if it exceeds `maxSize` bytes. */
export function decompressXz(packed: Uint8Array, maxSize: number): Buffer {
  const xz = startDecoder();
  const context = xz.create_context();
  // Views are made afresh, because growing the memory detaches them.
  const fields = (): Uint32Array => new Uint32Array(xz.memory.buffer, context, Field.Count);
  const chunks: Uint8Array[] = [];
  let supplied = 0;
  let size = 0;
  for (let status: number = Status.Ok; status !== Status.StreamEnd; ) {
    if (fields()[Field.InputUsed] === fields()[Field.InputSize]) {
      const input = packed.subarray(supplied, supplied + fields()[Field.BufferSize]);
      new Uint8Array(xz.memory.buffer).set(input, fields()[Field.Input]);
      xz.supply_input(context, input.length);
      supplied += input.length;
    }
    // The decoder reports an error when two calls in a row make no progress, so this loop ends.
    status = xz.get_next_output(context);
    if (status > Status.StreamEnd) throw new ItraceError("CORRUPT", "the xz data is damaged or cut short");
    const output = new Uint8Array(xz.memory.buffer, fields()[Field.Output], fields()[Field.OutputSize]);
    size += output.length;
    if (size > maxSize) throw new ItraceError("LIMIT", `the xz data expands to more than ${maxSize} bytes`);
    chunks.push(output.slice());
    fields()[Field.OutputSize] = 0;
  }
  return Buffer.concat(chunks);
}

function startDecoder(): XzExports {
  try {
    return instantiate(readDecoder());
  } catch (cause) {
    throw lacksAddressSpace(cause) ? addressSpaceError("unpacking xz", cause) : cause;
  }
}

/**
 * xz-decompress offers only an asynchronous stream, and symbols are read in the midst of decoding. So its decoder is
 * taken from the bundle, where it is a data URL, and package.json pins the exact version.
 */
function readDecoder(): Buffer {
  const bundle = readFileSync(packageFile("xz-decompress"), "latin1");
  const code = /data:application\/wasm;base64,([A-Za-z0-9+/=]+)/.exec(bundle);
  if (!code) throw new Error("the installed xz-decompress package has no embedded decoder");
  return Buffer.from(code[1], "base64");
}
