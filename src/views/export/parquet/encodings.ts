// Parquet's encodings of values, from typed arrays and without an object for any value.

import type { PbfWriter } from "pbf";
import { append, signedVarintOf } from "../varint.js";

/** Differences come in blocks that share their least value, and in parts of a block that share their width. */
const BLOCK = 128;
const PART = 32;
/** Bits are packed in groups of this many values. */
const GROUP = 8;
/** With the 7 bits that may be waiting, this fills 31. */
const MAX_QUICK_WIDTH = 24;
/** A shorter run is not worth interrupting the packed values for. */
const LEAST_RUN = 4 * GROUP;

const differences = new Float64Array(BLOCK);
const narrow = new Int32Array(PART);

/** DELTA_BINARY_PACKED, for one or more values that are each `base` more than they say. */
export function writeDeltas(writer: PbfWriter, values: Float64Array, base: bigint): void {
  for (const number of [BLOCK, BLOCK / PART, values.length]) writer.writeVarint(number);
  append(writer, signedVarintOf(base + BigInt(values[0])));
  for (let first = 1; first < values.length; first += BLOCK) {
    const count = Math.min(BLOCK, values.length - first);
    let least = Number.POSITIVE_INFINITY;
    for (let at = 0; at < count; at++) {
      const difference = values[first + at] - values[first + at - 1];
      differences[at] = difference;
      if (difference < least) least = difference;
    }
    if (count < BLOCK) differences.fill(least, count);
    writeBlock(writer, least);
  }
}

function writeBlock(writer: PbfWriter, least: number): void {
  writer.writeSVarint(least);
  writer.realloc(BLOCK / PART + 8 * BLOCK);
  let widthAt = writer.pos;
  writer.pos += BLOCK / PART;
  for (let first = 0; first < BLOCK; first += PART) {
    let most = 0;
    for (let at = 0; at < PART; at++) {
      const value = differences[first + at] - least;
      narrow[at] = value;
      if (value > most) most = value;
    }
    const width = widthOf(most);
    writer.buf[widthAt++] = width;
    if (width > MAX_QUICK_WIDTH) packWide(writer, first, least, width);
    else if (width > 0) pack(writer, narrow, 0, PART, width);
  }
}

/** The bits that a number needs. */
export function widthOf(value: number): number {
  return value < 2 ** 32 ? 32 - Math.clz32(value) : 64 - Math.clz32(value / 2 ** 32);
}

/** The RLE encoding, which mixes runs of one value with packed values. `width` is at most 24. */
export function writeRuns(writer: PbfWriter, values: Int32Array, width: number): void {
  let packedFrom = 0;
  for (let at = 0; at < values.length; ) {
    let end = at + 1;
    while (end < values.length && values[end] === values[at]) end++;
    if (end - at < LEAST_RUN) {
      at += GROUP;
      continue;
    }
    writePacked(writer, values, packedFrom, at, width);
    writer.writeVarint(2 * (end - at));
    writer.realloc(4);
    for (let bit = 0; bit < width; bit += 8) writer.buf[writer.pos++] = values[at] >> bit;
    at = packedFrom = end;
  }
  writePacked(writer, values, packedFrom, values.length, width);
}

function writePacked(writer: PbfWriter, values: Int32Array, from: number, to: number, width: number): void {
  if (from === to) return;
  const groups = Math.ceil((to - from) / GROUP);
  writer.writeVarint(2 * groups + 1);
  writer.realloc(groups * width);
  const end = writer.pos + groups * width;
  pack(writer, values, from, to, width);
  while (writer.pos < end) writer.buf[writer.pos++] = 0;
}

/** PLAIN, for booleans. */
export function writeBits(writer: PbfWriter, values: Int32Array): void {
  writer.realloc(Math.ceil(values.length / 8));
  pack(writer, values, 0, values.length, 1);
}

/** Low bits first, into room that is reserved. */
function pack(writer: PbfWriter, values: Int32Array, from: number, to: number, width: number): void {
  const { buf } = writer;
  let { pos } = writer;
  let bits = 0;
  let count = 0;
  for (let at = from; at < to; at++) {
    bits |= values[at] << count;
    for (count += width; count >= 8; count -= 8) {
      buf[pos++] = bits;
      bits >>= 8;
    }
  }
  if (count > 0) buf[pos++] = bits;
  writer.pos = pos;
}

function packWide(writer: PbfWriter, first: number, least: number, width: number): void {
  let bits = 0n;
  let count = 0;
  for (let at = first; at < first + PART; at++) {
    bits |= BigInt(differences[at] - least) << BigInt(count);
    for (count += width; count >= 8; count -= 8) {
      writer.buf[writer.pos++] = Number(bits & 0xffn);
      bits >>= 8n;
    }
  }
}
