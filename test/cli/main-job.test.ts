import { spawnSync } from "node:child_process";
import { existsSync, linkSync, openSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { assemble } from "../../src/testing/encode/assembler.js";
import { ByteWriter } from "../../src/testing/encode/byte-writer.js";
import { elfImage, installImage } from "../../src/testing/encode/elf-writer.js";
import { RECORD } from "../../src/testing/encode/perf-data-writer.js";
import { FEATURE } from "../../src/testing/encode/perf-setup.js";
import { COMMAND, input, itrace, linesOf, textOf } from "../support/itrace.js";
import { type Flow, recordFlow } from "../support/record-flow.js";
import { recordScenario } from "../support/scenarios.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const flow: Flow = {
  code: "main: call f; done: syscall   f: ret",
  cpus: 1,
  packets: (p) => p.psb("main", { tsc: 1_000_000_123 }).tnt("T").pgd(),
};
const recording = recordFlow(flow);
const TEXT = `\
            demo  1000 [000]     1.000000:          1  branches:u:            401000 main+0x0 (/bin/demo) =>           401007 f+0x0 (/bin/demo)
            demo  1000 [000]     1.000000:          1      return:            401007 f+0x0 (/bin/demo) =>           401005 done+0x0 (/bin/demo)
            demo  1000 [000]     1.000000:          1  branches:u:            401005 done+0x0 (/bin/demo) =>                0 [unknown] ([unknown])
`;
const success = { status: 0, stdout: TEXT, stderr: "" };

describe("input", () => {
  test.each([
    ["a bare file", [recording.path], {}],
    ["-i", ["-i", recording.path], {}],
    ["perf.data by default", [], { cwd: recording.folder }],
    ["standard input", ["-i", "-"], { input: readFileSync(recording.path) }],
  ])("%s", (_, args, options) => {
    expect(itrace([...args, "--symfs", recording.symfs], options)).toMatchObject(success);
  });

  test("what -o writes to a file or a pipe prints the same", () => {
    const path = join(recording.folder, "calls.data");
    expect(itrace([...input(recording), "--itrace=cr", "-o", path])).toMatchObject({ ...success, stdout: "" });
    expect(itrace(input({ ...recording, path }))).toMatchObject(success);
    const { bytes } = itrace([...input(recording), "-o", "-"]);
    expect(itrace(input({ ...recording, path: "-" }), { input: bytes })).toMatchObject(success);
  });

  test("without PT, its ordinary samples are printed, with a notice", () => {
    const { path, symfs } = recordFlow({
      code: flow.code,
      cpus: 1,
      attrs: [{ name: "cycles" }],
      records: (file) => file.sample("cycles", { ip: 0x401007n, time: 5 }),
    });
    const bytes = readFileSync(path);
    let at = Number(bytes.readBigUInt64LE(40));
    while (bytes.readUInt32LE(at) !== RECORD.auxtraceInfo) at += bytes.readUInt16LE(at + 6);
    bytes.writeUInt32LE(RECORD.finishedRound, at);
    writeFileSync(path, bytes);
    const { status, stdout, stderr } = itrace(input({ path, symfs }));
    expect([status, linesOf(stdout).length]).toEqual([0, 1]);
    expect(stdout).toMatch(/cycles: +401007 f\+0x0/);
    expect(stderr).toContain("no Intel PT");
  });
});

describe("flags mean what the library's options do", () => {
  const program = "main: call f; syscall; jnz main times=20; syscall exit   f: ret";
  const busy = recordScenario({ processes: [{ program, threads: [{}, {}] }, { program }] });
  test.each([
    [
      "--itrace=b --return-event --ns -F +flags",
      { itrace: "b", returnEvent: true, nanoseconds: true, fields: "+flags" },
    ],
    ["--no-return-event -S f --cpu 1-3", { returnEvent: false, symbols: ["f"], cpus: [1] }],
    ["--pid 1000 --time 50%/2", { pids: [1000], time: "50%/2" }],
    ["--tid 1001,2000 -F tid,ip --jobs 2", { tids: [1001, 2000], fields: "tid,ip" }],
  ])("%s", async (flags, options) => {
    const expected = await textOf(busy, options);
    expect(expected).not.toBe("");
    expect(itrace([...input(busy), ...flags.split(" ")])).toMatchObject({ ...success, stdout: expected });
  });
});

test.each([
  ["--insn-trace", "insn: c3"],
  ["--insn-trace=raw", "insn: c3"],
  ["--insn-trace=disasm", "\tret"],
])("%s may come just before the file", (flag, text) => {
  expect(linesOf(itrace([flag, ...input(recording)]).stdout)[1]).toContain(text);
});

test("percentages of --time are of the span in the header, as in perf", async () => {
  const { path, symfs } = recordFlow({
    ...flow,
    features: { [FEATURE.sampleTime]: new ByteWriter().u64(1_000_000_100).u64(1_000_000_200).bytes },
  });
  expect(await textOf({ path, symfs }, { time: "10%/3" })).toBe(TEXT);
  expect(await textOf({ path, symfs }, { time: "10%/10" })).toBe("");
});

test("a field that the samples lack is left out", async () => {
  const timeless = recordFlow({ ...flow, cpus: undefined });
  const text = await textOf(timeless, { itrace: "r", fields: "tid,time,ip,brstack" });
  expect(text.trim().split(/\s+/)).toEqual(["1000", "401007"]);
});

describe("exit status", () => {
  const oneLine = (words: string) => expect.stringMatching(new RegExp(`^itrace: [^\\n]*${words}[^\\n]*\\n$`));

  test.each([
    ["a missing file", ["absent.data"], "absent.data: no such file"],
    ["a file of another kind", [join(recording.symfs, "bin/demo")], "not a perf.data"],
    ["an output in a missing folder", [...input(recording), "-o", join(recording.folder, "no/out")], "no/out"],
  ])("1 for %s", (_, args, words) => {
    expect(itrace(args)).toMatchObject({ status: 1, stdout: "", stderr: oneLine(words) });
  });

  test.skipIf(!existsSync("/dev/full"))("1 for a full disk", () => {
    expect(itrace([...input(recording), "-o", "/dev/full"])).toMatchObject({ status: 1, stderr: oneLine("no space") });
  });

  test.each([
    ["--colour", "--colour"],
    ["--itrace=crk", "'k'"],
    ["-F ip,colour", "colour"],
    ["--jobs 0", "--jobs"],
    ["--shard 3/2", "--shard"],
    ["--cpu 2-1", "--cpu"],
    ["--time soon", "--time"],
    ["-i other.data", "other.data"],
    ["--insn-trace=hex", "--insn-trace=hex"],
  ])("2 for %s", (flags, words) => {
    const result = itrace([...input(recording), ...flags.split(" ")]);
    expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(words) });
  });

  test("2 for flags before the name of a command, which would not get them", () => {
    const result = itrace(["--symfs", recording.symfs, "graph", recording.path]);
    expect(result).toMatchObject({ status: 2, stdout: "", stderr: oneLine("itrace graph \\[flags") });
  });

  test("3 for a file that is cut short, after all that it holds, even with --quiet", () => {
    const bytes = readFileSync(recording.path);
    const dataEnd = Number(bytes.readBigUInt64LE(40) + bytes.readBigUInt64LE(48));
    const path = join(recording.folder, "cut.data");
    writeFileSync(path, bytes.subarray(0, dataEnd - 4));
    const { status, stdout, stderr } = itrace([...input({ ...recording, path }), "--quiet"]);
    expect([status, linesOf(stdout).length]).toEqual([3, 3]);
    expect(stderr).toContain("cut.data is damaged");
  });
});

describe("the closing summary", () => {
  const { path, image } = recordFlow({
    ...flow,
    packets: (p) => p.psb("main", { tsc: 100 }).tnt("T").pgd().pge("f").pgd().ovf(),
  });
  const args = [path, "--itrace=cr", "--symfs", temporaryFolder()];

  test("counts errors by kind, and says how to supply a missing binary", () => {
    const { status, stderr } = itrace(args);
    const [errors, missing, ...rest] = linesOf(stderr);
    expect([status, rest]).toEqual([0, []]);
    expect(errors).toMatch(/3 trace errors: 2 "Failed to get instruction".* 1 "Overflow packet"/);
    expect(missing).toMatch(new RegExp(`/bin/demo.*${image.buildId}.*--symfs.*--buildid-dir`));
  });

  test("is left out with --quiet", () => {
    expect(itrace([...args, "--quiet"])).toMatchObject({ status: 0, stderr: "" });
  });
});

test("the output is never the input, under any name", () => {
  const { path, symfs, folder } = recordFlow(flow);
  const before = readFileSync(path);
  linkSync(path, join(folder, "hard"));
  symlinkSync(path, join(folder, "soft"));
  for (const name of ["perf.data", "hard", "soft"]) {
    const { status, stderr } = itrace([...input({ path, symfs }), "-o", join(folder, name)]);
    expect(status).not.toBe(0);
    expect(stderr).toContain("input");
  }
  expect(readFileSync(path)).toEqual(before);
  expect(readdirSync(folder).sort()).toEqual(["hard", "perf.data", "soft", "symfs"]);
});

test.each(["inject", "-i -", "profile --ftrace -i -"])(
  "%s does not replace the file on its standard input",
  (words) => {
    const { path } = recordFlow(flow);
    const before = readFileSync(path);
    const args = [COMMAND, ...words.split(" "), "-o", path];
    const { status, stderr } = spawnSync(process.execPath, args, { stdio: [openSync(path, "r")], encoding: "utf8" });
    expect([status, stderr]).toEqual([1, `itrace: cannot write ${path}: it is the input\n`]);
    expect(readFileSync(path)).toEqual(before);
  },
);

test("control characters in names stay text, on both streams", () => {
  const code = assemble("main: call *");
  code.functions[0].name = "sym\x1b[2J\n";
  const image = elfImage("/bin/a\x1b]0;\n", code);
  const named = recordFlow({
    ...flow,
    packets: (p) => p.psb("main", { tsc: 100 }).tip(0x9000n).tnt("T"),
    records: (file, { symfs }) => {
      installImage(symfs, image);
      file
        .comm("a\r\n\x1b[31m\u009b")
        .mmap2(image)
        .mmap2({ ...image, start: 0x9000n, path: "/lib/\x07gone\n" });
    },
  });
  const { stdout, stderr } = itrace(input(named));
  expect([stdout, stderr].map((text) => linesOf(text).length)).toEqual([2, 2]);
  expect(stdout).toContain("sym\\x1b[2J\\x0a");
  expect(stderr).toContain("/lib/\\x07gone\\x0a");
  expect((stdout + stderr).replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
});
