import { statSync } from "node:fs";
import { createServer } from "node:net";

const ATTEMPTS = 1000;
const PAUSE_MS = 10;

/**
 * Runs `action` while no other itrace does so for the same tracefs. The lock is the name of an abstract socket: it
 * needs no file, and the kernel frees it when its holder is killed. It is synchronous, to work while the process exits.
 */
export function exclusively<T>(root: string, action: () => T): T {
  const { dev, ino } = statSync(root);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const lock = createServer().on("error", () => {});
    lock.listen({ path: `\0itrace-tracefs-${dev}-${ino}`, exclusive: true });
    if (lock.listening) {
      try {
        return action();
      } finally {
        lock.close();
      }
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
  }
  // The holder is stopped, or is not an itrace. A small risk of a race is better than an instance left behind.
  return action();
}
