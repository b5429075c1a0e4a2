// The events that can be made from calls: their formats, what their filters see, and their payloads.

import { highHalf, lowHalf } from "../../../decoder/code/address-space.js";
import type { Site } from "../../../decoder/code/sites.js";
import type { FilterField } from "../../../synth/filter/compile.js";
import { ItraceError } from "../../base/errors.js";
import {
  type DefinedField,
  defineSyntheticEvent,
  type EventDefinition,
  FUNCTION_EVENT,
} from "../../ftrace/event-definition.js";
import type { EventEncoder } from "../../ftrace/event-encoder.js";
import { Payload } from "../../ftrace/payload.js";
import type { CurrentCall } from "./current-call.js";
import { functionTest } from "./function-test.js";
import type { EventRequest, SyntheticEvent } from "./requests.js";

type Field = FilterField<CurrentCall>;

/** One event, however many ask for it. For each call `fires` comes first, then the filters, and then `encode`. */
export interface EventKind {
  readonly definition: EventDefinition;
  readonly firesAt: "entry" | "end";
  readonly fields: readonly Field[];
  fires(call: CurrentCall, encoder: EventEncoder): boolean;
  /** Leaves the payload in the encoder. */
  encode(call: CurrentCall, encoder: EventEncoder): void;
}

/** What the kernel lets the filter of any event see. */
export const COMMON_FIELDS: readonly Field[] = [
  int("common_pid", ({ thread }) => thread.tid),
  ...["cpu", "CPU", "common_cpu"].map((name) => int(name, ({ thread }) => thread.cpu)),
  ...["comm", "COMM"].map((name): Field => ({ kind: "string", name, read: ({ thread }) => thread.comm })),
];

const FUNCTION: EventKind = {
  definition: FUNCTION_EVENT,
  firesAt: "entry",
  fields: [address("ip", (call) => call.entry), address("parent_ip", (call) => call.returnSite)],
  fires: () => true,
  encode({ thread, sites, entry, returnLow, returnHigh }, encoder) {
    encoder.start(thread.tid);
    encoder.addAddress(sites.low[entry], sites.high[entry]);
    encoder.addAddress(returnLow, returnHigh);
  },
};

const CALL_LATENCY: EventKind = {
  definition: defineSyntheticEvent("call_latency", "u64 lat; u64 self; char name[]; unsigned long stack[]"),
  firesAt: "end",
  fields: [
    u64("lat", ({ openCall }) => openCall.total),
    u64("self", ({ openCall }) => openCall.self),
    { kind: "string", name: "name", read: (call) => call.name },
    { kind: "stack", name: "stack" },
  ],
  fires: () => true,
  encode(call, encoder) {
    encoder.start(call.thread.tid);
    encoder.add(call.openCall.total);
    encoder.add(call.openCall.self);
    encoder.add(call.name);
    encoder.addStack(call.stackHalves());
  },
};

const BUILT_IN = [FUNCTION, CALL_LATENCY];

export function nameOf({ definition }: EventKind): string {
  return `${definition.system}:${definition.name}`;
}

export function kindOf(event: EventRequest["event"]): EventKind {
  if (typeof event === "object") return definedKind(event);
  const kind = BUILT_IN.find((known) => nameOf(known) === event);
  if (kind) return kind;
  throw new ItraceError("USAGE", `cannot make the event '${event}': choose ${BUILT_IN.map(nameOf).join(" or ")}`);
}

/** Its filters read the payload, so that they see each value as it is written: cut to the size of its field. */
function definedKind(event: SyntheticEvent): EventKind {
  if (typeof event?.name !== "string" || typeof event.fields !== "string" || typeof event.values !== "function") {
    throw new ItraceError("USAGE", "bad synthetic event: it needs a name, fields as a string, and a function values");
  }
  const definition = defineSyntheticEvent(event.name, event.fields);
  let latest = new Payload(new Uint8Array(0), true);
  return {
    definition,
    firesAt: "end",
    fields: definition.fields.map((field) => payloadField(field, () => latest)),
    fires: (call, encoder) => {
      const values = event.values(call.toCall());
      if (!values) return false;
      const ordered = definition.fields.map(({ name }) => values[name]);
      latest = new Payload(encoder.encode(call.thread.tid, ordered), true);
      return true;
    },
    encode() {},
  };
}

function payloadField(field: DefinedField, payload: () => Payload): Field {
  const { kind, name, size, signed, declaration } = field;
  if (kind === "string") return { kind, name, read: () => String(payload().decode(field)) };
  if (kind !== "integer") return { kind, name };
  const bits = (): bigint => payload().unsigned(field.offset, size) ?? 0n;
  const integer = { kind, name, size, signed, read: signed ? () => BigInt.asIntN(8 * size, bits()) : bits };
  if (declaration !== `unsigned long ${name}`) return integer;
  const siteOf = (call: CurrentCall): Site => call.siteAt(lowHalf(bits()), highHalf(bits()));
  return { ...integer, inFunction: (...wanted) => functionTest(siteOf, ...wanted) };
}

function int(name: string, read: (call: CurrentCall) => number): Field {
  return { kind: "integer", name, size: 4, signed: true, read };
}

function u64(name: string, read: (call: CurrentCall) => number): Field {
  return { kind: "integer", name, size: 8, signed: false, read };
}

function address(name: string, siteOf: (call: CurrentCall) => Site): Field {
  const read = (call: CurrentCall): bigint => call.sites.address(siteOf(call));
  return {
    kind: "integer",
    name,
    size: 8,
    signed: false,
    read,
    inFunction: (...wanted) => functionTest(siteOf, ...wanted),
  };
}
