import type { Arena } from "../memory/arena.js";
import type { OffsetRange } from "./address-space.js";
import { Range, RangeCache } from "./range-layout.js";

/** The memory of a cache of ranges.as.ts, whose records JavaScript fills in. */
export class RangeRecords {
  readonly address: number;
  /** Of the arena, so a record's address is its offset here. */
  readonly view: DataView;

  constructor(arena: Arena) {
    const { buffer, byteOffset } = arena.allocate<Uint8Array>(Uint8Array, RangeCache.Bytes);
    this.address = byteOffset;
    this.view = new DataView(buffer);
  }

  setBounds(record: number, { from, to }: OffsetRange): void {
    this.view.setFloat64(record + Range.From, from, true);
    this.view.setFloat64(record + Range.To, to, true);
  }
}
