/** The non-blank lines of text that a person supplied, whatever its line endings and byte order mark. */
export function textLines(bytes: Uint8Array): string[] {
  return decodeText(bytes)
    .split(/\r\n|\r|\n/)
    .filter((line) => line.trim() !== "");
}

export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** Whether the first bytes of a file are those of text: in UTF-16 with its mark, or else without a zero byte. */
export function looksLikeText(head: Uint8Array): boolean {
  return head.length > 0 && (encodingOf(head) !== "utf-8" || !head.includes(0));
}

function encodingOf(head: Uint8Array): string {
  const mark = (head[0] << 8) | head[1];
  return mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
}
