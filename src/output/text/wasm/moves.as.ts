// AssemblyScript. Copies fragments with the vector moves that JavaScript lacks.

export function move64(to: i32, from: i32): void {
  v128.store(to, v128.load(from));
  v128.store(to, v128.load(from, 16), 16);
  v128.store(to, v128.load(from, 32), 32);
  v128.store(to, v128.load(from, 48), 48);
}

/** Returns the address after the copy, and may read and scribble up to 64 bytes beyond the fragment. */
export function copy(fragment: i32, to: i32): i32 {
  const length = load<i32>(fragment - 4);
  for (let done = 0; done < length; done += 64) inline.always(move64(to + done, fragment + done));
  return to + length;
}
