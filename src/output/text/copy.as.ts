// AssemblyScript. Copies pieces of text with vector moves, which JavaScript lacks.

/** Returns the address after the copy, and may read and scribble up to 64 bytes beyond the piece. */
export function copy(piece: usize, to: usize): usize {
  const length = load<u32>(piece - 4);
  let done: usize = 0;
  do {
    v128.store(to + done, v128.load(piece + done));
    v128.store(to + done, v128.load(piece + done, 16), 16);
    v128.store(to + done, v128.load(piece + done, 32), 32);
    v128.store(to + done, v128.load(piece + done, 48), 48);
    done += 64;
  } while (done < length);
  return to + length;
}

/**
 * Copies the pieces that a list names by their offsets from `pool`, until `to` passes `limit`. Returns the address after
 * the copies, and leaves the number of pieces copied in place of the first.
 */
export function copyAll(pool: usize, list: usize, count: usize, to: usize, limit: usize): usize {
  let done: usize = 0;
  let at = to;
  for (; done < count && at <= limit; done++) at = inline.always(copy(pool + load<u32>(list + 4 * done), at));
  store<u32>(list, done);
  return at;
}
