// AssemblyScript. Puts lines together from fragments of text.

import { Column } from "../../../../synth/samples/batch-layout";
import { addressFragment } from "./addresses.as";
import { copy, move64 } from "./moves.as";
import { LineF64, LineI32, Style } from "./registers";
import { setWord, word } from "./state.as";

const SECOND: f64 = 1e9;
/** From the end of the stamp: it ends in a colon and a space. */
const LAST_DIGIT = 3;

/** As `copy`, up to 128 bytes beyond. Moving that many at once costs less than a branch on the length. */
function copyAddress(fragment: i32, to: i32): i32 {
  const length = load<i32>(fragment - 4);
  inline.always(move64(to, fragment));
  inline.always(move64(to + 64, fragment + 64));
  for (let done = 128; done < length; done += 64) inline.always(move64(to + done, fragment + done));
  return to + length;
}

/** 0 for a line that is not plain, or not yet known to be. */
function styleOf(block: usize, sample: i32): i32 {
  const event = load<i32>(word(block, LineI32.Batch) + 4 * sample, Column.Event);
  return event < 0 ? 0 : load<i32>(word(block, LineI32.Styles) + 4 * event);
}

/** Rewrites the digits that differ. Returns false for a time in another second. */
function restamp(block: usize, time: f64): bool {
  const intoSecond = time - load<f64>(block, 8 * LineF64.SecondStart);
  if (!(intoSecond >= 0 && intoSecond < SECOND)) return false;
  const stamp = word(block, LineI32.Stamp);
  let fraction = <u32>(intoSecond / load<f64>(block, 8 * LineF64.Unit));
  let shown = <u32>word(block, LineI32.Fraction);
  const from = load<f64>(block, 8 * LineF64.SecondStart) + <f64>fraction * load<f64>(block, 8 * LineF64.Unit);
  store<f64>(block, from, 8 * LineF64.FirstTime);
  store<f64>(block, from + load<f64>(block, 8 * LineF64.Unit) - 1, 8 * LineF64.LastTime);
  setWord(block, LineI32.Fraction, fraction);
  for (let at = stamp + load<i32>(stamp - 4) - LAST_DIGIT; fraction !== shown; at--) {
    store<u8>(at, 0x30 + (fraction % 10));
    fraction /= 10;
    shown /= 10;
  }
  return true;
}

/**
 * Writes the lines that start as that of `first` does, whose first `startLength` bytes are in place. Returns the index
 * of the first that differs, lacks a fragment, or has no room.
 */
function writeAlike(block: usize, first: i32, end: i32, startLength: i32, style: i32): i32 {
  let to = word(block, LineI32.To);
  const start0 = v128.load(to);
  const start1 = v128.load(to, 16);
  const start2 = v128.load(to, 32);
  const start3 = v128.load(to, 48);
  const columns = word(block, LineI32.Batch);
  let words = columns + 4 * first;
  let doubles = columns + 8 * first;
  const context = load<i32>(words, Column.Context);
  const firstTime = style & Style.Timed ? load<f64>(block, 8 * LineF64.FirstTime) : -Infinity;
  const lastTime = style & Style.Timed ? load<f64>(block, 8 * LineF64.LastTime) : Infinity;
  for (; words < columns + 4 * end; words += 4, doubles += 8) {
    if (load<f64>(doubles, Column.Time) < firstTime) break;
    if (load<f64>(doubles, Column.Time) > lastTime) break;
    if (load<i64>(doubles, Column.Period) !== reinterpret<i64>(1.0)) break;
    const event = load<i32>(words, Column.Event);
    if ((event >> 31) | (load<i32>(words, Column.Context) ^ context)) break;
    if (load<i32>(word(block, LineI32.Styles) + 4 * event) !== style) break;
    const source = word(block, LineI32.Sources) + 8 * load<i32>(words, Column.Source);
    if (load<i32>(source) !== (((event + 1) << Style.EventShift) | load<i32>(words, Column.Flags))) break;
    const target = word(block, LineI32.Targets) + 8 * load<i32>(words, Column.Target);
    if (load<i32>(target) !== style) break;
    if (to > word(block, LineI32.Limit)) break;
    v128.store(to, start0);
    v128.store(to, start1, 16);
    v128.store(to, start2, 32);
    v128.store(to, start3, 48);
    to = inline.always(copyAddress(load<i32>(source, 4), to + startLength));
    to = inline.always(copyAddress(load<i32>(target, 4), to));
  }
  setWord(block, LineI32.To, to);
  return (words - columns) >> 2;
}

/**
 * Writes the thread and the time of a line. Returns their length, or -1 if the line is not plain or lacks a fragment.
 */
function startLine(block: usize, sample: i32, style: i32): i32 {
  const columns = word(block, LineI32.Batch);
  const head = word(block, LineI32.Heads) + 8 * load<i32>(columns + 4 * sample, Column.Context);
  if (style === 0 || load<i32>(head) !== style) return -1;
  const time = load<f64>(columns + 8 * sample, Column.Time);
  const isShown = time >= load<f64>(block, 8 * LineF64.FirstTime) && time <= load<f64>(block, 8 * LineF64.LastTime);
  if (style & Style.Timed && !isShown && !restamp(block, time)) return -1;
  const start = word(block, LineI32.To);
  const afterHead = inline.always(copy(load<i32>(head, 4), start));
  return (style & Style.Timed ? inline.always(copy(word(block, LineI32.Stamp), afterHead)) : afterHead) - start;
}

/**
 * Makes a fragment for a site that has none. One that is for other flags stays, so that two do not alternate for ever.
 */
function fillEntry(block: usize, table: LineI32, site: i32, key: i32, event: i32, flags: i32): bool {
  const entry = word(block, table) + 8 * site;
  if (load<i32>(entry) !== 0) return false;
  const fragment = addressFragment(block, event, flags, site);
  if (fragment === 0) return false;
  store<i32>(entry, key);
  store<i32>(entry, fragment, 4);
  return true;
}

/** Returns whether it could make a fragment that the line lacks. */
function makeFragments(block: usize, sample: i32, style: i32): bool {
  const words = word(block, LineI32.Batch) + 4 * sample;
  const event = load<i32>(words, Column.Event);
  const flags = load<i32>(words, Column.Flags);
  const key = ((event + 1) << Style.EventShift) | flags;
  return (
    fillEntry(block, LineI32.Sources, load<i32>(words, Column.Source), key, event, flags) ||
    fillEntry(block, LineI32.Targets, load<i32>(words, Column.Target), style, event, Style.Target)
  );
}

/**
 * Makes the fragments that the lines lack. Returns the index of the first that is not plain, or whose addresses
 * JavaScript must format.
 */
export function prepareLines(block: usize, first: i32, end: i32): i32 {
  for (let sample = first; sample < end; sample++) {
    const words = word(block, LineI32.Batch) + 4 * sample;
    const style = inline.always(styleOf(block, sample));
    if (style === 0) return sample;
    const source = word(block, LineI32.Sources) + 8 * load<i32>(words, Column.Source);
    const target = word(block, LineI32.Targets) + 8 * load<i32>(words, Column.Target);
    while (load<i32>(source) === 0 || load<i32>(target) === 0) if (!makeFragments(block, sample, style)) return sample;
  }
  return end;
}

/** Writes lines until one is not plain, lacks a fragment, or has no room. Returns the index of that one. */
export function writeLines(block: usize, first: i32, end: i32): i32 {
  let sample = first;
  while (sample < end && word(block, LineI32.To) <= word(block, LineI32.Limit)) {
    const style = inline.always(styleOf(block, sample));
    const startLength = startLine(block, sample, style);
    if (startLength < 0) break;
    const next = writeAlike(block, sample, startLength > 64 ? sample + 1 : end, startLength, style);
    if (next === sample && !makeFragments(block, sample, style)) break;
    sample = next;
  }
  return sample;
}
