// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what must not reach a terminal
const CONTROL = /[\u0000-\u001f\u007f-\u009f]/g;

/** Makes text from a recording safe to print: it can neither start a line nor send a terminal commands. */
export function escapeText(text: string): string {
  return text.replace(CONTROL, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** JSON leaves these as they are, but a terminal acts on some and a reader of lines splits at others. */
const UNSAFE = /[\u007f-\u009f\u2028\u2029]/g;

/** The same JSON, safe to print. */
export function escapeJson(json: string): string {
  return json.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** A value as JSON that is safe to print. A bigint is an address or the like, and becomes hexadecimal text. */
export function jsonText(value: unknown): string {
  return escapeJson(JSON.stringify(value, (_, member) => (typeof member === "bigint" ? hexText(member) : member)));
}

/** An object whose last member is a list, piece by piece, since all of it may be too long for one string. */
export function* jsonWithList(others: object, name: string, items: Iterable<unknown>): Generator<string> {
  yield jsonText({ ...others, [name]: [] }).slice(0, -"]}".length);
  let separator = "";
  for (const item of items) {
    yield separator + jsonText(item);
    separator = ",";
  }
  yield "]}\n";
}

export function hexText(value: number | bigint): string {
  return `0x${value.toString(16)}`;
}

const ENTITIES: Readonly<Record<string, string>> = { "<": "&lt;", ">": "&gt;", "&": "&amp;", '"': "&quot;" };

/** Keeps text from being taken for markup, in HTML or XML. XML has no way to write the last two characters. */
export function escapeMarkup(text: string): string {
  return text.replace(/[<>&"\ufffe\uffff]/g, (character) => ENTITIES[character] ?? "\ufffd");
}
