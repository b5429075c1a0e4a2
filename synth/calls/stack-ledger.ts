import { grown } from "../../decoder/memory/columns.js";

/** Rows of amounts under small keys. */
export interface KeyedSums {
  readonly keys: Int32Array;
  readonly amounts: Float64Array;
}

interface Account {
  /** The first has each key only once. */
  pieces: KeyedSums[];
  /** What the others take up, in rows. */
  pendingRows: number;
}

/** A piece takes as much memory as so many rows, even if it is empty. */
const PIECE_ROWS = 32;

/**
 * Sums for each stack that is not over. There may be thousands, so they have no hash tables: rows are kept as they come,
 * and those with the same key are added up whenever a stack's rows have doubled.
 */
export class StackLedger {
  private readonly accounts = new Map<number, Account>();
  /** While rows are added up: by key, one more than its row. */
  private rows = new Int32Array(0);

  constructor(private readonly width: number) {}

  /** `stacks` has the id of each row's stack. Rows of zeros are dropped. */
  add(stacks: Int32Array, { keys, amounts }: KeyedSums): void {
    const { width } = this;
    for (const [stack, rows] of this.rowsByStack(stacks, amounts)) {
      const piece = { keys: new Int32Array(rows.length), amounts: new Float64Array(rows.length * width) };
      for (let to = 0; to < rows.length; to++) {
        piece.keys[to] = keys[rows[to]];
        for (let at = 0; at < width; at++) piece.amounts[to * width + at] = amounts[rows[to] * width + at];
      }
      const account = this.accounts.get(stack) ?? { pieces: [], pendingRows: 0 };
      this.accounts.set(stack, account);
      if (account.pieces.push(piece) > 1) account.pendingRows += rows.length + PIECE_ROWS;
      if (account.pendingRows > account.pieces[0].keys.length) this.addUp(account);
    }
  }

  /** With each key once, in the order in which they came. */
  of(stack: number): KeyedSums | undefined {
    const account = this.accounts.get(stack);
    if (account && account.pieces.length > 1) this.addUp(account);
    return account?.pieces[0];
  }

  forget(stack: number): void {
    this.accounts.delete(stack);
  }

  private rowsByStack(stacks: Int32Array, amounts: Float64Array): Map<number, number[]> {
    const { width } = this;
    const byStack = new Map<number, number[]>();
    let [stack, rows] = [-1, [0]];
    for (let row = 0; row < stacks.length; row++) {
      let at = 0;
      while (at < width && amounts[row * width + at] === 0) at++;
      if (at === width) continue;
      if (stacks[row] !== stack) {
        stack = stacks[row];
        rows = byStack.get(stack) ?? [];
        byStack.set(stack, rows);
      }
      rows.push(row);
    }
    return byStack;
  }

  private addUp(account: Account): void {
    const { width } = this;
    const most = account.pieces.reduce((sum, { keys }) => sum + keys.length, 0);
    const keys = new Int32Array(most);
    const amounts = new Float64Array(most * width);
    let count = 0;
    for (const piece of account.pieces) {
      for (let from = 0; from < piece.keys.length; from++) {
        const key = piece.keys[from];
        if (key >= this.rows.length) this.rows = grown(this.rows, 2 * key + 1);
        if (this.rows[key] === 0) this.rows[key] = ++count;
        const to = this.rows[key] - 1;
        keys[to] = key;
        for (let at = 0; at < width; at++) amounts[to * width + at] += piece.amounts[from * width + at];
      }
    }
    for (let row = 0; row < count; row++) this.rows[keys[row]] = 0;
    account.pieces = [{ keys: keys.slice(0, count), amounts: amounts.slice(0, count * width) }];
    account.pendingRows = 0;
  }
}
