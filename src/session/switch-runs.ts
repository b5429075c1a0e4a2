import type { SidebandCollector } from "../machine/sideband.js";
import type { EventTable } from "../perf-data/event-table.js";
import { Misc, RecordType } from "../perf-data/record.js";
import type { RecordCursor } from "../perf-data/record-cursor.js";
import { AuxFlag } from "../perf-data/sideband.js";
import type { TimeOrigin } from "../perf-data/time-origin.js";
import { type ExtentBuilder, RecordClass } from "./extents.js";
import type { Moments } from "./moments.js";

/** In words of four bytes, from the start of a record. */
const enum At {
  MiscAndSize = 1,
  Body,
  OtherTid,
  AfterOther,
  AuxFlags = 6,
  AfterAux = 8,
}

const UNKNOWN_TIME = 0xffffffff;

export function isOfSwitch(type: number): boolean {
  return type === RecordType.SwitchCpuWide || type === RecordType.Switch || type === RecordType.Aux;
}

/**
 * Surveys the records that come with each context switch, which are nearly all that a recording has. A survey is over
 * before its code is optimized, so this does in one loop what otherwise takes fifteen calls for each record. It stops at
 * anything unusual.
 */
export class SwitchRuns {
  private readonly words: Int32Array;
  private readonly unsigned: Uint32Array;

  constructor(
    private readonly cursor: RecordCursor,
    private readonly events: EventTable,
    private readonly origin: TimeOrigin,
    private readonly moments: Moments,
    private readonly extents: ExtentBuilder,
    private readonly sideband: SidebandCollector,
  ) {
    const { buffer, byteOffset, length } = cursor.bytes;
    this.words = new Int32Array(buffer, byteOffset, length / 4);
    this.unsigned = new Uint32Array(buffer, byteOffset, length / 4);
  }

  /** With the cursor at such a record, takes and counts those after it, as far as its buffer and the extent go. */
  read(): number {
    const { cursor, events, words, unsigned, sideband } = this;
    const trailer = events.commonTrailer;
    const { low: originLow, high: originHigh } = this.origin;
    if (!trailer || (cursor.at + cursor.size) % 4 !== 0) return 0;
    const idAt = trailer.id >> 2;
    const tidAt = trailer.tid >> 2;
    const timeAt = trailer.time >> 2;
    const cpuAt = trailer.cpu >> 2;
    const span = trailer.span >> 2;
    const start = (cursor.at + cursor.size) >> 2;
    const end = cursor.loadedEnd >> 2;
    const stop = Math.min(start + Math.ceil(this.extents.room / 4), end - 1);
    let at = start;
    let count = 0;
    let classes = 0;
    let knownId = 0;
    let moment = 0;
    let first = Number.POSITIVE_INFINITY;
    let last = Number.NEGATIVE_INFINITY;
    for (; at < stop; count++) {
      const type = words[at];
      const miscAndSize = words[at + At.MiscAndSize];
      const next = at + (miscAndSize >>> 18);
      const base = next - span;
      if (next > end || (miscAndSize & (3 << 16)) !== 0) break;
      if (type === RecordType.Aux) {
        if (base < at + At.AfterAux || words[at + At.AuxFlags] & AuxFlag.Truncated) break;
      } else if (type === RecordType.SwitchCpuWide ? base < at + At.AfterOther : type !== RecordType.Switch) break;
      if (base < at + At.Body || words[base + idAt + 1] !== 0) break;
      if (words[base + idAt] !== knownId && events.indexOfId(unsigned[base + idAt]) < 0) break;
      knownId = words[base + idAt];
      const low = unsigned[base + timeAt];
      const high = unsigned[base + timeAt + 1];
      if (high === UNKNOWN_TIME || (high === 0 && low === 0)) break;
      moment = (high - originHigh) * 2 ** 32 + (low - originLow);
      if (moment < first) first = moment;
      if (moment > last) last = moment;
      if (type !== RecordType.Aux) {
        classes = RecordClass.Other;
        const cpu = words[base + cpuAt];
        const pid = words[base + tidAt];
        const tid = words[base + tidAt + 1];
        if ((miscAndSize & Misc.SwitchOut) === 0) sideband.arrive(cpu, moment, pid, tid);
        else if (type === RecordType.SwitchCpuWide)
          sideband.leave(cpu, moment, pid, tid, words[at + At.Body], words[at + At.OtherTid]);
      }
      at = next;
    }
    if (count === 0) return 0;
    cursor.skip(4 * (at - start));
    this.moments.previous = moment;
    this.extents.extend(4 * (at - start), classes, first, last, moment);
    return count;
  }
}
