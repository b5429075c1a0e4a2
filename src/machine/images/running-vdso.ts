import { closeSync, openSync, readFileSync, readSync } from "node:fs";

/** The vdso that the running kernel maps into this process, where /proc lets it be read. */
export function readRunningVdso(): Uint8Array | undefined {
  let fd: number | undefined;
  try {
    const range = /^([0-9a-f]+)-([0-9a-f]+) .* \[vdso\]$/m.exec(readFileSync("/proc/self/maps", "latin1"));
    if (!range) return undefined;
    const start = BigInt(`0x${range[1]}`);
    const bytes = new Uint8Array(Number(BigInt(`0x${range[2]}`) - start));
    fd = openSync("/proc/self/mem", "r");
    return readSync(fd, bytes, 0, bytes.length, start) === bytes.length ? bytes : undefined;
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
