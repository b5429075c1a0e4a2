// The PERF_SAMPLE_RAW payload of a packet's sample is a 32-bit word, and then any number of 64-bit words.

/** In the order of their attrs' `config`. */
export const PACKET_KINDS = ["ptwrite", "mwait", "pwre", "exstop", "pwrx", "cbr", "psb", "evt", "iflag"] as const;
export type PacketKind = (typeof PACKET_KINDS)[number];

/** What a packet reported. `hasIp` says that the sample's `ip` is exact, and not just the last address known. */
export type PacketPayload =
  | { readonly kind: "ptwrite"; readonly hasIp: boolean; readonly value: bigint }
  | { readonly kind: "mwait"; readonly hints: number; readonly extensions: number }
  | { readonly kind: "pwre"; readonly byHardware: boolean; readonly cState: number; readonly subCState: number }
  | { readonly kind: "exstop"; readonly hasIp: boolean }
  | { readonly kind: "pwrx"; readonly deepestCState: number; readonly lastCState: number; readonly wakeReason: number }
  | { readonly kind: "cbr"; readonly ratio: number; readonly nominalRatio: number; readonly kilohertz: number }
  | { readonly kind: "psb"; readonly offset: bigint }
  | {
      readonly kind: "evt";
      readonly hasIp: boolean;
      /** The CFE packet's type and vector, and the EVD packets that came with it. */
      readonly type: number;
      readonly vector: number;
      readonly data: readonly { readonly type: number; readonly value: bigint }[];
    }
  | {
      readonly kind: "iflag";
      readonly interruptsEnabled: boolean;
      /** Of the branch that changed the flag, if one did. */
      readonly target: bigint | undefined;
    };

export function encodePayload(head: number, ...words: bigint[]): Uint8Array {
  const view = new DataView(new ArrayBuffer(4 + 8 * words.length));
  view.setUint32(0, head, true);
  for (const [index, word] of words.entries()) view.setBigUint64(4 + 8 * index, word, true);
  return new Uint8Array(view.buffer);
}

/** Undefined if the payload is too short for its kind. */
export function readPayload(kind: PacketKind, raw: Uint8Array): PacketPayload | undefined {
  if (raw.length < (kind === "exstop" || kind === "evt" ? 4 : 12)) return undefined;
  const view = new DataView(raw.buffer, raw.byteOffset, raw.length);
  const word = (index: number): bigint => view.getBigUint64(4 + 8 * index, true);
  switch (kind) {
    case "ptwrite":
      return { kind, hasIp: (raw[0] & 1) !== 0, value: word(0) };
    case "mwait":
      return { kind, hints: raw[4], extensions: raw[8] & 3 };
    case "pwre":
      return { kind, byHardware: raw[4] >= 0x80, cState: raw[5] >> 4, subCState: raw[5] & 15 };
    case "exstop":
      return { kind, hasIp: (raw[0] & 1) !== 0 };
    case "pwrx":
      return { kind, deepestCState: raw[4] & 15, lastCState: raw[4] >> 4, wakeReason: raw[5] & 15 };
    case "cbr":
      return { kind, ratio: raw[0], nominalRatio: raw[2], kilohertz: view.getUint32(4, true) };
    case "psb":
      return { kind, offset: word(0) };
    case "evt": {
      const length = Math.min(view.getUint16(2, true), (raw.length - 4) >> 4);
      const data = Array.from({ length }, (_, at) => ({ type: raw[4 + 16 * at] & 63, value: word(2 * at + 1) }));
      return { kind, hasIp: raw[0] >= 0x80, type: raw[0] & 31, vector: raw[1], data };
    }
    case "iflag":
      return { kind, interruptsEnabled: (raw[0] & 1) !== 0, target: raw[0] & 2 ? word(0) : undefined };
  }
}
