// Tells from an attr what kind of event it is.

import { PACKET_KINDS, type PacketKind } from "../../synth/samples/packet-payloads.js";
import { type AttrFields, type EventAttr, EventType, SampleType } from "./attr.js";

/**
 * The bytes "itrace", in the `config2` of each synthesized event. The two bytes above them hold the format's version.
 */
export const MARK = 0x6563_6172_7469n;
export const MARK_BITS = 48;

/** perf's type of event for samples that are made from packets. */
export const PACKET_EVENT_TYPE = 2 ** 31;

const DUMMY_EVENT = 9n;

export const enum HardwareEvent {
  Cycles = 0,
  Instructions = 1,
  Branches = 4,
}

export function isSynthesized(attr: AttrFields): boolean {
  return BigInt.asUintN(MARK_BITS, attr.config2) === MARK;
}

/** Whether perf prints the event's samples as `source => target`. */
export function isBranchEvent(attr: AttrFields): boolean {
  return (
    attr.type === EventType.Hardware &&
    attr.config === BigInt(HardwareEvent.Branches) &&
    attr.samplePeriod === 1n &&
    !attr.freq
  );
}

/** Whether the event is only there to bring sideband records. */
export function isDummy(attr: AttrFields): boolean {
  return attr.type === EventType.Software && attr.config === DUMMY_EVENT;
}

/** Whether the event's raw payloads are for `readIpc`. */
export function carriesIpc(attr: AttrFields): boolean {
  return isSynthesized(attr) && attr.type === EventType.Hardware && (attr.sampleType & SampleType.Raw) !== 0;
}

export function packetKindOf(attr: AttrFields): PacketKind | undefined {
  return attr.type === PACKET_EVENT_TYPE ? PACKET_KINDS[Number(attr.config)] : undefined;
}

/** A synthesized event's name without the trace's modifiers, so that programs can compare it. */
export function plainNameOf(attr: EventAttr): string {
  return isSynthesized(attr) ? attr.name.replace(/:.*/, "") : attr.name;
}
