import type { FlowBatch } from "../flow.js";
import type { Follower } from "../follower.js";
import { RowColumn } from "../row-layout.js";
import type { DecoderInstance } from "./instance.js";
import { Real, State, Word } from "./registers.js";

const LONGEST_PACKET = 9;
const PAD = 0x00;
const MTC = 0x59;

/**
 * Lets WebAssembly go on from where a state machine stands. Both keep the same state under the same names: each part
 * of the machine stores its own in the registers before a run, and loads it afterwards.
 */
export class FastRun {
  private readonly words: Int32Array;
  private readonly reals: Float64Array;
  private readonly ipHalves: Int32Array;

  constructor(
    private readonly instance: DecoderInstance,
    private readonly flow: Follower,
  ) {
    ({ words: this.words, reals: this.reals } = instance.registers);
    this.ipHalves = new Int32Array(this.reals.buffer, 8 * Real.Ip, 2);
  }

  /** Decodes until there are `rowLimit` rows or something is unusual, which may be at once. */
  run(rowLimit: number): void {
    if (!this.mayStart()) return;
    const { flow, words, reals } = this;
    const { trace, clock, counter, out } = flow;
    const start = trace.bytes.byteOffset;
    const isFollowing = flow.state === State.Following;
    words[Word.At] = start + trace.at;
    words[Word.End] = start + Math.max(0, Math.min(trace.refillAt, trace.end - LONGEST_PACKET));
    reals[Real.TimeLimit] = isFollowing ? out.horizon : Number.POSITIVE_INFINITY;
    if (isFollowing) this.lendWalk(rowLimit);
    flow.lend(words);
    clock.lend(words, reals);
    counter.lend(words, reals);

    this.instance.exports.run();

    trace.at = words[Word.At] - start;
    flow.takeBack(words);
    clock.takeBack(words, reals);
    counter.takeBack(words, reals);
    if (isFollowing) this.takeBackWalk();
    // A run may stop in the midst of a TNT packet.
    if (words[Word.BitsLeft] > 0) flow.followBits(reals[Real.Bits], words[Word.BitsLeft]);
  }

  private mayStart(): boolean {
    const { flow } = this;
    const { state, trace } = flow;
    if (flow.isOrdinary) return flow.clock.now < flow.out.horizon && flow.walker.isInCurrentSpace;
    if (flow.packet.itemSize !== 0) return false;
    // While nothing is traced, a run only pays where MTC packets or padding follow.
    const opcode = trace.bytes[trace.at];
    return state === State.Lost || (state === State.Disabled && (opcode === MTC || opcode === PAD));
  }

  private lendWalk(rowLimit: number): void {
    const { rows, ip, clock, out, walker } = this.flow;
    const { words, reals, ipHalves } = this;
    ipHalves[0] = ip.low;
    ipHalves[1] = ip.high;
    words[Word.StateFlags] = out.stateFlags;
    reals[Real.Decided] = Number.NEGATIVE_INFINITY;
    reals[Real.Estimated] = Number.NEGATIVE_INFINITY;
    reals[Real.DecidedRowTime] = out.time;
    reals[Real.RowTime] = Math.max(clock.now, out.time);
    reals[Real.Horizon] = out.horizon;
    this.lendRows(rows, rowLimit);
    walker.lend(words);
    this.instance.targets = walker;
  }

  private takeBackWalk(): void {
    const { rows, ip, out, walker } = this.flow;
    const { words, reals, ipHalves } = this;
    rows.length = words[Word.Rows];
    ip.low = ipHalves[0];
    ip.high = ipHalves[1];
    walker.takeBack(words);
    out.advance(Math.max(reals[Real.Decided], reals[Real.Estimated]));
    if (words[Word.Executed] > 0) walker.checkSwitch();
  }

  private lendRows(rows: FlowBatch, limit: number): void {
    const { words } = this;
    if (rows.length === rows.capacity) rows.grow();
    const { address, capacity } = rows;
    words[Word.Rows] = rows.length;
    words[Word.RowLimit] = Math.min(limit, capacity);
    words[Word.KindsAddress] = address + RowColumn.Kind * capacity;
    words[Word.FlagsAddress] = address + RowColumn.Flags * capacity;
    words[Word.FromAddress] = address + RowColumn.From * capacity;
    words[Word.ToAddress] = address + RowColumn.To * capacity;
    words[Word.TimesAddress] = address + RowColumn.Time * capacity;
    words[Word.InstructionsAddress] = address + RowColumn.Instructions * capacity;
  }
}
