import { ItraceError } from "../base/errors.js";
import { type EventDefinition, fieldLines, formatText } from "./event-definition.js";
import { EventEncoder } from "./event-encoder.js";
import type { TracingData } from "./tracing-data.js";
import { type TracingSections, writeTracingSections } from "./tracing-sections.js";

/** A payload names its event in 16 bits. */
const MAX_ID = 0xffff;
const PAGE_SIZE = 4096;
const NOTHING = Buffer.alloc(0);

/** perf.data holds no ring-buffer pages, but perf takes the size of a long from their description. */
const PAGE_FIELDS = [
  { declaration: "u64 timestamp", offset: 0, size: 8, signed: false },
  { declaration: "local_t commit", offset: 8, size: 8, signed: true },
  { declaration: "int overwrite", offset: 8, size: 1, signed: true },
  { declaration: "char data", offset: 16, size: PAGE_SIZE - 16, signed: false },
];

const NO_EVENTS: TracingSections = {
  littleEndian: true,
  longSize: 8,
  pageSize: PAGE_SIZE,
  headerPage: Buffer.from(fieldLines(PAGE_FIELDS)),
  headerEvent: NOTHING,
  formats: [],
  kallsyms: NOTHING,
  printkFormats: NOTHING,
  savedCommands: NOTHING,
};

/**
 * Gives each definition an unused id and an encoder, and builds tracing data that holds them beside all that is in
 * `existing`. A definition that is listed twice gets the same encoder twice, as two perf events share one tracepoint.
 */
export function registerEvents(
  definitions: readonly EventDefinition[],
  existing?: TracingData,
): { tracingData: Uint8Array; encoders: EventEncoder[] } {
  const base = existing?.sections ?? NO_EVENTS;
  if (!base.littleEndian) throw new ItraceError("UNSUPPORTED", "cannot add events to big-endian tracing data");
  const ids = unusedIds(new Set(existing?.ids));
  const known = new Map<EventDefinition, EventEncoder>();
  const encoders = definitions.map((definition) => {
    const encoder = known.get(definition) ?? new EventEncoder(definition, ids.next().value);
    known.set(definition, encoder);
    return encoder;
  });
  const added = Array.from(known.values(), ({ definition, id }) => ({
    system: definition.system,
    bytes: Buffer.from(formatText(definition, id)),
  }));
  return {
    tracingData: writeTracingSections({ ...base, longSize: 8, formats: [...base.formats, ...added] }),
    encoders,
  };
}

/** The kernel counts up, so counting down stays clear even of recorded events whose formats are missing. */
function* unusedIds(used: ReadonlySet<number>): Generator<number, never> {
  for (let id = MAX_ID; id > 0; id--) if (!used.has(id)) yield id;
  throw new ItraceError("LIMIT", `the tracing data would have more than ${MAX_ID} events`);
}
