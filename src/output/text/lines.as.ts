// AssemblyScript. Puts lines together from pieces of text.

import { Column } from "../../../synth/batch-layout";
import { Real, Style, Word } from "./line-registers";
import { copy, move64, setWord, word } from "./moves.as";
import { placePiece } from "./places.as";

export { copy };

const SECOND: f64 = 1e9;
/** From the end of the stamp: it ends in a colon and a space. */
const LAST_DIGIT = 3;

/** As `copy`, up to 128 bytes beyond. Moving that many at once costs less than a branch on the length. */
function copyPlace(piece: i32, to: i32): i32 {
  const length = load<i32>(piece - 4);
  inline.always(move64(to, piece));
  inline.always(move64(to + 64, piece + 64));
  for (let done = 128; done < length; done += 64) inline.always(move64(to + done, piece + done));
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

/**
 * Writes the lines that start as that of `first` does, whose first `startLength` bytes are in place. Returns the index
 * of the first that differs, lacks a piece, or has no room.
 */
function writeAlike(block: usize, first: i32, end: i32, startLength: i32, style: i32): i32 {
  let to = word(block, Word.To);
  const start0 = v128.load(to);
  const start1 = v128.load(to, 16);
  const start2 = v128.load(to, 32);
  const start3 = v128.load(to, 48);
  const columns = word(block, Word.Batch);
  let words = columns + 4 * first;
  let reals = columns + 8 * first;
  const context = load<i32>(words, Column.Context);
  const time = load<i64>(reals, Column.Time);
  for (; words < columns + 4 * end; words += 4, reals += 8) {
    if ((load<i64>(reals, Column.Time) ^ time) | (load<i64>(reals, Column.Period) ^ reinterpret<i64>(1.0))) break;
    const event = load<i32>(words, Column.Event);
    if ((event >> 31) | (load<i32>(words, Column.Context) ^ context)) break;
    if (load<i32>(word(block, Word.Styles) + 4 * event) !== style) break;
    const opening = word(block, Word.Openings) + 8 * load<i32>(words, Column.Source);
    if (load<i32>(opening) !== (((event + 1) << Style.EventShift) | load<i32>(words, Column.Flags))) break;
    const closing = word(block, Word.Closings) + 8 * load<i32>(words, Column.Target);
    if (load<i32>(closing) !== style) break;
    if (to > word(block, Word.Limit)) break;
    v128.store(to, start0);
    v128.store(to, start1, 16);
    v128.store(to, start2, 32);
    v128.store(to, start3, 48);
    to = inline.always(copyPlace(load<i32>(opening, 4), to + startLength));
    to = inline.always(copyPlace(load<i32>(closing, 4), to));
  }
  setWord(block, Word.To, to);
  return (words - columns) >> 2;
}

/** Writes the thread and the time of a line. Returns their length, or -1 if the line is not plain or lacks a piece. */
function startLine(block: usize, sample: i32, style: i32): i32 {
  const columns = word(block, Word.Batch);
  const head = word(block, Word.Heads) + 8 * load<i32>(columns + 4 * sample, Column.Context);
  if (style === 0 || load<i32>(head) !== style) return -1;
  const time = load<f64>(columns + 8 * sample, Column.Time);
  if (style & Style.Timed && time !== load<f64>(block, 8 * Real.Time) && !restamp(block, time)) return -1;
  const start = word(block, Word.To);
  const afterHead = inline.always(copy(load<i32>(head, 4), start));
  return (style & Style.Timed ? inline.always(copy(word(block, Word.Stamp), afterHead)) : afterHead) - start;
}

/** Makes a piece for a site that has none. One that is for other flags stays, so that two do not take turns for ever. */
function fillEntry(block: usize, table: Word, site: i32, key: i32, event: i32, flags: i32): bool {
  const entry = word(block, table) + 8 * site;
  if (load<i32>(entry) !== 0) return false;
  const piece = placePiece(block, event, flags, site);
  if (piece === 0) return false;
  store<i32>(entry, key);
  store<i32>(entry, piece, 4);
  return true;
}

/** Returns whether it could make a piece that the line lacks. */
function makePieces(block: usize, sample: i32, style: i32): bool {
  const words = word(block, Word.Batch) + 4 * sample;
  const event = load<i32>(words, Column.Event);
  const flags = load<i32>(words, Column.Flags);
  const key = ((event + 1) << Style.EventShift) | flags;
  return (
    fillEntry(block, Word.Openings, load<i32>(words, Column.Source), key, event, flags) ||
    fillEntry(block, Word.Closings, load<i32>(words, Column.Target), style, event, Style.Closing)
  );
}

/** Writes lines until one is not plain, lacks a piece, or has no room. Returns the index of that one. */
export function writeLines(block: usize, first: i32, end: i32): i32 {
  let sample = first;
  while (sample < end && word(block, Word.To) <= word(block, Word.Limit)) {
    const event = load<i32>(word(block, Word.Batch) + 4 * sample, Column.Event);
    const style = event < 0 ? 0 : load<i32>(word(block, Word.Styles) + 4 * event);
    const startLength = startLine(block, sample, style);
    if (startLength < 0) break;
    const next = writeAlike(block, sample, startLength > 64 ? sample + 1 : end, startLength, style);
    if (next === sample && !makePieces(block, sample, style)) break;
    sample = next;
  }
  return sample;
}
