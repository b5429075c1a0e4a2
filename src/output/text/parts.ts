import type { Site } from "../../../decoder/code/sites.js";
import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import { type Fragment, type FragmentPool, SiteFragments } from "./fragments.js";

/** Writes one part of a sample's line. */
export type Part = (batch: SampleBatch, sample: number, out: ChunkWriter) => void;

const SPACE = 0x20;

/** A part that depends on one of the sample's addresses alone. */
export function sitePart(pool: FragmentPool, column: "ip" | "addr", textOf: (site: Site) => string): Part {
  const fragments = new SiteFragments(pool, textOf);
  return (batch, sample, out) => pool.write(fragments.of((column === "ip" ? batch.ip : batch.addr)[sample]), out);
}

/** Makes the text for each value only once. */
export function remembering(pool: FragmentPool, textOf: (value: number) => string): (value: number) => Fragment {
  const fragments = new Map<number, Fragment>();
  return (value) => {
    let fragment = fragments.get(value);
    if (fragment === undefined) {
      fragment = pool.add(textOf(value));
      fragments.set(value, fragment);
    }
    return fragment;
  };
}

/** For short ASCII text, which is not worth a call of the encoder. */
export function writeAscii(text: string, out: ChunkWriter): void {
  out.reserve(text.length + 1);
  for (let at = 0; at < text.length; at++) out.bytes[out.at++] = text.charCodeAt(at);
}

export function writeSpaces(count: number, out: ChunkWriter): void {
  out.reserve(count + 1);
  out.bytes.fill(SPACE, out.at, out.at + count);
  out.at += count;
}
