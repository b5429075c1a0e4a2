import { cached } from "../../decoder/memory/cached.js";
import { grown } from "../../decoder/memory/columns.js";
import { NumberPacker, NumberUnpacker } from "./packed-numbers.js";

/** Rows of amounts under small keys. */
export interface KeyedRows {
  readonly keys: Int32Array;
  readonly amounts: Float64Array;
}

/** The rows of one stack. A key may have several. */
export interface PackedRows {
  /** For each row its key, and then its amounts. */
  packed: string;
  rowCount: number;
}

interface Account extends PackedRows {
  /** How many it had at first, or when they were last added up. */
  summedCount: number;
}

const NO_ROW = -1;

/**
 * Sums for each stack that is not over. There may be 100,000 stacks, so they have no hash tables, and a row takes about
 * five bytes: rows are packed as they come, and those with the same key are added up whenever they have doubled.
 */
export class StackLedger {
  private readonly accounts = new Map<number, Account>();
  private readonly out = new NumberPacker();
  private unpacked = newRows(0, 0);
  /** While rows are added up: by key, one more than its row. */
  private rowsByKey = new Int32Array(0);

  /** `width` is the number of amounts in a row. */
  constructor(private readonly width: number) {}

  /** `stacks` has the id of each row's stack. Rows of zeros are left out, as are those of unwanted stacks. */
  add(stacks: Int32Array, rows: KeyedRows, isWanted = (_stack: number) => true): void {
    const { firstRows, nextRows } = this.listByStack(stacks, rows.amounts, isWanted);
    for (const [stack, first] of firstRows) {
      const account = cached(this.accounts, stack, () => ({ packed: "", rowCount: 0, summedCount: 0 }));
      for (let row = first; row !== NO_ROW; row = nextRows[row], account.rowCount++) this.pack(rows, row);
      account.packed += this.out.take();
      account.summedCount ||= account.rowCount;
      if (account.rowCount > 2 * account.summedCount) this.addUp(account);
    }
  }

  of(stack: number): PackedRows | undefined {
    return this.accounts.get(stack);
  }

  forget(stack: number): void {
    this.accounts.delete(stack);
  }

  /** With each key once. They are valid until the ledger is used again. */
  unpack({ packed, rowCount }: PackedRows): KeyedRows {
    const { width } = this;
    if (rowCount > this.unpacked.keys.length) this.unpacked = newRows(2 * rowCount, width);
    const { keys, amounts } = this.unpacked;
    amounts.fill(0, 0, rowCount * width);
    let count = 0;
    for (const from = new NumberUnpacker(packed); from.hasMore; ) {
      const key = from.nextInteger();
      if (key >= this.rowsByKey.length) this.rowsByKey = grown(this.rowsByKey, 2 * key + 1);
      if (this.rowsByKey[key] === 0) this.rowsByKey[key] = ++count;
      const row = this.rowsByKey[key] - 1;
      keys[row] = key;
      for (let column = 0; column < width; column++) amounts[row * width + column] += from.next();
    }
    for (let row = 0; row < count; row++) this.rowsByKey[keys[row]] = 0;
    return { keys: keys.subarray(0, count), amounts: amounts.subarray(0, count * width) };
  }

  /** Links the rows of each stack. */
  private listByStack(
    stacks: Int32Array,
    amounts: Float64Array,
    isWanted: (stack: number) => boolean,
  ): { firstRows: Map<number, number>; nextRows: Int32Array } {
    const { width } = this;
    const firstRows = new Map<number, number>();
    const nextRows = new Int32Array(stacks.length);
    for (let row = stacks.length - 1; row >= 0; ) {
      const stack = stacks[row];
      const wantsRows = isWanted(stack);
      let first = firstRows.get(stack) ?? NO_ROW;
      for (; row >= 0 && stacks[row] === stack; row--) {
        if (!wantsRows || isZero(amounts, row * width, width)) continue;
        nextRows[row] = first;
        first = row;
      }
      if (first !== NO_ROW) firstRows.set(stack, first);
    }
    return { firstRows, nextRows };
  }

  private addUp(account: Account): void {
    const sums = this.unpack(account);
    for (let row = 0; row < sums.keys.length; row++) this.pack(sums, row);
    account.packed = this.out.take();
    account.rowCount = account.summedCount = sums.keys.length;
  }

  private pack({ keys, amounts }: KeyedRows, row: number): void {
    const { out, width } = this;
    out.put(keys[row]);
    for (let column = 0; column < width; column++) out.put(amounts[row * width + column]);
  }
}

function newRows(count: number, width: number): KeyedRows {
  return { keys: new Int32Array(count), amounts: new Float64Array(count * width) };
}

function isZero(amounts: Float64Array, from: number, count: number): boolean {
  for (let at = from; at < from + count; at++) if (amounts[at] !== 0) return false;
  return true;
}
