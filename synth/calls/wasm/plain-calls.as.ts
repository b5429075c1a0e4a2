// AssemblyScript. The assembler's fast path: see plain-calls.ts. Its tests stand apart, since `||` is compiled to
// arithmetic.

import { CallEventColumn } from "../../stacks/layout";
import { CallEvent, Ending } from "../call-event-kinds";
import { learn } from "./host.as";
import { Frame, ScanColumn, ScanWord } from "./layout";

function word(block: i32, index: ScanWord): i32 {
  return load<i32>(block + 4 * index);
}

/** Returns the first row that it has not taken. */
export function scan(block: i32, first: i32, end: i32, minTotal: f64): i32 {
  const log = word(block, ScanWord.Log);
  const room = word(block, ScanWord.LogCapacity);
  const functions = word(block, ScanWord.Functions);
  const entered = word(block, ScanWord.Entered);
  const levels = word(block, ScanWord.Levels);
  const kinds = log + CallEventColumn.Kind * room;
  const details = log + CallEventColumn.Detail * room;
  const operands = log + CallEventColumn.Operand * room;
  const times = log + CallEventColumn.Time * room;
  const counts = log + CallEventColumn.Instructions * room;
  const bottom = block + ScanColumn.Frames;
  let top = bottom;
  let level = 0;
  let ended = 0;
  let row = first;
  v128.store(top, f64x2.splat(0), Frame.CalleesTotal);
  for (; row < end; row++) {
    const kind = load<u8>(kinds + row);
    const detail = load<u8>(details + row);
    // Time and instructions go side by side, as they lie in a frame.
    const now = f64x2(load<f64>(times + 8 * row), load<f64>(counts + 8 * row));
    if (kind === CallEvent.Enter) {
      if (detail !== 0) break;
      const operand = load<i32>(operands + 4 * row);
      if (load<i32>(functions + 4 * operand) === 0) store<i32>(functions + 4 * operand, learn(operand));
      const id = load<i32>(functions + 4 * operand) - 1;
      if (id < 0) break;
      store<i32>(entered + 4 * id, load<i32>(entered + 4 * id) + 1);
      level++;
      top += Frame.Size;
      v128.store(top, now, Frame.Start);
      v128.store(top, f64x2.splat(0), Frame.CalleesTotal);
      store<i32>(top, id, Frame.FunctionId);
      store<i32>(top, row, Frame.Row);
      store<i32>(top, ended, Frame.Ended);
      continue;
    }
    if (kind !== CallEvent.Exit) break;
    if (<i32>detail > Ending.TailCall) break;
    if (level === 0) break;
    const id = load<i32>(top, Frame.FunctionId);
    const others = load<i32>(entered + 4 * id) - 1;
    const whole = f64x2.sub(now, v128.load(top, Frame.Start));
    const own = f64x2.sub(whole, v128.load(top, Frame.CalleesTotal));
    store<i32>(entered + 4 * id, others);
    top -= Frame.Size;
    if (level-- > levels) continue;
    if (f64x2.extract_lane(whole, 0) < minTotal) continue;
    v128.store(top, f64x2.add(v128.load(top, Frame.CalleesTotal), whole), Frame.CalleesTotal);
    store<f64>(block + 8 * ended, f64x2.extract_lane(whole, 0), ScanColumn.Total);
    store<f64>(block + 8 * ended, f64x2.extract_lane(own, 0), ScanColumn.Self);
    store<f64>(block + 8 * ended, f64x2.extract_lane(own, 1), ScanColumn.SelfInstructions);
    store<i32>(block + 4 * ended, id, ScanColumn.FunctionId);
    store<i32>(block + 4 * ended, level + 1, ScanColumn.Level);
    store<i32>(block + 4 * ended++, others, ScanColumn.Recursion);
  }
  store<i32>(top + Frame.Size, ended, Frame.Ended);
  store<i32>(block + 4 * ScanWord.OpenCount, level);
  for (; top > bottom; top -= Frame.Size) store<i32>(entered + 4 * load<i32>(top, Frame.FunctionId), 0);
  return row;
}
