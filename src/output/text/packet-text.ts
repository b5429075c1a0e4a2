import type { PacketPayload } from "../../../synth/samples/packet-payloads.js";
import { hexText } from "../../base/escape.js";

const WIDTH = 34;
// biome-ignore format: a table
const EVENT_TYPES = [
  undefined, "INTR", "IRET", "SMI", "RSM", "SIPI", "INIT", "VMENTRY", "VMEXIT", "VMEXIT_INTR", "SHUTDOWN", undefined,
  "UINTR", "UIRET",
];
const DATA_TYPES = ["PFA", "VMXQ", "VMXR"];

/** The `synth` field. Programs parse it by its spacing. */
export function packetText(payload: PacketPayload): string {
  return ` ${textOf(payload)}`.padEnd(WIDTH);
}

/** As C's `%#x`, which gives zero no prefix. */
export function prefixedHex(value: number | bigint): string {
  return value > 0 ? hexText(value) : "0";
}

function textOf(payload: PacketPayload): string {
  switch (payload.kind) {
    case "ptwrite":
      return `IP: ${Number(payload.hasIp)} payload: ${prefixedHex(payload.value)} ${asciiOf(payload.value)} `;
    case "mwait":
      return `hints: ${prefixedHex(payload.hints)} extensions: ${prefixedHex(payload.extensions)} `;
    case "pwre":
      return `hw: ${Number(payload.byHardware)} cstate: ${payload.cState} sub-cstate: ${payload.subCState} `;
    case "exstop":
      return `IP: ${Number(payload.hasIp)} `;
    case "pwrx": {
      const { deepestCState, lastCState, wakeReason } = payload;
      return `deepest cstate: ${deepestCState} last cstate: ${lastCState} wake reason: ${prefixedHex(wakeReason)} `;
    }
    case "cbr": {
      const { ratio, nominalRatio, kilohertz } = payload;
      const share = nominalRatio > 0 ? `(${rounded((100 * ratio) / nominalRatio, 3)}%) ` : "";
      return `cbr: ${rounded(ratio, 2)} freq: ${rounded(kilohertz / 1000, 4)} MHz ${share}`;
    }
    case "psb":
      return `psb offs: ${prefixedHex(payload.offset)}`;
    case "evt": {
      const { type, hasIp, vector } = payload;
      const data = payload.data.map(
        (item) => ` ${DATA_TYPES[item.type] ?? `EVD_${item.type}`}: ${prefixedHex(item.value)}`,
      );
      return `cfe: ${EVENT_TYPES[type] ?? type} IP: ${Number(hasIp)} vector: ${vector}${data.join("")}`;
    }
    case "iflag":
      return `IFLAG: ${payload.interruptsEnabled ? "0->1" : "1->0"} ${payload.target === undefined ? "non" : "via"} branch`;
  }
}

function rounded(value: number, width: number): string {
  return String(Math.round(value)).padStart(width);
}

/** Programs often write up to eight characters as one word. */
function asciiOf(value: bigint): string {
  const text = String.fromCharCode(...new Uint8Array(BigUint64Array.of(value).buffer));
  return /^([ -~]*)\0*$/.exec(text)?.[1] ?? "";
}
