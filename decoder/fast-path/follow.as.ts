// AssemblyScript. Follows the marks stride by stride, and writes the rows.

import { Block, Head, Returns } from "../block-layout";
import { Area, Limit, Mark, Note, Reading, Real, Stride, Token, Word } from "./registers";
import { real, setReal, setWord, word } from "./state.as";
import { blockAt, indexOf, keyOf } from "./strides.as";

/**
 * The hottest loop. It stops at a mark without a token, or before a stride that it lacks or may not take.
 * It has no branch that depends on the trace: every stride stores a link and a note, whether or not they are kept, and
 * the next packet is selected and not jumped to. The next look-up waits only for the small table of successors.
 */
export function followMarks(): void {
  let mark = word(Word.Mark);
  let key = inline.always(keyOf(word(Word.Site), word(Word.Token)));
  let top = word(Word.ReturnsTop);
  let note = word(Word.Note);
  while (key & Token.Mask) {
    const index = inline.always(indexOf(key));
    const stride = Stride.Bytes * index;
    if (load<i32>(stride, Area.Strides + Stride.Key) !== key) break;
    if (note >= word(Word.NoteLimit)) break;
    const successor = load<i32>(4 * index, Area.Successors);
    const target = load<i32>(mark, Mark.Aim) & ~Token.Mask;
    const indirect = select(target, load<i32>(word(Word.ReturnsAddress) + 4 * top) << Token.Width, target);
    const next = select(successor & ~Token.Mask, indirect, successor & ~Token.Mask);
    if (next <= 0) break;
    const executed = word(Word.Executed) + <i32>load<u16>(stride, Area.Strides + Stride.Length);
    if (executed >= word(Word.Stop)) break;
    setWord(Word.Executed, executed);
    store<i32>(note, executed, Note.Executed);
    store<i32>(note, next, Note.To);
    store<i32>(mark, executed, Mark.Executed);
    const usesPacket = load<u8>(stride, Area.Strides + Stride.UsesPacket);
    const timeAddress = select(load<i32>(mark, Mark.Reading) + Reading.Now, word(Word.DecidedAddress), usesPacket);
    setWord(Word.DecidedAddress, timeAddress);
    store<i32>(note, timeAddress, Note.TimeAddress);
    const rest = successor & Token.Mask;
    key = next | select(rest, <i32>load<u8>(mark, Mark.Bytes + Mark.Aim), rest);
    mark = select(mark, mark + Mark.Bytes, rest);
    const move = <i32>load<u8>(stride, Area.Strides + Stride.Move);
    const slot = word(Word.ReturnsAddress) + 4 * ((top + move) & (Returns.Slots - 1));
    store<i32>(slot, load<i32>(stride, Area.Strides + Stride.Link));
    top = (top + Returns.Spacing * (move - 1)) & (Returns.Slots - 1);
    const row = load<i32>(stride, Area.Strides + Stride.Row);
    store<i32>(note, row, Note.Row);
    note += row & Token.Mask;
  }
  setWord(Word.Mark, mark);
  setWord(Word.Site, key >> Token.Width);
  setWord(Word.Token, key & Token.Mask);
  setWord(Word.ReturnsTop, top);
  setWord(Word.Note, note);
}

/** Returns false if there is no room for another row. */
export function startNotes(): bool {
  const room = min(word(Word.RowLimit) - word(Word.Rows), Limit.Notes);
  setWord(Word.DecidedAddress, 8 * Real.Decided);
  setWord(Word.Note, Area.Notes);
  setWord(Word.NoteLimit, Area.Notes + Note.Bytes * room);
  return room > 0;
}

export function writeRows(): void {
  const earliest = real(Real.Floor);
  const instructionsBefore = real(Real.InstructionsBefore);
  const end = word(Word.Note);
  let row = word(Word.Rows);
  for (let note: i32 = Area.Notes; note < end; note += Note.Bytes) {
    const block = inline.always(blockAt(load<i32>(note, Note.Row) >> Token.Width));
    const flags = (load<i32>(block, 4 * Block.Head) >> Head.FlagsShift) & Head.FlagsMask;
    const time = load<f64>(load<i32>(note, Note.TimeAddress));
    store<u8>(word(Word.KindsAddress) + row, 0);
    store<i32>(word(Word.FlagsAddress) + 4 * row, flags | word(Word.StateFlags));
    store<i32>(word(Word.FromAddress) + 4 * row, load<i32>(block, 4 * Block.Last));
    store<i32>(word(Word.ToAddress) + 4 * row, load<i32>(note, Note.To) >> Token.Width);
    // biome-ignore lint/complexity/useMathMinMax: WebAssembly's maximum is slow, as it minds NaN and -0
    store<f64>(word(Word.TimesAddress) + 8 * row, time < earliest ? earliest : time);
    store<f64>(word(Word.InstructionsAddress) + 8 * row, instructionsBefore + <f64>load<i32>(note, Note.Executed));
    row++;
  }
  setWord(Word.Rows, row);
  setReal(Real.Decided, load<f64>(word(Word.DecidedAddress)));
}
