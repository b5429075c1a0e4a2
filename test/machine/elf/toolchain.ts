import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { afterAll } from "vitest";
import { memorySource } from "../../../src/byte-source.js";
import { ElfFile } from "../../../src/machine/elf/elf-file.js";
import { ImageStore } from "../../../src/machine/images/image-store.js";

export const lacks = (...tools) => !process.env.CI && tools.some((tool) => spawnSync(tool, ["--version"]).error);

/** A folder to build programs in, and stores that read them, all gone after the tests of the file. */
export function workshop() {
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

/** Copies of a file with some bytes overwritten inside the given [start, length] ranges, and sometimes cut short. */
export function mutationsOf(bytes, ranges = [[0, bytes.length]]) {
  const position = fc.oneof(...ranges.map(([start, length]) => fc.integer({ min: start, max: start + length - 1 })));
  const value = fc.oneof(fc.constantFrom(0, 0x7f, 0x80, 0xff), fc.nat(255));
  const edits = fc.array(fc.tuple(position, value, fc.constantFrom(1, 1, 4, 8)), { minLength: 1, maxLength: 12 });
  return fc.tuple(edits, fc.oneof({ arbitrary: fc.constant(bytes.length), weight: 9 }, position)).map(([list, end]) => {
    const copy = Buffer.from(bytes);
    for (const [at, byte, count] of list) copy.fill(byte, at, Math.min(at + count, copy.length));
    return copy.subarray(0, end);
  });
}

export const fuzzRuns = (small) => ({ numRuns: Number(process.env.FUZZ_RUNS ?? small) });
