import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { assemble } from "../../src/testing/encode/assembler.js";
import { elfImage, installImage } from "../../src/testing/encode/elf-writer.js";
import { RECORD } from "../../src/testing/encode/perf-data-writer.js";
import { all, COMMAND, input, itrace, SAMPLE_RECORDING, using } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const TEXT_COMMANDS = [
  "--itrace=crge",
  "graph",
  "profile",
  "latency -T *",
  "export --format folded --weight calls",
  "info",
];
const WRITERS = ["-o out", "graph -o out", "export --format perfetto -o out", "export --format parquet -o out"];
const sample = readFileSync(SAMPLE_RECORDING.path);
const dataEnd = Number(sample.readBigUInt64LE(40) + sample.readBigUInt64LE(48));

function savedAs(bytes) {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "perf.data"), bytes);
  return { ...SAMPLE_RECORDING, folder, path: join(folder, "perf.data") };
}

const argumentsOf = (command, recording) => [
  ...command.split(" "),
  ...(command === "dump" ? [recording.path] : input(recording)),
];
const run = (command, recording) => itrace(argumentsOf(command, recording), { cwd: recording.folder });

function runLimited(limit, command, recording) {
  const args = ["-c", `ulimit ${limit} && exec "$@"`, "sh", process.execPath, COMMAND];
  const options = { cwd: recording.folder, encoding: "utf8", maxBuffer: 1 << 28 } as const;
  return spawnSync("sh", [...args, ...argumentsOf(command, recording)], options);
}

describe("a file whose recorder was killed", () => {
  const killed = savedAs(Buffer.from(sample.subarray(0, dataEnd)).fill(0, 48, 56));

  test.each(["graph", "profile", "export --format folded", "dump"])("gives %s all that it holds", (command) => {
    const { status, stdout, stderr } = run(command, killed);
    expect([status, stdout]).toEqual([3, run(command, SAMPLE_RECORDING).stdout]);
    expect(stderr).toContain(`damaged at offset ${dataEnd}: the recorder did not finish`);
  });

  test("is described, and is injected into a sound file", () => {
    expect(run("info", killed)).toMatchObject({ status: 3, stdout: expect.stringContaining("per-cpu") });
    expect(run("-o out", killed).status).toBe(3);
    const injected = run("-F tid,time,ip", { ...killed, path: "out" });
    expect(injected).toMatchObject({ status: 0, stdout: run("-F tid,time,ip", SAMPLE_RECORDING).stdout });
  });
});

test("damage is reported even if it makes the run fail", () => {
  const { stderr } = run("profile", savedAs(sample.subarray(0, Number(sample.readBigUInt64LE(40)) + 20)));
  expect(stderr).toContain("damaged at offset");
  expect(stderr).toContain("this recording has none");
});

test("a view reads a recording in gzip", () => {
  const { stdout } = run("profile", SAMPLE_RECORDING);
  expect(run("profile", savedAs(gzipSync(sample)))).toMatchObject({ status: 0, stdout });
});

describe("control characters in names stay text", () => {
  const code = assemble("main: call f; syscall   f: ret");
  code.functions[1].name = "evil\x1b[2J\r\u009b";
  const image = elfImage("/bin/a\x1b]0;\x07", code);
  const recording = recordFlow({
    cpus: 1,
    code: "main: call f; syscall   f: ret",
    packets: (p) => p.psb("main", { tsc: 100 }).tnt("T").pgd(),
    records(file, { symfs }) {
      installImage(symfs, image);
      file.comm("evil\x1b[31m\u009b\x7f").mmap2(image);
    },
  });
  const more = [
    "info --json",
    "profile --json",
    "export --format svg --weight calls",
    "--json",
    "--show-mmap-events --show-task-events",
  ];

  test.each([...TEXT_COMMANDS, ...more])("in %s", (command) => {
    const { status, stdout, stderr } = run(command, recording);
    expect([status, stdout]).toEqual([0, expect.stringContaining("evil")]);
    expect((stdout + stderr).replace(/[\n\t]/g, "")).not.toMatch(/\p{Cc}/u);
  });
});

test.each(["--itrace=crge", "info"])("%s opens no FIFO that a recording names, and stays in --symfs", (command) => {
  const paths = ["/tmp/fifo", "/tmp/jit-1000.dump", "//anon", "/../outside"];
  const starts = paths.map((_, index) => 0x500000n + 0x1000n * BigInt(index));
  const recording = recordFlow({
    code: "main: jmp *",
    packets: (p) => starts.reduce((trace, start) => trace.psb("main").tip(start).pgd(), p),
    records(file, { symfs }) {
      mkdirSync(join(symfs, "tmp"));
      execFileSync("mkfifo", ["fifo", "jit-1000.dump", "perf-1000.map"], { cwd: join(symfs, "tmp") });
      writeFileSync(join(symfs, "../outside"), "\x0f\x05");
      for (const [index, path] of paths.entries()) file.mmap2({ path, start: starts[index], size: 4096 });
    },
  });
  const { status, stdout, stderr } = run(command, recording);
  expect(status).toBe(0);
  expect(stdout + stderr).toMatch(/\/tmp\/fifo.*not a regular file/);
  expect(stdout + stderr).toMatch(/\/\.\.\/outside was not found/);
});

describe.each(WRITERS)("%s", (command) => {
  test("leaves an earlier file as it was when there is no room", () => {
    const recording = savedAs(sample);
    writeFileSync(join(recording.folder, "out"), "earlier");
    const { status, stderr } = runLimited("-f 1", command, recording);
    expect([status, stderr]).toEqual([1, "itrace: cannot write out: file too large\n"]);
    expect(readdirSync(recording.folder).sort()).toEqual(["out", "perf.data"]);
    expect(readFileSync(join(recording.folder, "out"), "utf8")).toBe("earlier");
  });

  test("refuses to replace its input", () => {
    const recording = savedAs(sample);
    const { status, stderr } = run(command.replace(/out$/, "perf.data"), recording);
    expect([status, stderr]).toEqual([1, "itrace: cannot write perf.data: it is the input\n"]);
    expect(readFileSync(recording.path).equals(sample)).toBe(true);
  });
});

test.each(["--itrace=cr", "profile", "export --format folded", "info"])(
  "%s refuses to replace a traced binary",
  (words) => {
    const { path, symfs } = recordFlow({ code: "main: syscall", packets: (p) => p.psb("main").pgd() });
    const binary = join(symfs, "bin/demo");
    const before = readFileSync(binary);
    const args = [
      "-c",
      '"$@" >> "$0"',
      binary,
      process.execPath,
      COMMAND,
      ...words.split(" "),
      ...input({ path, symfs }),
    ];
    const message = (output) => `itrace: cannot write ${output}: it is the input ${binary}\n`;
    expect(spawnSync("sh", args, { encoding: "utf8" })).toMatchObject({ status: 1, stderr: message("the output") });
    if (words !== "info") {
      const { status, stderr } = spawnSync(process.execPath, [...args.slice(4), "-o", binary], { encoding: "utf8" });
      expect([status, stderr]).toEqual([1, message(binary)]);
    }
    expect(readFileSync(binary)).toEqual(before);
  },
);

test.each(["script", "info"])("the output of %s is not appended to the input", (command) => {
  const recording = savedAs(sample);
  const args = ["-c", '"$@" >> perf.data', "sh", process.execPath, COMMAND, command, ...input(recording)];
  const { status, stderr } = spawnSync("sh", args, { cwd: recording.folder, encoding: "utf8" });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^itrace: cannot write the output: it is the input/)]);
  expect(readFileSync(recording.path).equals(sample)).toBe(true);
});

test("a list of symbols may have a BOM, CRLF, blank lines and no final newline", () => {
  const recording = savedAs(sample);
  writeFileSync(join(recording.folder, "list"), "\ufefffibonacci\r\n\r\nlookup");
  const { stdout } = run("-S fibonacci,lookup", recording);
  expect(stdout).toMatch(/fibonacci.*lookup|lookup.*fibonacci/s);
  expect(run("-S file://list", recording)).toMatchObject({ status: 0, stdout });
});

test("too many trace buffers are refused by name", () => {
  const recording = recordFlow({
    code: "main: syscall",
    records(file) {
      const body = Buffer.alloc(40);
      body.writeUInt32LE(8);
      for (let index = 0; index <= 65_536; index++) {
        body.writeUInt32LE(index, 24);
        file.record(RECORD.auxtrace, body);
        // These eight bytes serve as its trace.
        file.round();
      }
    },
  });
  expect(run("info", recording)).toMatchObject({ status: 1, stderr: expect.stringContaining("65536 trace buffers") });
});

test("a binary that is replaced before it is first read is an error", async () => {
  const recording = recordFlow({
    code: "main: call f; syscall   f: ret",
    packets: (p) => p.psb("main").tnt("T").pgd(),
  });
  const other = installImage(recording.symfs, elfImage("/bin/other", assemble("main: syscall")));
  const replaceAndRead = async (opened) => {
    // File times lag by up to a tick of the kernel.
    await setTimeout(30);
    renameSync(other, join(recording.symfs, "bin/demo"));
    return all(opened.events());
  };
  await expect(using(recording, replaceAndRead)).rejects.toThrow("demo changed after the recording was opened");
});

describe("where WebAssembly cannot have its address space", () => {
  const TIGHT = "-v 2000000";

  test("the output is the same", () => {
    const { stdout } = run("--itrace=cr", SAMPLE_RECORDING);
    expect(runLimited(TIGHT, "--itrace=cr", SAMPLE_RECORDING)).toMatchObject({ status: 0, stdout });
  });

  test("Rust names stay mangled, with a notice", () => {
    const recording = recordFlow({
      code: "main: call _RNvC1a1f   _RNvC1a1f: syscall",
      packets: (p) => p.psb("main").pgd(),
    });
    const { status, stdout, stderr } = runLimited(TIGHT, "--itrace=cr", recording);
    expect([status, stdout]).toEqual([0, expect.stringContaining("_RNvC1a1f")]);
    expect(stderr).toMatch(/stay mangled.*ulimit -v/);
  });

  test("a recording in xz is not called corrupt", () => {
    const { status, stderr } = runLimited(TIGHT, "info", savedAs(Buffer.from("\xfd7zXZ\0".padEnd(64), "latin1")));
    expect([status, stderr]).toEqual([1, expect.stringContaining("needs more address space")]);
  });
});
