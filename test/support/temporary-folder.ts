import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

const folders: string[] = [];

// Vitest evaluates this module anew for each test file, so the hook belongs to the file that imports it.
afterAll(() => {
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
});

/** An empty folder that is removed when the test file is done. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "itrace-test-"));
  folders.push(folder);
  return folder;
}
