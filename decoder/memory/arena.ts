import type { Column } from "./columns.js";

/** The little of the WebAssembly API that is needed. TypeScript has its types only with those of the browser. */
interface Memory {
  readonly buffer: SharedArrayBuffer;
  grow(pages: number): number;
}

declare const WebAssembly: {
  Memory: new (limits: { initial: number; maximum: number; shared: true }) => Memory;
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: unknown };
};

type ArrayKind<T> = { new (buffer: ArrayBufferLike, at: number, length: number): T; BYTES_PER_ELEMENT: number };

const PAGE = 65536;
const MAX_PAGES = 32768;
const ALIGNMENT = 64;
const ORIGIN_BYTES = 512;
const modules = new Map<Uint8Array, object>();

/**
 * Arrays that WebAssembly can reach, at their `byteOffset`. They start as zeros, and are freed only all at once. The
 * memory is of the shared kind because growing that leaves the arrays valid.
 */
export class Arena {
  private readonly memory: Memory | undefined;
  private used = 0;
  private lasting = 0;
  /** At address 0, for the one module whose state lies at fixed addresses. */
  readonly origin: Uint8Array;

  /** Without WebAssembly, or where its large reservation of addresses is refused, the arrays are ordinary ones. */
  constructor() {
    try {
      this.memory = new WebAssembly.Memory({ initial: 1, maximum: MAX_PAGES, shared: true });
    } catch {
      this.memory = undefined;
    }
    this.origin = this.allocateLasting(ORIGIN_BYTES);
  }

  /**
   * The exports of a module that works on this arena, or undefined if the caller must do without. `host` has the
   * functions that the module's host.as.ts declares.
   */
  instantiate<Exports>(bytes: Uint8Array, host: object = {}): Exports | undefined {
    if (!this.memory) return undefined;
    const module = modules.get(bytes) ?? new WebAssembly.Module(bytes);
    modules.set(bytes, module);
    return new WebAssembly.Instance(module, { env: { memory: this.memory }, "host.as": host }).exports as Exports;
  }

  allocate<T>(Kind: ArrayKind<T>, length: number): T {
    const { memory, used } = this;
    const size = length * Kind.BYTES_PER_ELEMENT;
    if (!memory) return new Kind(new SharedArrayBuffer(size), 0, length);
    this.used += Math.ceil(size / ALIGNMENT) * ALIGNMENT;
    const missing = this.used - memory.buffer.byteLength;
    if (missing > 0)
      memory.grow(Math.min(Math.ceil((missing + used / 2) / PAGE), MAX_PAGES - memory.buffer.byteLength / PAGE));
    return new Kind(memory.buffer, used, length);
  }

  /** Bytes that `clear` leaves alone, as it then does all that came before them. So they should be few, or early. */
  allocateLasting(length: number): Uint8Array {
    const bytes = this.allocate<Uint8Array>(Uint8Array, length);
    this.lasting = this.used;
    return bytes;
  }

  /** Takes back all other arrays, which must not be used again. */
  clear(): void {
    this.origin.fill(0);
    if (!this.memory) return;
    const words = new Int32Array(this.memory.buffer, 0, this.used / 4);
    // Much of the room was never used, and would take memory once it was written to.
    for (let at = this.lasting / 4; at < words.length; at++) if (words[at] !== 0) words[at] = 0;
    this.used = this.lasting;
  }

  /** A copy of `column` with room for `length` values. */
  grown<T extends Column>(column: T, length: number): T {
    const larger = this.allocate(column.constructor as unknown as ArrayKind<T>, length);
    larger.set(column);
    return larger;
  }
}
