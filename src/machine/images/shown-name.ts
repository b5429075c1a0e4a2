import { posix } from "node:path";
import { hexText } from "../../base/escape.js";
import type { ImageFunction } from "./image.js";

/** A function without a name is known by its file and its offset, as in `libc.so.6+0x3f960`. */
export function shownNameOf(path: string, { name, entry }: Pick<ImageFunction, "name" | "entry">): string {
  return name ?? `${posix.basename(path)}+${hexText(entry)}`;
}
