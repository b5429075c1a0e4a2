import type { Arena } from "../arena.js";
import type { Clock } from "../clock.js";
import type { FlowBatch } from "../flow.js";
import type { InstructionCounter } from "../instruction-counter.js";
import type { LastIp } from "../last-ip.js";
import type { Reporter } from "../reporter.js";
import type { TraceBuffer } from "../trace-buffer.js";
import type { Walker } from "../walker.js";
import { bytes } from "./kernel.wasm.js";
import { Limit, Mode, Real, type Seen, Word } from "./registers.js";

/** The parts of a decoder, whose state the fast path takes over for a while. */
export interface DecoderParts {
  readonly trace: TraceBuffer;
  readonly rows: FlowBatch;
  readonly ip: LastIp;
  readonly clock: Clock;
  readonly counter: InstructionCounter;
  readonly out: Reporter;
  readonly walker: Walker;
}

const LONGEST_PACKET = 8;

/** Runs kernel.as.ts. All the decoders of an arena share one, as it keeps nothing between runs. */
export class FastPath {
  private constructor(
    private readonly kernel: { run(): void },
    private readonly reals: Float64Array,
    private readonly words: Int32Array,
  ) {}

  /** It must be the first to use the arena, since its state lies at fixed addresses. */
  static create(arena: Arena): FastPath | undefined {
    const kernel = arena.instantiate<{ run(): void }>(bytes);
    const reals = arena.allocate<Float64Array>(Float64Array, Real.Count + Word.Count);
    return kernel && new FastPath(kernel, reals, new Int32Array(reals.buffer, 8 * Real.Count, Word.Count));
  }

  /** After a run: the bits of its last TNT packet that it left to the walker. */
  get bitsLeft(): number {
    return this.words[Word.BitsLeft];
  }

  get bits(): number {
    return this.reals[Real.Bits];
  }

  /** Decodes until there are `rowLimit` rows or something is unusual. Returns the kind of the last packet. */
  run(parts: DecoderParts, mode: Mode, rowLimit: number, previous: Seen): Seen {
    const { words, reals } = this;
    const { trace, rows, ip, clock, counter, out, walker } = parts;
    const start = trace.bytes.byteOffset;
    const { count } = counter;
    const isFollowing = mode === Mode.Following;
    words[Word.At] = start + trace.at;
    words[Word.End] = start + Math.max(0, Math.min(trace.refillAt, trace.end - LONGEST_PACKET));
    words[Word.Mode] = mode;
    words[Word.Previous] = previous;
    words[Word.IpLow] = ip.low;
    words[Word.IpHigh] = ip.high;
    words[Word.StateFlags] = out.stateFlags;
    words[Word.Executed] = 0;
    words[Word.ExecutedAtClock] = -1;
    words[Word.Stop] = Math.min(counter.due - count, Limit.Instructions);
    reals[Real.InstructionsBefore] = count;
    reals[Real.Decided] = Number.NEGATIVE_INFINITY;
    reals[Real.Floor] = out.time;
    reals[Real.SampleTime] = isFollowing ? counter.sampleTime : Number.POSITIVE_INFINITY;
    reals[Real.TimeLimit] = isFollowing ? Math.min(out.horizon, counter.sampleTime - 1) : Number.POSITIVE_INFINITY;
    if (isFollowing) {
      this.lendRows(rows, rowLimit);
      walker.lend(words);
    }
    clock.lend(words, reals);

    this.kernel.run();

    trace.at = words[Word.At] - start;
    clock.takeBack(words, reals);
    if (words[Word.ExecutedAtClock] >= 0) {
      counter.count = count + words[Word.ExecutedAtClock];
      counter.noteClock(isFollowing);
    }
    if (!isFollowing) return words[Word.Previous];
    rows.length = words[Word.Rows];
    ip.low = words[Word.IpLow];
    ip.high = words[Word.IpHigh];
    walker.takeBack(words);
    counter.count = count + words[Word.Executed];
    out.advance(reals[Real.Decided]);
    if (words[Word.Executed] > 0) walker.checkSwitch();
    return words[Word.Previous];
  }

  private lendRows(rows: FlowBatch, limit: number): void {
    const { words } = this;
    if (rows.length === rows.kind.length) rows.grow();
    words[Word.Rows] = rows.length;
    words[Word.RowLimit] = Math.min(limit, rows.kind.length);
    words[Word.KindsAddress] = rows.kind.byteOffset;
    words[Word.FlagsAddress] = rows.flags.byteOffset;
    words[Word.FromAddress] = rows.from.byteOffset;
    words[Word.ToAddress] = rows.to.byteOffset;
    words[Word.TimesAddress] = rows.time.byteOffset;
    words[Word.InstructionsAddress] = rows.instructions.byteOffset;
  }
}
