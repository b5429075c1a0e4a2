import type { Arena } from "../../decoder/memory/arena.js";
import type { CallEventLog } from "../stacks/call-event-log.js";
import type { OpenCall } from "./open-call.js";
import { Frame, Scan, ScanColumn, ScanWord } from "./wasm/layout.js";
import { bytes } from "./wasm/plain-calls.wasm.js";

interface Exports {
  scan(block: number, first: number, end: number, minTotal: number): number;
}

/** The functions of one window, as a scan needs them. */
export interface ScannedFunctions {
  /** Above every operand. */
  readonly operandCount: number;
  /** Above every id so far. */
  readonly idCount: number;
  /** -1 for a function whose calls the assembler must see. */
  idOf(operand: number): number;
}

/** Plain calls that ended inside one open call: whole trees of them, each call after those inside it. */
export interface PlainRange {
  readonly calls: PlainCalls;
  readonly from: number;
  readonly to: number;
  /** It may be the bottom of its stack. */
  readonly caller: OpenCall;
  /** The level of `caller`. */
  readonly level: number;
}

/**
 * Pairs the call events of plain calls, which are nearly all: those that start and end in one run of a thread's events,
 * with nothing but other plain calls inside. They are whole and all traced, so a few columns say all about them. Those
 * are in the order in which the calls end, and hold until the next scan.
 */
export class PlainCalls {
  readonly functionId: Int32Array;
  /** 1 for a call that the one in which the scan began has made. It is at most `Scan.Rows`. */
  readonly level: Int32Array;
  readonly total: Float64Array;
  readonly self: Float64Array;
  readonly selfInstructions: Float64Array;
  /** How many of its callers with the same function the scan has entered. */
  readonly recursion: Int32Array;
  private readonly words: Int32Array;
  private readonly doubles: Float64Array;
  private readonly wasm: Exports | undefined;
  private log: CallEventLog | undefined;
  private functions: ScannedFunctions | undefined;
  private table = new Int32Array(0);
  private entered = new Int32Array(0);

  constructor(private readonly arena: Arena) {
    const size = ScanColumn.Frames + (Scan.Rows + 2) * Frame.Size;
    const { buffer, byteOffset } = arena.allocate<Uint8Array>(Uint8Array, size);
    const words = (column: ScanColumn) => new Int32Array(buffer, byteOffset + column, Scan.Rows / 2);
    const doubles = (column: ScanColumn) => new Float64Array(buffer, byteOffset + column, Scan.Rows / 2);
    this.words = new Int32Array(buffer, byteOffset, size / 4);
    this.doubles = new Float64Array(buffer, byteOffset, size / 8);
    this.functionId = words(ScanColumn.FunctionId);
    this.level = words(ScanColumn.Level);
    this.total = doubles(ScanColumn.Total);
    this.self = doubles(ScanColumn.Self);
    this.selfInstructions = doubles(ScanColumn.SelfInstructions);
    this.recursion = words(ScanColumn.Recursion);
    const learn = (operand: number): number => (this.functions as ScannedFunctions).idOf(operand) + 1 || -1;
    this.wasm = arena.instantiate<Exports>(bytes, { learn });
  }

  /** False without WebAssembly. The assembler then takes every call event itself. */
  get isAvailable(): boolean {
    return this.wasm !== undefined;
  }

  /** Call before the rows of a log are scanned. It must lie in the arena. */
  aimAt(log: CallEventLog, functions: ScannedFunctions): void {
    if (functions !== this.functions) this.table.fill(0);
    if (functions.operandCount > this.table.length)
      this.table = this.arena.grown(this.table, 2 * functions.operandCount);
    this.log = log;
    this.functions = functions;
  }

  /**
   * Takes call events up to `end`, or up to the first that is not plain, and returns where it stopped. It leaves out the
   * calls above `levels`, and those shorter than `minTotal`.
   */
  scan(first: number, end: number, levels: number, minTotal: number): number {
    const { words, log, functions, wasm } = this;
    if (!wasm || !log || !functions) return first;
    // Each row may bring a new function.
    const idCount = functions.idCount + Scan.Rows;
    if (idCount > this.entered.length) this.entered = this.arena.grown(this.entered, 2 * idCount);
    words[ScanWord.Log] = log.address;
    words[ScanWord.LogCapacity] = log.capacity;
    words[ScanWord.Functions] = this.table.byteOffset;
    words[ScanWord.Entered] = this.entered.byteOffset;
    words[ScanWord.Levels] = levels;
    return wasm.scan(words.byteOffset, first, Math.min(end, first + Scan.Rows), minTotal);
  }

  /** How many calls the scan has left open. They have the levels from 1. */
  get openCount(): number {
    return this.words[ScanWord.OpenCount];
  }

  entryRowAt(level: number): number {
    return this.words[fieldAt(level, Frame.Row) >> 2];
  }

  /** The calls that ended inside the open one at a level lie from here up to those of the next level. */
  firstInside(level: number): number {
    return this.words[fieldAt(level, Frame.Ended) >> 2];
  }

  calleesTotalAt(level: number): number {
    return this.doubles[fieldAt(level, Frame.CalleesTotal) >> 3];
  }

  calleesInstructionsAt(level: number): number {
    return this.doubles[fieldAt(level, Frame.CalleesInstructions) >> 3];
  }
}

function fieldAt(level: number, field: Frame): number {
  return ScanColumn.Frames + level * Frame.Size + field;
}
