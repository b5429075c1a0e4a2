import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { memorySource } from "../../../src/base/byte-source.js";
import { ElfFile } from "../../../src/machine/elf/elf-file.js";
import { ImageStore } from "../../../src/machine/images/image-store.js";

/** A folder to build programs in, and stores that read them, all gone after the tests of the file. */
export function toolchain() {
  const folder = mkdtempSync(join(tmpdir(), "itrace-images-"));
  const stores = [];
  afterAll(() => {
    for (const store of stores) store.close();
    rmSync(folder, { recursive: true });
  });
  const path = (name) => join(folder, name);
  const run = (command) => execFileSync("sh", ["-c", command], { cwd: folder, encoding: "utf8", maxBuffer: 1 << 26 });
  const write = (name, contents) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), contents);
  };
  const store = (options = {}) => stores[stores.push(new ImageStore(options)) - 1];
  const bytes = (name) => readFileSync(path(name));
  const elf = (name) => ElfFile.open(memorySource(bytes(name)));
  return {
    path,
    run,
    write,
    store,
    bytes,
    elf,
    image: (name, options = {}) => store(options).open({ path: path(name) }),
    /** Every label of the disassembly, with the file offset that objdump gives it. */
    labels: (name) =>
      [...run(`objdump -dF ${name}`).matchAll(/^\w+ <(.*)> \(File Offset: (\w+)\):$/gm)].map((m) => ({
        name: m[1],
        offset: Number(m[2]),
      })),
    /** The file offset of a symbol, by nm. */
    offset: (name, symbol) => {
      const line = run(`nm ${name}`)
        .split("\n")
        .find((it) => it.endsWith(` ${symbol}`));
      return elf(name).offsetOf(BigInt(`0x${line.split(" ")[0]}`));
    },
  };
}
