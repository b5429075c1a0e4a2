import type { PacketEvent } from "../decoder/flow.js";
import type { SynthesizedKind } from "./events.js";

export interface PacketSample {
  readonly kind: SynthesizedKind;
  readonly raw: Uint8Array;
}

/** Turns the events that packets report into samples with perf's payloads. */
export class PacketSamples {
  of(_event: PacketEvent, _queue: number): PacketSample | undefined {
    return undefined;
  }
}
