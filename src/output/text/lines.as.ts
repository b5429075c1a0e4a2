// AssemblyScript. Puts lines together from pieces of text, with the vector moves that JavaScript lacks.

import { Column } from "../column-addresses";
import { Real, Style, Word } from "./line-registers";

const SECOND: f64 = 1e9;
/** From the end of the stamp: it ends in a colon and a space. */
const LAST_DIGIT = 3;

function word(block: usize, index: i32): i32 {
  return load<i32>(block + 8 * Real.Count + 4 * index);
}

function setWord(block: usize, index: i32, value: i32): void {
  store<i32>(block + 8 * Real.Count + 4 * index, value);
}

/** Returns the address after the copy, and may read and scribble up to 64 bytes beyond the piece. */
export function copy(piece: i32, to: i32): i32 {
  const length = load<i32>(piece - 4);
  let done = 0;
  do {
    v128.store(to + done, v128.load(piece + done));
    v128.store(to + done, v128.load(piece + done, 16), 16);
    v128.store(to + done, v128.load(piece + done, 32), 32);
    v128.store(to + done, v128.load(piece + done, 48), 48);
    done += 64;
  } while (done < length);
  return to + length;
}

/** Rewrites the digits that differ. Returns false for a time in another second. */
function restamp(block: usize, time: f64): bool {
  const intoSecond = time - load<f64>(block, 8 * Real.SecondStart);
  if (!(intoSecond >= 0 && intoSecond < SECOND)) return false;
  const stamp = word(block, Word.Stamp);
  let fraction = <u32>(intoSecond / load<f64>(block, 8 * Real.Unit));
  let shown = <u32>word(block, Word.Fraction);
  store<f64>(block, time, 8 * Real.Time);
  setWord(block, Word.Fraction, fraction);
  for (let at = stamp + load<i32>(stamp - 4) - LAST_DIGIT; fraction !== shown; at--) {
    store<u8>(at, 0x30 + (fraction % 10));
    fraction /= 10;
    shown /= 10;
  }
  return true;
}

/** Writes lines until one is not plain, lacks a piece, or has no room. Returns the index of that one. */
export function writeLines(block: usize, first: i32, end: i32): i32 {
  const pool = word(block, Word.Pool);
  let to = word(block, Word.To);
  let sample = first;
  for (; sample < end && to <= word(block, Word.Limit); sample++) {
    const event = load<i32>(word(block, Column.Event) + 4 * sample);
    if (event < 0 || load<f64>(word(block, Column.Period) + 8 * sample) !== 1) break;
    const style = load<i32>(word(block, Word.Styles) + 4 * event);
    const head = word(block, Word.Heads) + 8 * load<i32>(word(block, Column.Context) + 4 * sample);
    const opening = word(block, Word.Openings) + 8 * load<i32>(word(block, Column.Source) + 4 * sample);
    const closing = word(block, Word.Closings) + 8 * load<i32>(word(block, Column.Target) + 4 * sample);
    const key = ((event + 1) << Style.EventShift) | load<i32>(word(block, Column.Flags) + 4 * sample);
    if ((load<i32>(head) ^ style) | (load<i32>(closing) ^ style) | (load<i32>(opening) ^ key)) break;
    const time = load<f64>(word(block, Column.Time) + 8 * sample);
    if (style & Style.Timed && time !== load<f64>(block, 8 * Real.Time) && !restamp(block, time)) break;
    to = inline.always(copy(pool + load<i32>(head, 4), to));
    if (style & Style.Timed) {
      const stamp = word(block, Word.Stamp);
      v128.store(to, v128.load(stamp));
      v128.store(to, v128.load(stamp, 16), 16);
      to += load<i32>(stamp - 4);
    }
    to = inline.always(copy(pool + load<i32>(opening, 4), to));
    to = inline.always(copy(pool + load<i32>(closing, 4), to));
  }
  setWord(block, Word.To, to);
  return sample;
}
