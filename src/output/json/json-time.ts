import { NO_TIME } from "../../../synth/samples/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { EncoderContext } from "../encoder.js";
import type { TextOptions } from "../text/fields.js";
import type { FragmentPool } from "../text/fragments.js";
import { writeAscii } from "../text/parts.js";
import { TimeText } from "../text/time-text.js";

const SECOND = 1e9;

/** The member `time`: nanoseconds, in a string. */
export class JsonTime {
  private readonly text: TimeText;
  /** From here on a time is some seconds and then nine digits. */
  private readonly earliest: number;

  constructor(
    private readonly pool: FragmentPool,
    private readonly options: TextOptions,
    private readonly encoding: EncoderContext,
  ) {
    const { seconds } = encoding.origin;
    this.text = new TimeText(pool, seconds, true, (whole, fraction) => `"time":"${whole}${fraction}",`);
    this.earliest = options.timeSince
      ? Number.POSITIVE_INFINITY
      : Math.max((1 - seconds) * SECOND, Number.MIN_SAFE_INTEGER);
  }

  textOf(time: number): string | undefined {
    if (time === NO_TIME) return undefined;
    const { options, encoding } = this;
    return String(options.timeSince ? encoding.earlierLines.elapsed(time, options) : encoding.origin.absolute(time));
  }

  write(time: number, out: ChunkWriter): void {
    if (time >= this.earliest && time <= Number.MAX_SAFE_INTEGER) this.pool.write(this.text.of(time), out);
    else if (time !== NO_TIME) writeAscii(`"time":"${this.textOf(time)}",`, out);
  }
}
