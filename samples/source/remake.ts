// Builds demo.c, single-steps it, and encodes that execution as an Intel PT recording.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Decoder, DecoderOptions, FlowControl, Mnemonic } from "iced-x86";
import type { Image } from "../../test/support/elf-writer.js";
import type { Step } from "../../test/support/model/interpreter.js";
import { simulate } from "../../test/support/model/simulation.js";

const RECORDED_PATH = "/bin/demo";
/** Where the linker is told to put the one segment that holds the headers and the code. */
const BASE = 0x400000n;

const KINDS: Partial<Record<FlowControl, Step["kind"]>> = {
  [FlowControl.ConditionalBranch]: "jcc",
  [FlowControl.UnconditionalBranch]: "jmp",
  [FlowControl.IndirectBranch]: "jmp",
  [FlowControl.Call]: "call",
  [FlowControl.IndirectCall]: "call",
  [FlowControl.Return]: "return",
};

const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const run = (command: string, ...args: string[]) => execFileSync(command, args, { encoding: "utf8" });

function build(program: string): Image {
  mkdirSync(dirname(program), { recursive: true });
  const linker = `-Wl,--build-id=sha1,-z,noseparate-code,-Ttext-segment=0x${BASE.toString(16)}`;
  run(
    "gcc",
    "-O0",
    "-static",
    "-nostdlib",
    "-no-pie",
    "-fno-pie",
    "-fno-stack-protector",
    linker,
    "-o",
    program,
    local("demo.c"),
  );
  const buildId = /Build ID: (\w+)/.exec(run("readelf", "-n", program))?.[1];
  if (!buildId) throw new Error(`${program} has no build id`);
  return { path: RECORDED_PATH, file: readFileSync(program), buildId, start: BASE, size: 0x1000, offset: 0 };
}

function executedAddresses(program: string) {
  const folder = mkdtempSync(join(tmpdir(), "itrace-sample-"));
  try {
    run("gcc", "-o", join(folder, "step"), local("step.c"));
    return run(join(folder, "step"), program).trim().split("\n").map(BigInt);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function classify(image: Image, addresses: bigint[]): Step[] {
  const decoder = new Decoder(64, image.file, DecoderOptions.None);
  return addresses.map((ip, index) => {
    decoder.position = Number(ip - image.start);
    const { length: size, flowControl, mnemonic } = decoder.decode();
    const kind = mnemonic === Mnemonic.Syscall ? "syscall" : (KINDS[flowControl] ?? "other");
    const next = addresses[index + 1] ?? 0n;
    const taken = kind === "jcc" ? next !== ip + BigInt(size) : kind !== "other";
    const indirect = flowControl === FlowControl.IndirectBranch || flowControl === FlowControl.IndirectCall;
    return { kind, ip, size, next, taken, indirect };
  });
}

const program = local(`../symfs${RECORDED_PATH}`);
const image = build(program);
const steps = classify(image, executedAddresses(program));
const { threads } = simulate(local("../perf.data"), [{ name: "demo", image, bits: 64, threads: [steps] }], {
  cpus: 2,
  switchChance: 0.15,
  encoding: { cyc: true, psbBytes: 2048, ticksPerInstruction: 2 },
});
console.log(`${steps.length} instructions, ${threads[0].branches.length} branches`);
