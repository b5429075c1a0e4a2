import { fstatSync } from "node:fs";
import { isatty } from "node:tty";

/** An open file to which other threads may append, one at a time. */
export interface SharedFile {
  readonly fd: number;
  /** What those threads have written. */
  appendedBytes: number;
}

/** Undefined for a pipe or a terminal, whose reader could keep a thread waiting that must be free to stop. */
export function sharedFileOf(fd: number): SharedFile | undefined {
  const stats = fstatSync(fd);
  return stats.isFile() || (stats.isCharacterDevice() && !isatty(fd)) ? { fd, appendedBytes: 0 } : undefined;
}
