import { readSize64 } from "./layout.js";
import { Misc, RecordType, type RecordView } from "./record.js";
import { AuxFlag, parseAux } from "./sideband.js";

/** What the kernel says that it could not record. */
export interface LossCounts {
  /** Records that did not fit in their buffer. */
  records: number;
  samples: number;
  /** AUX records whose trace has holes inside it. */
  partialTraces: number;
  /** AUX records that end where their buffer ran full. */
  truncatedTraces: number;
}

export function noLosses(): LossCounts {
  return { records: 0, samples: 0, partialTraces: 0, truncatedTraces: 0 };
}

/** Adds what a record says was lost, if anything. */
export function countLosses(counts: LossCounts, record: RecordView): void {
  const { type, misc, size, view, at } = record;
  if (type === RecordType.Aux) {
    const flags = parseAux(record)?.flags ?? 0;
    if (flags & AuxFlag.Partial) counts.partialTraces++;
    if (flags & AuxFlag.Truncated) counts.truncatedTraces++;
  } else if (type === RecordType.Lost && size >= 24) {
    counts.records += readSize64(view, at + 16);
  } else if (type === RecordType.LostSamples && size >= 16 && !(misc & Misc.LostToFilter)) {
    counts.samples += readSize64(view, at + 8);
  }
}
