/** The non-blank lines of text that a person supplied, whatever its line endings and byte order mark. */
export function textLines(bytes: Uint8Array): string[] {
  const mark = (bytes[0] << 8) | bytes[1];
  const encoding = mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding)
    .decode(bytes)
    .split(/\r\n|\r|\n/)
    .filter((line) => line.trim() !== "");
}
