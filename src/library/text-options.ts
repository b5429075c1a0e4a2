import { parseFieldChoice, type TextOptions } from "../output/text/fields.js";
import type { PrintOptions } from "./options.js";

export function textOptionsOf(options: PrintOptions): TextOptions {
  const { fields = [], nanoseconds = false, hideCallchains = false, json, timeSince, maxStack } = options;
  return {
    fields: [fields].flat().map(parseFieldChoice),
    nanoseconds,
    hidesCallchains: hideCallchains,
    json,
    timeSince,
    maxStack,
    shown: options.show,
    alignsFiles: options.alignFiles,
    showsInlined: options.inline,
    showsSourcePaths: options.fullSourcePath,
  };
}
