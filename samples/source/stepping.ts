// Single-steps a program, for a recording of what it really did.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Decoder, DecoderOptions, FlowControl, Mnemonic } from "iced-x86";
import type { Image } from "../../src/testing/encode/elf-writer.js";
import type { Step } from "../../src/testing/model/interpreter.js";

const BASE = 0x400000n;
const PAGE = 0x1000;

/** Has the linker put the headers and the code in one segment, at a known address. */
export const LINKER_FLAGS = `-Wl,--build-id=sha1,-z,noseparate-code,-Ttext-segment=0x${BASE.toString(16)}`;

const KINDS: Partial<Record<FlowControl, Step["kind"]>> = {
  [FlowControl.ConditionalBranch]: "jcc",
  [FlowControl.UnconditionalBranch]: "jmp",
  [FlowControl.IndirectBranch]: "jmp",
  [FlowControl.Call]: "call",
  [FlowControl.IndirectCall]: "call",
  [FlowControl.Return]: "return",
};

export const run = (command: string, ...args: string[]) =>
  execFileSync(command, args, { encoding: "utf8", maxBuffer: 1 << 26 });

/** For a program that was linked with `LINKER_FLAGS`. */
export function imageOf(program: string, recordedPath: string): Image {
  const buildId = /Build ID: (\w+)/.exec(run("readelf", "-n", program))?.[1];
  if (!buildId) throw new Error(`${program} has no build id`);
  const codeSize = Number(/LOAD(?: +\w+){3} +(\w+)/.exec(run("readelf", "-lW", program))?.[1]);
  const size = PAGE * Math.ceil(codeSize / PAGE);
  return { path: recordedPath, file: readFileSync(program), buildId, start: BASE, size, offset: 0 };
}

/** Runs a command. What it executes outside the image, as in a loader, is left out. */
export function stepsOf(image: Image, ...command: string[]): Step[] {
  const addresses = executedAddresses(command).filter(
    (ip) => ip >= image.start && ip < image.start + BigInt(image.size),
  );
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

function executedAddresses(command: string[]) {
  const folder = mkdtempSync(join(tmpdir(), "itrace-sample-"));
  try {
    run("gcc", "-o", join(folder, "step"), fileURLToPath(new URL("step.c", import.meta.url)));
    return run(join(folder, "step"), ...command)
      .trim()
      .split("\n")
      .map(BigInt);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
