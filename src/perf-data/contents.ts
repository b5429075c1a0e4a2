import type { EventAttr } from "./attr.js";
import type { Damage } from "./record.js";

export const MAGIC = "PERFILE2";
export const PIPE_HEADER_SIZE = 16;
export const FILE_HEADER_SIZE = 104;
/** An offset and a size. */
export const SECTION_SIZE = 16;

export const MAX_EVENTS = 16_384;
export const MAX_EVENT_IDS = 1 << 22;

/** What a header says, whether it is a file's or is made of a pipe's records. */
export interface Contents {
  attrs: EventAttr[];
  /** The bytes of each feature by its bit, so that unknown ones can be passed on. See features.ts for parsers. */
  features: Map<number, Uint8Array>;
  dataStart: number;
  dataEnd: number;
  /** What was found on opening. A `RecordCursor` lists the damage that it meets among the records. */
  damage: Damage[];
}

/** Turns the parts of a header into little-endian. */
export interface ByteOrder {
  readonly littleEndian: boolean;
  /** Converts 64-bit words, in place. */
  words(bytes: Buffer): Buffer;
  /** Converts an attr, in place. */
  attr(bytes: Buffer): Buffer;
  /** Converts a feature in place, or gives undefined if its layout is not known well enough. */
  feature(bit: number, bytes: Buffer): Buffer | undefined;
}

export const LITTLE_ENDIAN: ByteOrder = {
  littleEndian: true,
  words: (bytes) => bytes,
  attr: (bytes) => bytes,
  feature: (_, bytes) => bytes,
};
