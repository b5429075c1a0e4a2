import { parseFieldChoice, type TextOptions } from "../output/text/fields.js";
import type { PrintOptions } from "./options.js";

export function textOptionsOf({ fields = [], nanoseconds = false, hideCallchains = false }: PrintOptions): TextOptions {
  return { fields: [fields].flat().map(parseFieldChoice), nanoseconds, hidesCallchains: hideCallchains };
}
