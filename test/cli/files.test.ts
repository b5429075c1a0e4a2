// The files and descriptors that a run reads and writes.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { generateRecording } from "../bench/generate.js";
import { all, COMMAND, input, itrace, SAMPLE_RECORDING, using } from "../support/itrace.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { lacks, run } from "../support/tools.js";

const sample = input(SAMPLE_RECORDING);
const profile = itrace(["profile", ...sample]).stdout;

function put(contents, mode = 0o644) {
  const path = join(temporaryFolder(), "file");
  fs.writeFileSync(path, contents, { mode });
  return path;
}

/** Runs the command with a file, opened with `flags`, as its descriptors 1 and 3. */
function redirected(args: string[], path: string, flags: string) {
  const fd = fs.openSync(path, flags);
  const { ino } = fs.fstatSync(fd);
  const { status, stderr } = spawnSync(process.execPath, [COMMAND, ...args], { stdio: ["ignore", fd, "pipe", fd] });
  fs.closeSync(fd);
  expect(fs.statSync(path).ino).toBe(ino);
  return { status, stderr: `${stderr}`, bytes: fs.readFileSync(path) };
}

describe("-o that names a descriptor", () => {
  const link = join(temporaryFolder(), "link");
  fs.symlinkSync("/dev/stdout", link);

  test.each(["/dev/stdout", "/dev/fd/3", "/proc/self/fd/1", "/proc/thread-self/fd/1", link])("appends (%#)", (name) => {
    expect(`${redirected(["profile", ...sample, "-o", name], put("keep\n"), "a").bytes}`).toBe(`keep\n${profile}`);
  });

  test("reaches a socket, which cannot be opened by its name", () => {
    expect(itrace(["profile", ...sample, "-o", "/dev/stdout"]).stdout).toBe(profile);
  });

  test("keeps what another process has written", () => {
    const path = put("keep\n");
    const fd = fs.openSync(path, "a");
    itrace(["profile", ...sample, "-o", `/proc/${process.pid}/fd/${fd}`]);
    fs.writeSync(fd, "more\n");
    fs.closeSync(fd);
    expect(fs.readFileSync(path, "utf8")).toBe(`keep\n${profile}more\n`);
  });

  test("gives a perf.data file after >, and a pipe-mode one after >>", () => {
    const file = put("");
    itrace([...sample, "-o", file]);
    const args = [...sample, "-o", "/dev/stdout"];
    expect(redirected(args, put(""), "w").bytes.equals(fs.readFileSync(file))).toBe(true);
    expect(redirected(args, put(""), "a").bytes.equals(itrace([...sample, "-o", "-"]).bytes)).toBe(true);
  });

  test("is refused if it leads to the input", () => {
    const original = fs.readFileSync(SAMPLE_RECORDING.path);
    const path = put(original);
    const { status, stderr, bytes } = redirected(["profile", path, "-o", "/dev/stdout"], path, "a");
    expect([status, stderr, bytes.equals(original)]).toEqual([1, expect.stringContaining("it is the input"), true]);
  });
});

test("-o refuses a read-only file", () => {
  const path = put("earlier", 0o444);
  const stderr = `itrace: cannot write ${path}: it is read-only\n`;
  expect(itrace(["profile", ...sample, "-o", path])).toMatchObject({ status: 1, stderr });
  expect(fs.readFileSync(path, "utf8")).toBe("earlier");
});

test("standard input that does not block is read", async () => {
  const recorded = generateRecording(temporaryFolder(), { bytes: 200_000 });
  const fifo = join(temporaryFolder(), "fifo");
  execFileSync("mkfifo", [fifo]);
  const reader = fs.openSync(fifo, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  const writer = fs.createWriteStream("", { fd: fs.openSync(fifo, "w") });
  // Node would make a child's own standard input block, so the shell puts the descriptor there.
  const words = [process.execPath, COMMAND, "profile", "-", "--symfs", recorded.symfs];
  const child = spawn("sh", ["-c", 'exec "$@" <&3', "sh", ...words], { stdio: ["ignore", "pipe", "inherit", reader] });
  const [output, exit] = [text(child.stdout), once(child, "exit")];
  fs.closeSync(reader);
  const recording = fs.readFileSync(recorded.path);
  // More than a pipe holds, so the command is reading by the time that this is written.
  await new Promise((resolve) => writer.write(recording.subarray(0, -8), resolve));
  await setTimeout(300);
  writer.end(recording.subarray(-8));
  expect([await exit, await output]).toEqual([[0, null], itrace(["profile", ...input(recorded)]).stdout]);
});

describe("a recording that is open", () => {
  const copy = () => ({ ...SAMPLE_RECORDING, path: put(fs.readFileSync(SAMPLE_RECORDING.path)) });
  function scribble(path: string) {
    const fd = fs.openSync(path, "r+");
    fs.writeSync(fd, Buffer.alloc(4096), 0, 4096, fs.fstatSync(fd).size >> 1);
    // The file system's clock may not have moved since the file was made.
    fs.futimesSync(fd, 1, 1);
    fs.closeSync(fd);
  }

  test.each([1, 2])("fails the run if it is overwritten meanwhile (%i jobs)", async (jobs) => {
    const recorded = generateRecording(temporaryFolder(), { bytes: 2_000_000 });
    const options = { jobs, windowBytes: 20_000, fields: "ip", onProgress: () => scribble(recorded.path) };
    const printing = using(recorded, (recording) => recording.print("/dev/null", options), options);
    await expect(printing).rejects.toMatchObject({
      code: "READ_FAILED",
      message: `${recorded.path} changed while it was being read`,
    });
  });

  test("may be renamed and replaced, as the next perf record does", async () => {
    const recorded = copy();
    await using(recorded, async (recording) => {
      const before = (await all(recording.events())).length;
      fs.renameSync(recorded.path, `${recorded.path}.old`);
      fs.writeFileSync(recorded.path, "another");
      expect([before > 0, (await all(recording.events())).length]).toEqual([true, before]);
    });
  });
});

describe("function_graph text", () => {
  const GRAPH = " 0)               |  vfs_read() {\n 0)   0.250 us    |    rw_verify_area();\n 0)   1.500 us    |  }\n";
  const wanted = itrace(["profile", put(GRAPH)]).stdout;
  const packed = (tool: string) => run(tool, ["-c"], Buffer.from(GRAPH));

  test("is recognized after a prompt", () => {
    expect(wanted).toMatch(/1\.500.*vfs_read/);
    expect(itrace(["profile", put(`➜  tracing cat trace\n${GRAPH}`)]).stdout).toBe(wanted);
    expect(itrace(["profile", put(`\x1b[1;32m$\x1b[0m cat trace\n${GRAPH}`)]).stdout).toBe(wanted);
  });

  test("is read in gzip, from a file or a pipe", () => {
    expect(itrace(["profile", put(gzipSync(GRAPH))]).stdout).toBe(wanted);
    expect(itrace(["profile", "--ftrace", "-"], { input: gzipSync(GRAPH) }).stdout).toBe(wanted);
  });

  test.skipIf(lacks("zstd", "xz")).each(["zstd", "xz"])("is read in %s", (tool) => {
    expect(itrace(["profile", put(packed(tool))]).stdout).toBe(wanted);
  });

  test("is refused if its gzip is cut short", () => {
    const { status, stderr } = itrace(["profile", "--ftrace", put(gzipSync(GRAPH).subarray(0, -12))]);
    expect([status, stderr]).toEqual([1, expect.stringContaining("the gzip data of the trace text is cut short")]);
  });

  test("in a pipe gets a message that names the flag", () => {
    expect(itrace(["profile", "-"], { input: Buffer.from(GRAPH) }).stderr).toContain("--ftrace");
  });

  test("is not what a recording in gzip is taken for", () => {
    const path = put(gzipSync(fs.readFileSync(SAMPLE_RECORDING.path)));
    expect(itrace(["profile", ...input({ ...SAMPLE_RECORDING, path })]).stdout).toBe(profile);
  });
});
