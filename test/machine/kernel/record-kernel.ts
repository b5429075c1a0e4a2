import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { assemble } from "../../../src/testing/encode/assembler.js";
import { elfImage } from "../../../src/testing/encode/elf-writer.js";
import { Packets } from "../../../src/testing/encode/packets.js";
import { PerfDataWriter } from "../../../src/testing/encode/perf-data-writer.js";
import { KERNEL_BASE } from "../../support/record-flow.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

export const BUILD_ID = "ab".repeat(20);
const SLIDE = 0x1e400000n;
export const MODULE_BASE = 0xffffffffc0200000n;
export const BY_KERNEL = { pid: -1, tid: 0 };

export function put(path, bytes) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes);
  return path;
}

export const kallsymsOf = (code, module = "") =>
  code.functions.map(({ address, name }) => `${address.toString(16)} T ${name}${module && `\t[${module}]`}\n`).join("");

/** A kernel that KASLR has moved, traced on one whole processor, in a directory as `perf record --kcore` makes it. */
export function recordKernel(source, write, options = {}) {
  const [linked, running] = [0n, SLIDE].map((it) => assemble(`_text: skip 16; ${source}`, { base: KERNEL_BASE + it }));
  const folder = temporaryFolder();
  const [path, symfs] = [join(folder, "data"), join(folder, "symfs")];
  mkdirSync(symfs);
  const file = new PerfDataWriter(path, { kernel: true, cpus: 1, tids: [-1], ...options });
  const { start, size } = elfImage("", running);
  file.buildId({ path: "[kernel.kallsyms]", buildId: BUILD_ID, start });
  if (!options.withoutMmap) file.mmap({ path: "[kernel.kallsyms]_text", start, size, offset: start }, BY_KERNEL);
  file.comm("first").itraceStart({ time: 1 });
  write(file, (...more) => new Packets(running, ...more), running);
  file.round().close();
  const vmlinux = put(join(folder, "linux"), elfImage("", linked, { buildId: BUILD_ID }).file);
  put(join(symfs, vmlinux), readFileSync(vmlinux));
  const addKcore = (to = join(folder, "kcore_dir"), code = running) => {
    put(join(to, "kcore"), elfImage("", code, { buildId: "" }).file);
    return put(join(to, "kallsyms"), kallsymsOf(code));
  };
  return { folder, path, symfs, vmlinux, timed: true, linked, running, addKcore };
}

const SOURCE = "entry: call work; sysret   work: jz .out; nop; .out: ret";
export const FLOW = ["entry→work", "work→work+7", "work+7→entry+5"];
export const simple = (options = {}) =>
  recordKernel(
    SOURCE,
    (file, packets) => file.trace(packets().psb("entry", { tsc: 10 }).tnt("TT").pgd().bytes),
    options,
  );
