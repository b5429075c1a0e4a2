import type { PacketEvent } from "../../decoder/flow/rows.js";
import { PacketType } from "../../decoder/packets/packet-type.js";
import { type Changes, StateSlot, type WindowState } from "../window-state.js";
import { encodePayload, type PacketKind } from "./packet-payloads.js";

export interface PacketSample {
  readonly kind: PacketKind;
  readonly raw: Uint8Array;
}

/** What a core-to-bus ratio means on the recorded processor. Both are 0 if they are not known. */
export interface BusClock {
  readonly nominalRatio: number;
  readonly kilohertz: number;
}

/** Turns the events that packets report into samples with perf's payloads. */
export class PacketSamples {
  /** For each queue. Every PSB restates the ratio, but only a change is a sample. */
  private readonly ratios: StateSlot<number, number>;

  constructor(
    private readonly bus: BusClock,
    windowState: WindowState,
  ) {
    this.ratios = new StateSlot(windowState, "ratio", { restore: (saved) => saved ?? 0, save: (ratio) => ratio });
  }

  of(event: PacketEvent, queue: number): PacketSample | undefined {
    const { payload } = event;
    const hasIp = Number(event.isExact);
    switch (event.type) {
      case PacketType.Ptwrite:
        return { kind: "ptwrite", raw: encodePayload(hasIp, payload) };
      case PacketType.Mwait:
        return { kind: "mwait", raw: encodePayload(0, payload) };
      case PacketType.PowerEntry:
        return { kind: "pwre", raw: encodePayload(0, payload) };
      case PacketType.ExecutionStop:
        return { kind: "exstop", raw: encodePayload(hasIp) };
      case PacketType.PowerExit:
        return { kind: "pwrx", raw: encodePayload(0, payload) };
      case PacketType.Cbr:
        return this.ofRatio(Number(payload & 0xffffn), queue);
      case PacketType.Psb:
        return { kind: "psb", raw: encodePayload(0, payload) };
      case PacketType.ControlFlowEvent:
        return { kind: "evt", raw: controlFlowPayload(event) };
      case PacketType.ModeExec:
        return { kind: "iflag", raw: interruptFlagPayload(event) };
      default:
        return undefined;
    }
  }

  saveTo(changes: Changes): void {
    this.ratios.saveTo(changes);
  }

  private ofRatio(payload: number, queue: number): PacketSample | undefined {
    const { nominalRatio, kilohertz } = this.bus;
    const ratio = payload & 0xff;
    if (ratio === this.ratios.get(queue)) return undefined;
    this.ratios.set(queue, ratio);
    const frequency = BigInt((ratio * kilohertz) >>> 0);
    return { kind: "cbr", raw: encodePayload(payload | (nominalRatio << 16), frequency) };
  }
}

function controlFlowPayload({ payload, isExact, data = [] }: PacketEvent): Uint8Array {
  const head = Number(payload & 0xff1fn) | (Number(isExact) << 7) | (data.length << 16);
  return encodePayload(head, ...data.flatMap((item) => [BigInt(item.type), item.payload]));
}

function interruptFlagPayload({ payload, target }: PacketEvent): Uint8Array {
  return encodePayload(Number((payload >> 2n) & 1n) | (target === undefined ? 0 : 2), target ?? 0n);
}
