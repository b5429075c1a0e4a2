import { type openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { ImageStore } from "../../../src/machine/images/image-store.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const descriptors = vi.hoisted(() => ({ free: 0 }));

vi.mock("node:fs", async (original) => {
  const fs = await original<typeof import("node:fs")>();
  return {
    ...fs,
    openSync(...args: Parameters<typeof openSync>) {
      if (descriptors.free === 0) throw Object.assign(new Error("EMFILE: too many open files"), { code: "EMFILE" });
      descriptors.free--;
      return fs.openSync(...args);
    },
    closeSync(fd: number) {
      descriptors.free++;
      fs.closeSync(fd);
    },
  };
});

let store: ImageStore;
afterEach(() => store.close());

function openFiles(count: number, free: number) {
  const symfs = temporaryFolder();
  for (let at = 0; at < count; at++) writeFileSync(join(symfs, `${at}`), Uint8Array.of(at));
  descriptors.free = free;
  store = new ImageStore({ symfs });
  return Array.from({ length: count }, (_, at) => store.open({ path: `/${at}` }));
}

test("one free descriptor is enough for any number of binaries", () => {
  const byte = new Uint8Array(1);
  expect(openFiles(4, 1).map((image) => image.read(byte, 0) && byte[0])).toEqual([0, 1, 2, 3]);
});

test("without any, the error names the limit, and no binary counts as unreadable", () => {
  expect(() => openFiles(1, 0)).toThrow(
    expect.objectContaining({ code: "LIMIT", message: expect.stringContaining("ulimit -n") }),
  );
});
