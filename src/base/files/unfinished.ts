// The files that this process has begun under a temporary name. They are removed if it exits first.

import { rmSync } from "node:fs";

const paths = new Set<string>();
let onFirst = (): void => {};

/** To be called before the file is made, so that there is no moment at which nobody knows of it. */
export function addUnfinished(path: string): void {
  if (paths.size === 0) {
    process.on("exit", removeAll);
    onFirst();
  }
  paths.add(path);
}

/** For a file that has its final name, or is gone. */
export function forgetUnfinished(path: string): void {
  paths.delete(path);
  if (paths.size === 0) process.off("exit", removeAll);
}

export function hasUnfinished(): boolean {
  return paths.size > 0;
}

/** Tells `listener` when a sudden death would begin to leave something behind. */
export function watchUnfinished(listener: () => void): void {
  onFirst = listener;
}

function removeAll(): void {
  for (const path of paths) rmSync(path, { force: true });
}
