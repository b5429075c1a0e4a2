import type { DecoderInstance } from "../wasm/instance.js";
import { DecoderF64, DecoderI32, State } from "../wasm/registers.js";
import { RowColumn } from "./row-layout.js";
import type { RowBatch } from "./rows.js";
import type { FlowStateMachine } from "./state-machine.js";

const LONGEST_PACKET = 9;
const PAD = 0x00;
const MTC = 0x59;

/**
 * Lets WebAssembly go on from where a state machine stands. Both keep the same state under the same names: each part
 * of the machine stores its own in the registers before the call, and loads it afterwards.
 */
export class FastRun {
  private readonly words: Int32Array;
  private readonly doubles: Float64Array;
  private readonly ipHalves: Int32Array;

  constructor(
    private readonly instance: DecoderInstance,
    private readonly flow: FlowStateMachine,
  ) {
    ({ words: this.words, doubles: this.doubles } = instance.registers);
    this.ipHalves = new Int32Array(this.doubles.buffer, 8 * DecoderF64.Ip, 2);
  }

  /** Decodes until there are `rowLimit` rows or something is unusual, which may be at once. */
  run(rowLimit: number): void {
    if (!this.mayStart()) return;
    const { flow, words, doubles } = this;
    const { trace, clock, counter, writer } = flow;
    const start = trace.bytes.byteOffset;
    const isFollowing = flow.state === State.Following;
    words[DecoderI32.At] = start + trace.at;
    words[DecoderI32.End] = start + Math.max(0, Math.min(trace.refillAt, trace.end - LONGEST_PACKET));
    const psbLimit = words[DecoderI32.At] + flow.plainPsbsEnd - trace.position;
    words[DecoderI32.PsbLimit] = Math.max(0, Math.min(psbLimit, words[DecoderI32.End]));
    doubles[DecoderF64.TimeLimit] = isFollowing ? writer.horizon : Number.POSITIVE_INFINITY;
    if (isFollowing) this.storeWalk(rowLimit);
    flow.storeState(words);
    clock.storeState(words, doubles);
    counter.storeState(words, doubles);

    this.instance.exports.run();

    trace.at = words[DecoderI32.At] - start;
    flow.loadState(words);
    clock.loadState(words, doubles);
    counter.loadState(words, doubles);
    if (isFollowing) this.loadWalk();
    // WebAssembly may stop in the midst of a TNT packet.
    if (words[DecoderI32.BitsLeft] > 0) flow.followBits(doubles[DecoderF64.Bits], words[DecoderI32.BitsLeft]);
  }

  private mayStart(): boolean {
    const { flow } = this;
    const { state, trace } = flow;
    if (flow.isOrdinary) return flow.clock.now < flow.writer.horizon && flow.walker.isInCurrentSpace;
    if (flow.packet.itemSize !== 0) return false;
    // While nothing is traced, the call only pays where MTC packets or padding follow.
    const opcode = trace.bytes[trace.at];
    return state === State.Lost || (state === State.Disabled && (opcode === MTC || opcode === PAD));
  }

  private storeWalk(rowLimit: number): void {
    const { rows, ip, clock, writer, walker } = this.flow;
    const { words, doubles, ipHalves } = this;
    ipHalves[0] = ip.low;
    ipHalves[1] = ip.high;
    words[DecoderI32.StateFlags] = writer.stateFlags;
    doubles[DecoderF64.Decided] = Number.NEGATIVE_INFINITY;
    doubles[DecoderF64.Estimated] = Number.NEGATIVE_INFINITY;
    doubles[DecoderF64.DecidedRowTime] = writer.time;
    doubles[DecoderF64.RowTime] = Math.max(clock.now, writer.time);
    doubles[DecoderF64.Horizon] = writer.horizon;
    this.storeRows(rows, rowLimit);
    walker.storeState(words);
    this.instance.targets = walker;
  }

  private loadWalk(): void {
    const { rows, ip, writer, walker } = this.flow;
    const { words, doubles, ipHalves } = this;
    rows.length = words[DecoderI32.Rows];
    ip.low = ipHalves[0];
    ip.high = ipHalves[1];
    walker.loadState(words);
    writer.advance(Math.max(doubles[DecoderF64.Decided], doubles[DecoderF64.Estimated]));
    if (words[DecoderI32.Executed] > 0) walker.checkSwitch();
  }

  private storeRows(rows: RowBatch, limit: number): void {
    const { words } = this;
    if (rows.length === rows.capacity) rows.grow();
    const { address, capacity } = rows;
    words[DecoderI32.Rows] = rows.length;
    words[DecoderI32.RowLimit] = Math.min(limit, capacity);
    words[DecoderI32.KindsAddress] = address + RowColumn.Kind * capacity;
    words[DecoderI32.FlagsAddress] = address + RowColumn.Flags * capacity;
    words[DecoderI32.FromAddress] = address + RowColumn.From * capacity;
    words[DecoderI32.ToAddress] = address + RowColumn.To * capacity;
    words[DecoderI32.TimesAddress] = address + RowColumn.Time * capacity;
    words[DecoderI32.InstructionsAddress] = address + RowColumn.Instructions * capacity;
  }
}
