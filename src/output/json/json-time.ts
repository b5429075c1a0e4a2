import { NO_TIME } from "../../../synth/samples/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { EncoderContext } from "../encoder.js";
import type { TextOptions } from "../text/fields.js";
import { writeAscii } from "../text/parts.js";
import type { Piece, Pieces } from "../text/pieces.js";

const SECOND = 1e9;
const FRACTION_DIGITS = 9;
const ZERO = 0x30;

/** The member `time`: nanoseconds, in a string. */
export class JsonTime {
  private secondStart = Number.NaN;
  /** The member up to the digits of the fraction. */
  private lead: Piece = 0;

  constructor(
    private readonly pieces: Pieces,
    private readonly options: TextOptions,
    private readonly encoding: EncoderContext,
  ) {}

  textOf(time: number): string | undefined {
    if (time === NO_TIME) return undefined;
    const { options, encoding } = this;
    return String(options.timeSince ? encoding.earlierLines.elapsed(time, options) : encoding.origin.absolute(time));
  }

  write(time: number, out: ChunkWriter): void {
    if (!(time >= this.secondStart && time < this.secondStart + SECOND) && !this.startSecond(time)) {
      if (time !== NO_TIME) writeAscii(`"time":"${this.textOf(time)}",`, out);
      return;
    }
    this.pieces.write(this.lead, out);
    out.reserve(FRACTION_DIGITS);
    const { bytes, at } = out;
    for (let place = FRACTION_DIGITS - 1, rest = (time - this.secondStart) | 0; place >= 0; place--) {
      bytes[at + place] = ZERO + (rest % 10);
      rest = (rest / 10) | 0;
    }
    out.at += FRACTION_DIGITS;
    writeAscii('",', out);
  }

  /** False unless the time is some seconds and then nine digits. */
  private startSecond(time: number): boolean {
    const second = Math.floor(time / SECOND);
    const shown = this.encoding.origin.seconds + second;
    if (this.options.timeSince || !Number.isSafeInteger(time) || shown < 1) return false;
    this.secondStart = second * SECOND;
    this.lead = this.pieces.share(`"time":"${this.textOf(time)?.slice(0, -FRACTION_DIGITS)}`);
    return true;
  }
}
