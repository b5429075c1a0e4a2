import { grown } from "../../decoder/memory/columns.js";
import { CallEventLog } from "../stacks/call-event-log.js";
import { CallEvent, Ending } from "./call-event-kinds.js";

export interface Outline {
  readonly log: CallEventLog;
  /** For each of its rows, that of the whole log. */
  readonly rows: Int32Array;
}

/**
 * Leaves out of call events what happens inside the calls that plainly start and return among them. An assembler ends
 * in the same state without it, and many times sooner.
 */
export class Outliner {
  private readonly outline = new CallEventLog();
  private kept = new Int32Array(0);
  /** For each open call whose inside may yet be left out, how many rows are kept up to its entry. */
  private entries = new Int32Array(0);

  /** `isKept` tests an operand. A root or a measured call counts wherever it is, so its callers are kept whole. */
  constructor(private readonly isKept: ((operand: number) => boolean) | undefined) {}

  /** Valid until the next is asked for. */
  of(log: CallEventLog): Outline {
    const { outline } = this;
    const count = this.choose(log);
    outline.clear();
    for (const owner of log.owners) outline.indexOf(owner);
    for (let at = 0; at < count; at++) {
      const row = this.kept[at];
      outline.add(log.kind[row], log.detail[row], log.operand[row], log.time[row], log.instructions[row]);
      outline.locate(log.entry[row], log.returnLow[row], log.returnHigh[row]);
      outline.owner[at] = log.owner[row];
    }
    return { log: outline, rows: this.kept };
  }

  /** Fills `kept`, and returns how many rows it has. */
  private choose({ length, kind, detail, operand, owner }: CallEventLog): number {
    if (length > this.kept.length) {
      this.kept = grown(this.kept, 2 * length);
      this.entries = grown(this.entries, 2 * length);
    }
    const { kept, entries, isKept } = this;
    let count = 0;
    let depth = 0;
    for (let row = 0; row < length; row++) {
      if (row > 0 && owner[row] !== owner[row - 1]) depth = 0;
      if (kind[row] === CallEvent.Enter && detail[row] === 0) {
        if (isKept?.(operand[row])) depth = 0;
        entries[depth++] = count + 1;
      } else if (kind[row] === CallEvent.Inline) {
        if (operand[row] >= 0 && isKept?.(operand[row])) depth = 0;
      } else if (kind[row] !== CallEvent.Exit) depth = 0;
      else if (depth > 0) {
        depth--;
        // A call that spans its tail call stays open, and then needs the sums of its callees.
        if (detail[row] === Ending.Returned) count = entries[depth];
      }
      kept[count++] = row;
    }
    return count;
  }
}
