import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { type AssemblerOptions, assemble, type Code, type Place, resolve } from "../../src/testing/encode/assembler.js";
import { type ElfOptions, elfImage, type Image, installImage } from "../../src/testing/encode/elf-writer.js";
import { Packets } from "../../src/testing/encode/packets.js";
import { PerfDataWriter } from "../../src/testing/encode/perf-data-writer.js";
import type { RecordingOptions } from "../../src/testing/encode/perf-setup.js";
import { temporaryFolder } from "./temporary-folder.js";

export const KERNEL_BASE = 0xffffffff81000000n;

export interface Flow extends RecordingOptions, AssemblerOptions, ElfOptions {
  /** The program, which process PID ("demo") maps from /bin/demo. */
  code: string | Code;
  /** Code at KERNEL_BASE, which is traced too and is found in `vmlinux`. */
  kernelCode?: string;
  /** The trace of CPU 0, or of thread PID. In a timed recording its first PSB needs a `tsc` later than time 1. */
  packets?: (packets: Packets) => Packets;
  /** Ends each stream of packets in padding. The WebAssembly decoder leaves the last bytes of a trace alone. */
  isPadded?: boolean;
  /** Writes more records after those. `packets()` starts another stream that knows the labels. */
  records?: (file: PerfDataWriter, context: { packets: () => Packets; image: Image; symfs: string }) => void;
}

class PaddedPackets extends Packets {
  override get bytes() {
    return Buffer.concat([super.bytes, Buffer.alloc(16)]);
  }
}

/** Writes a hand-made scenario to a temporary folder. It is per-thread and timeless unless the options say otherwise. */
export function recordFlow(flow: Flow) {
  const folder = temporaryFolder();
  const [path, symfs] = [join(folder, "perf.data"), join(folder, "symfs")];
  mkdirSync(symfs);
  const code = typeof flow.code === "string" ? assemble(flow.code, flow) : flow.code;
  const kernel = flow.kernelCode ? assemble(`_text: skip 16; ${flow.kernelCode}`, { base: KERNEL_BASE }) : undefined;
  const codes = kernel ? [code, kernel] : [code];
  const image = elfImage("/bin/demo", code, flow);
  const packets = () => new (flow.isPadded ? PaddedPackets : Packets)(...codes);

  const file = new PerfDataWriter(path, { kernel: Boolean(kernel), ...flow });
  const vmlinux = kernel && addKernel(file, symfs, kernel);
  installImage(symfs, image);
  if (image.buildId) file.buildId(image);
  file.comm("demo", { exec: true }).mmap2(image).itraceStart({ time: 1 });
  if (flow.packets) file.trace(flow.packets(packets()).bytes, { time: 1 });
  flow.records?.(file, { packets, image, symfs });
  file.round().close();

  const address = (place: Place) => resolve(place, codes);
  const name = (at: bigint) => (kernel && at >= kernel.base ? kernel : code).name(at);
  /** A branch as tests spell it: `call main→f`. */
  const describe = ({ kind, from, to }: { kind: string; from: bigint; to: bigint }) =>
    `${kind} ${name(from)}→${name(to)}`;
  return { folder, path, symfs, vmlinux, timed: file.setup.timed, code, image, address, name, describe };
}

function addKernel(file: PerfDataWriter, symfs: string, kernel: Code) {
  const image = elfImage("/vmlinux", kernel);
  file.buildId({ ...image, path: "[kernel.kallsyms]" });
  file.mmap({ ...image, path: "[kernel.kallsyms]_text", offset: image.start }, { pid: -1, tid: 0 });
  const path = installImage(symfs, image);
  // perf takes symbols from the path given to --vmlinux, but code from that same path under --symfs.
  installImage(symfs, { ...image, path });
  return path;
}
