// Questions about the packets to come. None moves the buffer.

import { Packet } from "./packet.js";
import { PacketType } from "./packet-type.js";
import { LOOKAHEAD, type TraceBuffer } from "./trace-buffer.js";

const PAYLOAD_BITS = 64;
const FLOW = [
  PacketType.Tnt,
  PacketType.Tip,
  PacketType.TipEnable,
  PacketType.TipDisable,
  PacketType.Fup,
  PacketType.Overflow,
];

function* packetsAhead(trace: TraceBuffer): Generator<Packet> {
  const packet = new Packet();
  const end = Math.min(trace.end, trace.at + LOOKAHEAD / 2);
  for (let at = trace.at; at < end && packet.parse(trace.bytes, at, end) > PacketType.Incomplete; at += packet.size)
    yield packet;
}

/** The type of the next packet that bears on the flow. */
export function nextFlowPacket(trace: TraceBuffer): PacketType | undefined {
  for (const { type } of packetsAhead(trace)) if (FLOW.includes(type)) return type;
  return undefined;
}

/** The 64 TNT bits that start with the lowest `count` of `bits`, or undefined if other branches come among them. */
export function tntPayload(trace: TraceBuffer, bits: number, count: number): bigint | undefined {
  let value = BigInt.asUintN(count, BigInt(bits));
  let total = count;
  for (const packet of packetsAhead(trace)) {
    if (total >= PAYLOAD_BITS || packet.type === PacketType.Tip || packet.type === PacketType.Overflow) break;
    if (packet.type !== PacketType.Tnt) continue;
    value = (value << BigInt(packet.variant)) | packet.payload;
    total += packet.variant;
  }
  return total >= PAYLOAD_BITS ? value >> BigInt(total - PAYLOAD_BITS) : undefined;
}
