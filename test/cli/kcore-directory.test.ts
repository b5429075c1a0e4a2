// Recordings as `perf record --kcore` writes them: a directory with a copy of the kernel.

import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { assemble } from "../../src/testing/encode/assembler.js";
import { elfImage } from "../../src/testing/encode/elf-writer.js";
import { Packets } from "../../src/testing/encode/packets.js";
import { PerfDataWriter } from "../../src/testing/encode/perf-data-writer.js";
import { COMMAND, itrace, linesOf } from "../support/itrace.js";
import { hasPerf, perf } from "../support/perf.js";
import { KERNEL_BASE } from "../support/record-flow.js";
import { temporaryFolder } from "../support/temporary-folder.js";

function recordKernel() {
  const kernel = assemble("_text: skip 16; entry: call work; sysret   work: nop; ret", { base: KERNEL_BASE });
  const folder = temporaryFolder();
  const path = join(folder, "perf.data");
  const copy = join(path, "kcore_dir");
  mkdirSync(copy, { recursive: true });
  const { start, size, file: kcore } = elfImage("", kernel, { buildId: "" });
  writeFileSync(join(copy, "kcore"), kcore);
  writeFileSync(join(copy, "modules"), "");
  writeFileSync(
    join(copy, "kallsyms"),
    kernel.functions.map((it) => `${it.address.toString(16)} T ${it.name}\n`).join(""),
  );
  new PerfDataWriter(join(path, "data"), { kernel: true, cpus: 1, tids: [-1] })
    .mmap({ path: "[kernel.kallsyms]_text", start, size, offset: start }, { pid: -1, tid: 0 })
    .comm("first")
    .itraceStart({ time: 1 })
    .trace(new Packets(kernel).psb("entry", { tsc: 10 }).tnt("T").pgd().bytes)
    .round()
    .close();
  return { folder, path, copy };
}

describe("the injected form", () => {
  const FIELDS = ["-F", "ip,sym,insn"];
  const words = (text: string) => linesOf(text).map((line) => line.trim().split(/\s+/).slice(1).join(" "));

  test("is one file that has the kernel's names and code without the original", () => {
    const { folder, path } = recordKernel();
    const [first, moved, second] = ["first", "moved", "second"].map((name) => join(folder, name));
    const wanted = itrace([path, "--itrace=i1i", ...FIELDS]).stdout;
    expect(words(wanted)).toContain("work insn: 90");
    itrace([path, "--itrace=i1i", "-o", first]);
    rmSync(path, { recursive: true });
    renameSync(first, moved);
    expect(statSync(moved).isFile()).toBe(true);
    expect(itrace([moved, ...FIELDS])).toMatchObject({ stdout: wanted, stderr: "" });
    itrace([moved, "-o", second]);
    expect(itrace([second, ...FIELDS]).stdout).toBe(wanted);
  });

  test.skipIf(!hasPerf).each(["file", "pipe"])("is read by perf, as a %s", (mode) => {
    const { folder, path, copy } = recordKernel();
    const output = join(folder, "calls.data");
    if (mode === "file") itrace([path, "--itrace=cr", "-o", output]);
    else writeFileSync(output, itrace([path, "--itrace=cr", "-o", "-"]).bytes);
    const names = words(perf(["script", "-i", output, "--kallsyms", join(copy, "kallsyms"), "-F", "ip,sym"]));
    expect(names.slice(0, 2)).toEqual(["entry", "work"]);
  });
});

describe("a part that may not be read", () => {
  /** Root may read anything, so it runs a copy of the command as nobody. */
  function runWithout(part: string) {
    const { folder, path } = recordKernel();
    cpSync(dirname(COMMAND), join(folder, "dist"), { recursive: true });
    chmodSync(folder, 0o755);
    chmodSync(join(path, part), 0);
    const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};
    const result = spawnSync(process.execPath, ["dist/itrace.cjs", "perf.data"], { cwd: folder, ...user });
    chmodSync(join(path, part), 0o700);
    return { status: result.status, message: linesOf(`${result.stderr}`)[0] };
  }
  const ADVICE = "permission denied; if it was recorded with sudo, make it yours: sudo chown -R $USER perf.data";

  test.each([".", "data"])("fails the run, with what to do (%s)", (part) => {
    expect(runWithout(part)).toEqual({ status: 1, message: `itrace: cannot read perf.data/data: ${ADVICE}` });
  });

  test.each([
    ["kcore_dir", "kallsyms"],
    ["kcore_dir/kcore", "kcore"],
  ])("gets a notice if it is the kernel's copy (%s)", (part, file) => {
    const message = `itrace: cannot read the copy of the kernel, perf.data/kcore_dir/${file}: ${ADVICE}`;
    expect(runWithout(part)).toEqual({ status: 0, message });
  });
});
