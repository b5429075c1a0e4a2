import type { Site } from "../code/sites.js";
import type { Arena } from "../memory/arena.js";
import { filled } from "../memory/columns.js";
import type { PacketType } from "../packets/packet-type.js";
import { RowColumn, type RowKind } from "./row-layout.js";

/** perf's numbers for the faults of a trace. */
export const enum TraceErrorCode {
  BadPacket = 3,
  NoInstruction = 5,
  Mismatch = 6,
  Overflow = 7,
  LostData = 8,
  EndlessLoop = 10,
  BrokenPtwrite = 11,
}

/** A packet that reports something besides control flow. For a PSB the payload is its position in the trace. */
export interface PacketEvent {
  readonly type: PacketType;
  readonly payload: bigint;
  /** Whether the row's `from` is the exact address, and not just the last one known. */
  readonly isExact: boolean;
  /** The EVD packets of a control flow event. */
  readonly data?: readonly { readonly type: number; readonly payload: bigint }[];
  /**
   * For a MODE.Exec, which is an event only if it changes the interrupt flag: the target of the branch that does so.
   */
  readonly target?: bigint;
  /** Where the branch goes, if the event comes with one. */
  readonly to?: Site;
}

/** What happened in one queue, in order, as columns that are reused from batch to batch. */
export class RowBatch {
  length = 0;
  /** Where the columns lie in the arena, as `RowColumn` says. */
  address = 0;
  capacity = 0;
  kind: Uint8Array = new Uint8Array(0);
  /** `BranchFlag`s. */
  flags: Int32Array = new Int32Array(0);
  from: Int32Array = new Int32Array(0);
  to: Int32Array = new Int32Array(0);
  /** In ticks. It never decreases. */
  time: Float64Array = new Float64Array(0);
  /** How many instructions have run since the decoder's range began. */
  instructions: Float64Array = new Float64Array(0);
  readonly events: PacketEvent[] = [];

  constructor(private readonly arena: Arena) {}

  add(kind: RowKind, flags: number, from: Site, to: number, time: number, instructions: number): void {
    const row = this.length++;
    // One packet can stand for any number of branches, so a batch has no fixed capacity.
    if (row === this.capacity) this.grow();
    this.kind[row] = kind;
    this.flags[row] = flags;
    this.from[row] = from;
    this.to[row] = to;
    this.time[row] = time;
    this.instructions[row] = instructions;
  }

  clear(): void {
    this.length = 0;
    this.events.length = 0;
  }

  grow(): void {
    this.reserve(4 * this.capacity + 1);
  }

  /** Room that is never used takes no memory, while columns that are outgrown stay in the arena. */
  reserve(count: number): void {
    if (count <= this.capacity) return;
    // No power of two, so that the columns do not compete for the same lines of the processor's cache.
    const capacity = 16 * Math.floor(count / 16) + 112;
    const { buffer, byteOffset } = this.arena.allocate<Uint8Array>(Uint8Array, RowColumn.End * capacity);
    const at = (column: RowColumn): number => byteOffset + column * capacity;
    this.address = byteOffset;
    this.capacity = capacity;
    this.kind = filled(new Uint8Array(buffer, at(RowColumn.Kind), capacity), this.kind);
    this.flags = filled(new Int32Array(buffer, at(RowColumn.Flags), capacity), this.flags);
    this.from = filled(new Int32Array(buffer, at(RowColumn.From), capacity), this.from);
    this.to = filled(new Int32Array(buffer, at(RowColumn.To), capacity), this.to);
    this.time = filled(new Float64Array(buffer, at(RowColumn.Time), capacity), this.time);
    this.instructions = filled(new Float64Array(buffer, at(RowColumn.Instructions), capacity), this.instructions);
  }
}
