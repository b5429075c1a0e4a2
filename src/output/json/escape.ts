/** JSON leaves these as they are, but a terminal acts on some and a reader of lines splits at others. */
const UNSAFE = /[\u007f-\u009f\u2028\u2029]/g;

/** The same JSON, safe to print. */
export function escapeJson(json: string): string {
  return json.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
