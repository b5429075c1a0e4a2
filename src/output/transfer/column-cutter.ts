export interface ColumnKind<Column> {
  new (buffer: ArrayBuffer, at: number, length: number): Column;
  readonly BYTES_PER_ELEMENT: number;
}

/** Gives views of the columns that lie one after another in some bytes. Each takes up `room` elements. */
export function columnCutter({ buffer, byteOffset }: Uint8Array, start: number) {
  let at = byteOffset + start;
  return <Column>(Kind: ColumnKind<Column>, length: number, room = length): Column => {
    const column = new Kind(buffer as ArrayBuffer, at, length);
    at += room * Kind.BYTES_PER_ELEMENT;
    return column;
  };
}
