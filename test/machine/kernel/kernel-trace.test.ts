import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble } from "../../../src/testing/encode/assembler.js";
import { ByteWriter } from "../../../src/testing/encode/byte-writer.js";
import { elfImage } from "../../../src/testing/encode/elf-writer.js";
import { PerfDataWriter } from "../../../src/testing/encode/perf-data-writer.js";
import { fuzzRuns, mutationsOf } from "../../support/fuzz.js";
import { textOf } from "../../support/itrace.js";
import { hasPerf, perfBranches } from "../../support/perf.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { lacks } from "../../support/tools.js";
import { decoded } from "../decoded.js";
import { BUILD_ID, BY_KERNEL, FLOW, kallsymsOf, MODULE_BASE, put, recordKernel, simple } from "./record-kernel.js";

const [MMAP, KSYMBOL, TEXT_POKE] = [1, 17, 20];
const KERNEL_MODE = 1;
const DIR_FORMAT = 24;

const spelled = (rows) => rows.map(({ tid, from, to, ip = from, addr = to }) => `${tid} ${ip}→${addr}`);
function expectAsPerf(recording, rows) {
  const { branches, errors } = perfBranches(recording);
  expect(errors).toEqual([]);
  expect(spelled(rows)).toEqual(spelled(branches.filter(({ from, to }) => from && to)));
}

test("a 32-bit kernel whose MMAP record reaches to the end of 64 bits holds its samples", async () => {
  const path = join(temporaryFolder(), "perf.data");
  const start = 0xc0100000n;
  const mmap = new ByteWriter()
    .u32(-1, 0)
    .u64(start, 2n ** 64n - 1n - start, start)
    .text("[kernel.kallsyms]_stext");
  new PerfDataWriter(path, { cpus: 1, attrs: [{ name: "cycles" }] })
    .sideband(MMAP, mmap, BY_KERNEL, KERNEL_MODE)
    .sample("cycles", { ip: start + 16n, time: 5 })
    .close();
  expect(await textOf({ path }, { fields: "ip,dso" })).toContain("c0100010 ([kernel.kallsyms])");
});

describe("the kernel's files", () => {
  test.skipIf(!hasPerf)("vmlinux is moved to where KASLR put it, as in perf", async () => {
    const recording = simple();
    const { flow, rows, missing } = await decoded(recording, { vmlinux: recording.vmlinux });
    expect({ flow, missing }).toEqual({ flow: FLOW, missing: [] });
    expectAsPerf(recording, rows);
  });

  test("vmlinux is found under the symfs by the kernel's release", async () => {
    const recording = simple();
    cpSync(recording.vmlinux, join(recording.symfs, "boot/vmlinux-6.1.0-simulated"));
    expect((await decoded(recording)).flow).toEqual(FLOW);
  });

  test("a vmlinux of another build gives neither code nor names, and both ids are reported", async () => {
    const recording = simple();
    const vmlinux = put(
      join(recording.folder, "other"),
      elfImage("", recording.linked, { buildId: "cd".repeat(20) }).file,
    );
    const { flow, missing } = await decoded(recording, { vmlinux });
    expect(flow).toEqual(["error 5"]);
    expect(missing).toEqual([expect.stringMatching(/build id (ab){20}.*build id (cd){20}/)]);
  });

  test("this machine's kernel is not taken for the recorded one", async () => {
    const { rows, missing } = await decoded({ path: simple().path });
    expect(rows.map((row) => [row.text, row.place])).toEqual([["error 5", "ffffffff9f400010"]]);
    expect(missing).toEqual([expect.stringContaining("was not found; record with perf record --kcore")]);
  });

  test.each([false, true])("a directory brings its kcore (without an MMAP record: %s)", async (withoutMmap) => {
    const recording = simple({ withoutMmap });
    recording.addKcore();
    expect((await decoded({ path: recording.folder })).flow).toEqual(FLOW);
  });

  test.skipIf(!hasPerf)("perf reads the same branches from such a directory", async () => {
    const recording = simple({ features: { [DIR_FORMAT]: new ByteWriter().u64(0).bytes } });
    put(join(dirname(recording.addKcore()), "modules"), "");
    const directory = { path: recording.folder, symfs: "/", timed: true };
    expectAsPerf(directory, (await decoded(directory)).rows);
  });

  test("of the copies in the build-id cache, that of the recorded boot is used", async () => {
    const recording = simple();
    const cache = join(recording.folder, "cache");
    recording.addKcore(join(cache, "[kernel.kcore]", BUILD_ID, "2024010100000000"));
    recording.addKcore(join(cache, "[kernel.kcore]", BUILD_ID, "2025010100000000"), recording.linked);
    expect((await decoded(recording, { buildIdDir: cache })).flow).toEqual(FLOW);
  });

  test("kallsyms of another boot gives names, and says that code is lacking", async () => {
    const recording = simple();
    const kallsyms = recording.addKcore(join(recording.folder, "copy"), recording.linked);
    const { rows, missing } = await decoded(recording, { kallsyms });
    expect(rows.map((row) => [row.text, row.place])).toEqual([["error 5", "entry"]]);
    expect(missing).toEqual([expect.stringContaining("but not all the code that ran")]);
  });

  test.each(["linux", "kcore_dir/kcore", "kcore_dir/kallsyms"])("damage to %s does not end the run", async (name) => {
    const recording = simple();
    if (name !== "linux") recording.addKcore();
    const path = join(recording.folder, name);
    const sound = readFileSync(path);
    const ranges = [
      [0, Math.min(200, sound.length)],
      [Math.max(0, sound.length - 500), sound.length],
    ];
    const property = fc.asyncProperty(mutationsOf(sound, ranges), async (bytes) => {
      put(path, bytes);
      await expect(decoded({ path: recording.folder }, { vmlinux: recording.vmlinux })).resolves.toHaveProperty("flow");
    });
    await fc.assert(property, fuzzRuns(10));
  });

  test("a file that was asked for must be there", async () => {
    await expect(decoded(simple(), { kallsyms: "/no/such" })).rejects.toThrow("cannot read /no/such: no such file");
  });
});

describe("code that changes", () => {
  const poke = (file, time, address, before, after) => {
    const [old, next] = [before, after].map((it) => Buffer.from(it, "hex"));
    file.sideband(
      TEXT_POKE,
      new ByteWriter().u64(address).u16(old.length, next.length).raw(old).raw(next),
      { time },
      1,
    );
  };
  const [NOP, JUMP] = ["0f1f440000", "e903000000"];
  const twice = (site, write) =>
    recordKernel(`entry: nop; site: ${site}; sysret   other: sysret`, (file, packets, code) => {
      write(file, code.address("site"));
      const trace = packets().psb("entry", { tsc: 10 }).tip("entry").pgd().tsc(3000).pge("entry").tip("entry").pgd();
      file.trace(trace.bytes, { time: 4000 });
    });
  const POKED = ["site+5→entry", "site→other", "other→entry", "site→other"];

  test.skipIf(!hasPerf)("TEXT_POKE turns a nop into a jmp at its time, as in perf", async () => {
    const recording = twice("nop 5", (file, site) => poke(file, 2000, site, NOP, JUMP));
    const { flow, rows } = await decoded(recording, { vmlinux: recording.vmlinux });
    expect(flow).toEqual(POKED);
    expectAsPerf(recording, rows);
  });

  test("a copy that was made after the poke still has the old bytes before it", async () => {
    const recording = twice("jmp other", (file, site) => poke(file, 2000, site, NOP, JUMP));
    expect((await decoded(recording, { vmlinux: recording.vmlinux })).flow).toEqual(POKED);
  });

  test("pokes of parts of an instruction add up", async () => {
    const recording = twice("nop 5", (file, site) => {
      poke(file, 2000, site + 1n, NOP.slice(2), JUMP.slice(2));
      poke(file, 2001, site, "0f", "e9");
    });
    expect((await decoded(recording, { vmlinux: recording.vmlinux })).flow).toEqual(POKED);
  });

  test("a trampoline has the name of its KSYMBOL and the code of its poke, until it is unregistered", async () => {
    const stub = assemble("stub: jmp.s .end; nop; .end: ret", { base: MODULE_BASE });
    const recording = recordKernel("entry: call *; sysret", (file, packets) => {
      const ksymbol = (time, flags) =>
        file.sideband(KSYMBOL, new ByteWriter().u64(stub.base).u32(4).u16(2, flags).text("tramp"), { time }, 1);
      ksymbol(5, 0);
      poke(file, 6, stub.base, "", stub.bytes.toString("hex"));
      ksymbol(20, 1);
      const trace = packets(stub).psb("entry", { tsc: 10 }).tip("stub").tnt("T").pgd();
      file.trace(trace.tsc(30).pge("stub").tip("entry").bytes, { time: 40 });
    });
    const { flow } = await decoded(recording, { vmlinux: recording.vmlinux });
    expect(flow).toEqual(["entry→tramp", "tramp→tramp+3", "tramp+3→entry+2", "error 5"]);
  });
});

describe("modules", () => {
  const module = assemble("plain: jmp.s .on; nop; .on: ret   linked: call plain; ret   keyed: nop 5; ret", {
    base: MODULE_BASE,
  });
  const calling = (path, target) =>
    recordKernel("entry: call *; sysret", (file, packets) => {
      file.mmap({ path, start: MODULE_BASE, size: 4096 }, BY_KERNEL);
      file.trace(packets(module).psb("entry", { tsc: 10 }).tip(target).tnt("T").pgd().bytes);
    });
  const KO = `
    .text
    .type plain, @function; plain: jmp 1f; nop; 1: ret; .size plain, .-plain
    .type linked, @function; linked: call printk; ret; .size linked, .-linked
    .type keyed, @function; keyed: .byte 0x0f, 0x1f, 0x44, 0, 0; ret; .size keyed, .-keyed
    .section __jump_table, "aw"; .long keyed - ., plain - .; .quad 0`;
  const PACK = {
    "": (it) => it,
    ".gz": gzipSync,
    ".xz": (input) => execFileSync("xz", { input }),
    ".zst": (input) => execFileSync("zstd", { input }),
  };
  async function viaFile(suffix, target) {
    const path = `/lib/modules/6.1/my-mod.ko${suffix}`;
    const recording = calling(path, target);
    const object = join(recording.folder, "mod.o");
    execFileSync("as", ["-o", object], { input: `${KO}\n` });
    put(join(recording.symfs, path), PACK[suffix](readFileSync(object)));
    return decoded(recording, { vmlinux: recording.vmlinux });
  }

  test.skipIf(lacks("as", "xz", "zstd")).each(Object.keys(PACK))("a .ko%s gives code and names", async (suffix) => {
    expect((await viaFile(suffix, "plain")).flow).toEqual(["entry→plain", "plain→plain+3", "plain+3→entry+2"]);
  });

  test.skipIf(lacks("as")).each(["linked", "keyed"])("the %s code of a .ko is not followed", async (target) => {
    const { flow, missing } = await viaFile("", target);
    expect(flow.slice(0, 2)).toEqual([`entry→${target}`, "error 5"]);
    expect(missing).toEqual([expect.stringContaining("record with perf record --kcore")]);
  });

  test.skipIf(lacks("as"))("a damaged .ko costs code or names, not the run", async () => {
    const recording = calling("/my.ko", "plain");
    const object = join(recording.symfs, "my.ko");
    execFileSync("as", ["-o", object], { input: `${KO}\n` });
    const property = fc.asyncProperty(mutationsOf(readFileSync(object)), async (bytes) => {
      put(object, bytes);
      expect((await decoded(recording, { vmlinux: recording.vmlinux })).flow[0]).toMatch(/^entry→/);
    });
    await fc.assert(property, fuzzRuns(20));
  });

  test("kallsyms names a module by its file's name", async () => {
    const recording = calling("/lib/modules/6.1/my-mod.ko.xz", "linked");
    const kallsyms = put(
      join(recording.folder, "symbols"),
      kallsymsOf(recording.running) + kallsymsOf(module, "my_mod"),
    );
    const { rows } = await decoded(recording, { vmlinux: recording.vmlinux, kallsyms });
    expect(rows[0]).toMatchObject({ text: "entry→linked", file: "/lib/modules/6.1/my-mod.ko.xz" });
  });
});

test.skipIf(!hasPerf)("the thread changes at __switch_to, between its two records, as in perf", async () => {
  const source = `schedule: call __perf_event_task_sched_out; jz .go; .go: call __switch_to; jz .end; .end: sysret
    __perf_event_task_sched_out: ret   __switch_to: ret`;
  const recording = recordKernel(source, (file, packets) => {
    file.comm("second", { pid: 2000 });
    file.switch("out", { time: 15 }, { pid: 2000 }).switch("in", { time: 45, pid: 2000 }, { pid: 1000 });
    const trace = packets()
      .psb("schedule", { tsc: 10 })
      .tnt("T")
      .tsc(20)
      .tnt("T")
      .tsc(30)
      .tnt("T")
      .tsc(50)
      .tnt("T")
      .pgd();
    file.trace(trace.bytes, { time: 60 });
  });
  const { rows } = await decoded(recording, { vmlinux: recording.vmlinux });
  expect(rows.map(({ comm, text }) => `${comm} ${text}`)).toEqual([
    "first schedule→__perf_event_task_sched_out",
    "first __perf_event_task_sched_out→schedule+5",
    "first schedule+5→schedule+11",
    "first schedule+11→__switch_to",
    "second __switch_to→schedule+16",
    "second schedule+16→schedule+22",
  ]);
  expectAsPerf(recording, rows);
});
