import { fstatSync } from "node:fs";
import { createRequire } from "node:module";

/** As `isatty`, whose module brings all of Node's networking and takes a tenth of a short run to load. */
export function isTerminal(fd: number): boolean {
  if (!fstatSync(fd).isCharacterDevice()) return false;
  const { isatty }: typeof import("node:tty") = createRequire(import.meta.url)("node:tty");
  return isatty(fd);
}
