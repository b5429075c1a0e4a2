// What the workers of a job learn about binaries once, for all of them.

import type { Column } from "../../decoder/memory/columns.js";

const COLUMN_TYPES = { Uint8Array, Int32Array, Uint32Array, Float64Array };

/** Where a column lies in the shared memory. */
interface ColumnPlace {
  readonly type: keyof typeof COLUMN_TYPES;
  readonly offset: number;
  readonly length: number;
}

interface TableDescription {
  readonly places: Record<string, ColumnPlace>;
  readonly others: Record<string, unknown>;
}

/** The first words of the memory. */
const enum Header {
  /** How many bytes have been handed out. */
  Used,
  /** A hash table: each slot is 0, or the offset of an entry. An entry is a `State`, and the offset of its key. */
  Slots,
  SlotCount = 1 << 14,
  Bytes = 4 * (Slots + SlotCount + 1),
}

/** Any other state is the offset of the table's description. */
const enum State {
  Building = 0,
  /** It did not fit, or building it failed. Each thread then builds its own. */
  Private = -1,
}

/** Pages that are never touched take no memory. */
const MEMORY_BYTES = 1 << 28;
const MAX_PROBES = 64;

/** For `ImageStoreOptions.sharedMemory`. It must not outlast the job: a worker that is stopped leaves it half built. */
export function newSharedMemory(): SharedArrayBuffer {
  return new SharedArrayBuffer(MEMORY_BYTES);
}

/** Tables that never change once they are built. Without memory, or once that is full, each thread keeps its own. */
export class SharedTables {
  private readonly words: Int32Array;
  private readonly bytes: Buffer;

  constructor(private readonly memory: ArrayBufferLike = new ArrayBuffer(0)) {
    this.words = new Int32Array(memory);
    this.bytes = Buffer.from(memory);
  }

  /**
   * The table with this key. The first thread to ask builds it, and the others wait for that. Its members are typed
   * arrays, or else JSON.
   */
  table<Table extends object>(key: string, build: () => Table): Table {
    const claim = this.claim(key);
    if (!claim) return build();
    const state = claim.entry / 4;
    if (!claim.isOurs) {
      Atomics.wait(this.words, state, State.Building);
      const description = Atomics.load(this.words, state);
      return description === State.Private ? build() : this.tableAt(description);
    }
    let description = 0;
    try {
      const table = build();
      description = this.addTable(table);
      return description ? this.tableAt(description) : table;
    } finally {
      Atomics.store(this.words, state, description || State.Private);
      Atomics.notify(this.words, state);
    }
  }

  /** Gives an offset for `textAt`, or 0 if there is no room. */
  addText(text: string): number {
    const size = this.bytes.length === 0 ? 0 : Buffer.byteLength(text);
    const offset = this.allocate(4 + size);
    if (offset) this.words[offset / 4] = this.bytes.write(text, offset + 4, size);
    return offset;
  }

  textAt(offset: number): string {
    return this.bytes.toString("utf8", offset + 4, offset + 4 + this.words[offset / 4]);
  }

  /** The offset of zeroed bytes that are aligned for any column, or 0 if they would end past `limit`. */
  allocate(size: number, limit = this.bytes.length): number {
    const room = Math.min(limit, this.bytes.length) - Header.Bytes;
    const aligned = Math.ceil(size / 8) * 8;
    for (;;) {
      const used = room > 0 ? Atomics.load(this.words, Header.Used) : 0;
      if (used + aligned > room) return 0;
      if (Atomics.compareExchange(this.words, Header.Used, used, used + aligned) === used) return Header.Bytes + used;
    }
  }

  /** Not a Buffer, whose `subarray` is slow. */
  bytesAt(offset: number, length: number): Uint8Array {
    return new Uint8Array(this.memory, offset, length);
  }

  /** Finds the entry of a key, or else makes it. Undefined if there is no room. */
  private claim(key: string): { readonly entry: number; readonly isOurs: boolean } | undefined {
    const ours = this.allocate(8);
    const text = this.addText(key);
    if (!ours || !text) return undefined;
    this.words[ours / 4 + 1] = text;
    let hash = 0;
    for (let at = 0; at < key.length; at++) hash = (Math.imul(hash, 31) + key.charCodeAt(at)) >>> 0;
    for (let probe = 0; probe < MAX_PROBES; probe++) {
      const entry = Atomics.compareExchange(this.words, Header.Slots + ((hash + probe) % Header.SlotCount), 0, ours);
      if (entry === 0) return { entry: ours, isOurs: true };
      if (this.textAt(this.words[entry / 4 + 1]) === key) return { entry, isOurs: false };
    }
    return undefined;
  }

  private addTable(table: object): number {
    const description: TableDescription = { places: {}, others: {} };
    for (const [name, member] of Object.entries(table)) {
      const place = ArrayBuffer.isView(member) ? this.addColumn(member as Column) : undefined;
      if (place?.offset === 0) return 0;
      if (place) description.places[name] = place;
      else description.others[name] = member;
    }
    return this.addText(JSON.stringify(description));
  }

  private addColumn(column: Column): ColumnPlace {
    const type = (column instanceof Uint8Array ? "Uint8Array" : column.constructor.name) as ColumnPlace["type"];
    if (column.buffer === this.memory) return { type, offset: column.byteOffset, length: column.length };
    const offset = this.allocate(column.byteLength);
    if (offset) this.bytes.set(new Uint8Array(column.buffer, column.byteOffset, column.byteLength), offset);
    return { type, offset, length: column.length };
  }

  private tableAt<Table>(description: number): Table {
    const { places, others }: TableDescription = JSON.parse(this.textAt(description));
    for (const [name, { type, offset, length }] of Object.entries(places))
      others[name] = new COLUMN_TYPES[type](this.memory as ArrayBuffer, offset, length);
    return others as Table;
  }
}
