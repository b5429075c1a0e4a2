// AssemblyScript. It runs through the packets that make up nearly all of a trace, for as long as nothing unusual happens,
// and does just what `FlowDecoder` and `Walker` would. At anything else it stops before any harm, and they take over.
// Node 20 does not inline WebAssembly functions, so it is asked for where the compiler would not do it by itself.

import { followMarks, startNotes, writeRows } from "./follow.as";
import { Area, Limit, Mark, Mode, Reading, Real, Seen, Tip, Token, Trait, Word } from "./registers";
import { cachedSite, indexOfAddress, isCyc, isLongTnt, isShortTnt, scan, tipFrom } from "./scan.as";
import { setReal, setWord, word } from "./state.as";
import { keyOf, makeStride } from "./strides.as";
import { readClock, rewindClock, takeTiming } from "./timing.as";

export { learnTraits } from "./scan.as";

/** Looks an address up in the current space, which may move the tables. */
declare function findSite(low: i32, high: i32): i32;

function notePacket(at: i32): void {
  const opcode = <i32>load<u8>(at);
  setWord(Word.Previous, select(Seen.Cyc, select(Seen.Other, Seen.Tnt, opcode & 1), isCyc(opcode)));
}

/** For a TIP whose target the scan did not find. Returns false if the packet is for the walker. */
function aimTip(mark: i32): bool {
  const tip = tipFrom(mark);
  const low = load<i32>(tip, Tip.Bytes + Tip.IpLow);
  const high = load<i32>(tip, Tip.Bytes + Tip.IpHigh);
  // The way from the kernel to user code has its own rule for the time.
  if ((high ^ load<i32>(tip, Tip.IpHigh)) < 0) return false;
  const twin = cachedSite(indexOfAddress(low) ^ 1, low, high);
  const site = twin !== 0 ? twin : findSite(low, high);
  if (site > 0) store<i32>(mark, keyOf(site, Token.Tip), Mark.Aim);
  return site > 0;
}

function moveTo(mark: i32): void {
  setWord(Word.Mark, mark);
  setWord(Word.Token, load<u8>(mark, Mark.Aim));
}

/** Deals with whatever stopped `followMarks`. Returns false if it cannot. */
function clearWay(last: i32): bool {
  if (word(Word.Token) === Token.None) {
    const mark = word(Word.Mark);
    if (mark === last || !aimTip(mark)) return false;
    moveTo(mark);
    return true;
  }
  if (word(Word.Note) < word(Word.NoteLimit)) return makeStride(keyOf(word(Word.Site), word(Word.Token)));
  writeRows();
  return startNotes();
}

/** Leaves the rest of a TNT packet to the walker. */
function leaveBits(first: i32): void {
  const at = load<i32>(first, Mark.At);
  let bits = <u64>1;
  let mark = first;
  for (let token = word(Word.Token); load<i32>(mark, Mark.At) === at; token = load<u8>(mark, Mark.Aim)) {
    const count = 31 - clz(token);
    bits = (bits << (<u64>count)) | <u64>(token ^ (1 << count));
    mark += Mark.Bytes;
  }
  const total = 63 - clz(bits);
  setWord(Word.BitsLeft, <i32>total);
  setReal(Real.Bits, <f64>(bits ^ ((<u64>1) << total)));
  setWord(Word.At, at + (isLongTnt(at) ? 8 : 1));
  setWord(Word.Previous, Seen.Tnt);
}

/** Leaves the packet of a mark, and all after it. */
function stopBefore(mark: i32): void {
  const reading = load<i32>(mark, Mark.Reading);
  setWord(Word.At, load<i32>(mark, Mark.At));
  if (reading > Area.Readings && load<i32>(reading, Reading.Mark) === mark) notePacket(load<i32>(reading, Reading.At));
  else if (mark > Area.Marks) notePacket(load<i32>(mark - Mark.Bytes, Mark.At));
}

/** Follows the packets up to `end`, and returns whether it got there. */
function followUpTo(end: i32): bool {
  const executedBefore = word(Word.Executed);
  const last = readClock(scan(end));
  moveTo(Area.Marks);
  startNotes();
  do followMarks();
  while (inline.always(clearWay(last)));
  writeRows();
  const mark = word(Word.Mark);
  const tip = tipFrom(mark);
  setWord(Word.IpLow, load<i32>(tip, Tip.IpLow));
  setWord(Word.IpHigh, load<i32>(tip, Tip.IpHigh));
  rewindClock(mark, executedBefore);
  if (word(Word.Token) > Token.Tip) leaveBits(mark);
  else stopBefore(mark);
  return mark === last && word(Word.At) >= end;
}

function follow(): void {
  for (let ahead: i32 = Limit.FirstScan; word(Word.At) < word(Word.End); ahead = min(2 * ahead, Limit.Scan))
    if (!followUpTo(min(word(Word.At) + ahead, word(Word.End)))) break;
}

/** Keeps the time while no code is followed. */
function skim(skipsTnt: bool): void {
  let at = word(Word.At);
  while (at < word(Word.End)) {
    const opcode = <i32>load<u8>(at);
    const isSkipped = skipsTnt && (isShortTnt(opcode) || isLongTnt(at));
    if (opcode !== 0) {
      if (!isSkipped && !takeTiming(at, word(Word.Previous) === Seen.Cyc)) break;
      if (!isSkipped) setWord(Word.ExecutedAtClock, 0);
      notePacket(at);
    }
    at += opcode === 2 ? 8 : <i32>load<u8>(opcode, Trait.Size);
  }
  setWord(Word.At, at);
}

export function run(): void {
  setWord(Word.BitsLeft, 0);
  if (word(Word.Mode) === Mode.Following) follow();
  else skim(word(Word.Mode) === Mode.Lost);
}
