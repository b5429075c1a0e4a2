// A position is a place in a binary as one number, which means the same in every process that maps the binary.

/** The position of what is unknown, or lies in no binary. */
export const NOWHERE = 0;

const BINARY_SIZE = 2 ** 32;

/** `binary` is an index into a list. */
export function positionOf(binary: number, offset: number): number {
  return offset < BINARY_SIZE ? (binary + 1) * BINARY_SIZE + offset : NOWHERE;
}

/** -1 for `NOWHERE`. */
export function binaryOf(position: number): number {
  return Math.floor(position / BINARY_SIZE) - 1;
}

export function offsetOf(position: number): number {
  return position >>> 0;
}
