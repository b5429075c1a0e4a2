// AssemblyScript. Writes the records of plain branch samples, just as `RecordEncoder` would, in whole 64-bit words.

import { addressOf } from "../../../../decoder/wasm/sites.as";
import { Column } from "../../../../synth/samples/batch-layout";
import { Header, RecordI32, Thread } from "./registers";

function word(block: usize, index: i32): i32 {
  return load<i32>(block + 4 * index);
}

/** Stops at the first sample of another kind, and returns its index. There must be room for all. */
export function writeRecords(block: usize, first: i32, end: i32): i32 {
  const origin = load<i64>(block + 4 * RecordI32.OriginLow);
  let to = word(block, RecordI32.To);
  let sample = first;
  for (; sample < end; sample++) {
    const words = word(block, RecordI32.Batch) + 4 * sample;
    const event = load<i32>(words, Column.Event);
    const id = event < 0 ? 0 : load<i64>(word(block, RecordI32.Ids) + 8 * event);
    const time = load<f64>(word(block, RecordI32.Batch) + 8 * sample, Column.Time);
    // A time that is missing, or that damage has made inexact, is left to the general way.
    if (id === 0 || (word(block, RecordI32.HasTime) && !(abs(time) <= f64.MAX_SAFE_INTEGER / 2))) break;
    const thread = word(block, RecordI32.Threads) + 4 * Thread.Words * load<i32>(words, Column.Context);
    const ip = inline.always(addressOf(load<i32>(words, Column.Source)));
    const addr = inline.always(addressOf(load<i32>(words, Column.Target)));
    const start = to;
    store<i64>(to, id, 8);
    store<i64>(to, ip, 16);
    store<i64>(to, load<i64>(thread, 4 * Thread.Pid), 24);
    store<i64>(to, origin + <i64>time, 32);
    to += 32 + 8 * word(block, RecordI32.HasTime);
    store<i64>(to, addr);
    store<i64>(to, <i64>load<i32>(words, Column.Flags), 8);
    store<i64>(to, <i64>load<u32>(thread, 4 * Thread.Cpu), 16);
    to += 16 + 8 * word(block, RecordI32.HasCpu);
    store<i32>(start, Header.Sample);
    store<i32>(start, select(Header.Kernel, Header.User, select(ip, addr, ip !== 0) < 0) | ((to - start) << 16), 4);
  }
  store<i32>(block + 4 * RecordI32.To, to);
  return sample;
}
