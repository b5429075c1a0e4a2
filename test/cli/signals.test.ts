import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, test } from "vitest";
import { makeTracefs, removeTracefs, stateOf } from "../ftrace/support/stand-in.js";
import { COMMAND, input, itrace, SAMPLE_RECORDING } from "../support/itrace.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { lacks } from "../support/tools.js";

/** Node's flags to make the command signal itself just after its first call of `fs[name]` for a path with `part` in it. */
function signalAfter(name: string, part: string, signal = "SIGINT") {
  const script = `
    const fs = require("node:fs");
    const original = fs.${name};
    fs.${name} = (file, ...rest) => {
      const result = original(file, ...rest);
      if ((typeof file === "number" ? fs.readlinkSync("/proc/self/fd/" + file) : String(file)).includes("${part}")) {
        fs.${name} = original;
        process.kill(process.pid, "${signal}");
        fs.writeSync(2, "went on");
      }
      return result;
    };`;
  const path = join(temporaryFolder(), "signal.cjs");
  writeFileSync(path, script);
  return ["--require", path];
}

/** Runs the command with `-o` on a file that exists, and tells how it ended and what is left. */
function overwrite(nodeFlags: string[], args: string, launch = (words: string[]) => words) {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "out"), "earlier");
  const words = [...args.split(" "), ...input(SAMPLE_RECORDING), "-o", join(folder, "out")];
  const [program, ...rest] = launch([process.execPath, ...nodeFlags, COMMAND, ...words]);
  const { status, signal, stderr } = spawnSync(program, rest, { encoding: "utf8", timeout: 60_000 });
  const left = readdirSync(folder).map((name) => readFileSync(join(folder, name), "latin1"));
  return { ending: signal ?? status, stderr, left };
}

const EXPORTS = ["perfetto", "folded", "svg", "pprof", "parquet"].map((format) => `export --format ${format}`);

describe("Ctrl-C", () => {
  test.each([
    ["the scan", "inject", "perf.data"],
    ["decoding", "profile", "symfs"],
    ["decoding", "export --format svg", "symfs"],
  ])("during %s of %s acts at once, in the midst of synchronous work", (_, args, file) => {
    expect(overwrite(signalAfter("readSync", file), args)).toEqual({ ending: "SIGINT", stderr: "", left: ["earlier"] });
  });

  test.each(["inject", "graph", "profile", "latency -T main", ...EXPORTS])(
    "while %s writes leaves the earlier file alone",
    (args) => {
      expect(overwrite(signalAfter("writeSync", ".tmp"), args)).toMatchObject({ ending: "SIGINT", left: ["earlier"] });
    },
  );

  test("after the output has its name comes too late to fail the run", () => {
    const whole = itrace(["profile", ...input(SAMPLE_RECORDING)]).stdout;
    expect(overwrite(signalAfter("renameSync", ".tmp"), "profile")).toEqual({
      ending: 0,
      stderr: "went on",
      left: [whole],
    });
  });

  test("ends a run whose FIFO nobody empties", async () => {
    const fifo = join(temporaryFolder(), "fifo");
    execFileSync("mkfifo", [fifo]);
    const reader = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
    const args = [...signalAfter("writeSync", "fifo"), COMMAND, ...input(SAMPLE_RECORDING), "--itrace=i1i", "-o", fifo];
    expect(await once(spawn(process.execPath, args, { timeout: 60_000, killSignal: "SIGKILL" }), "exit")).toEqual([
      null,
      "SIGINT",
    ]);
    closeSync(reader);
  });
});

test.each(["profile", "trace"])("a first Ctrl-C ends a live ftrace %s, whose output is then kept", (view) => {
  const [tracefs, folder] = [makeTracefs(), temporaryFolder()];
  const [standIn, output] = [join(temporaryFolder(), "stand-in.cjs"), join(folder, "out")];
  buildSync({ entryPoints: ["test/ftrace/support/stand-in.ts"], outfile: standIn, format: "cjs" });
  const interrupt = view === "trace" ? signalAfter("writeSync", ".tmp") : signalAfter("readSync", "trace_pipe");
  const args = ["--require", standIn, ...interrupt, COMMAND, "ftrace", view, "-a", "--tracefs", tracefs, "-o", output];
  const { status } = spawnSync(process.execPath, args, { timeout: 60_000, killSignal: "SIGKILL" });
  expect([status, readdirSync(folder), stateOf(tracefs).instances]).toEqual([130, ["out"], []]);
  expect(readFileSync(output, "utf8")).toContain("vfs_read");
  removeTracefs(tracefs);
});

test("SIGTERM leaves the earlier file alone too", () => {
  const result = overwrite(signalAfter("writeSync", ".tmp", "SIGTERM"), "inject");
  expect(result).toMatchObject({ ending: "SIGTERM", left: ["earlier"] });
});

describe("SIGHUP", () => {
  test.each([
    ["readSync", "perf.data"],
    ["writeSync", ".tmp"],
  ])("does not end a run under nohup (at %s)", (name, part) => {
    const result = overwrite(signalAfter(name, part, "SIGHUP"), "inject", (words) => ["nohup", ...words]);
    expect(result).toEqual({ ending: 0, stderr: "went on", left: [expect.stringMatching(/^PERFILE2/)] });
  });

  test.skipIf(lacks("script"))("ends a run on a terminal", () => {
    const onTerminal = (words: string[]) => ["script", "-qec", words.map((it) => `'${it}'`).join(" "), "/dev/null"];
    const result = overwrite(signalAfter("writeSync", ".tmp", "SIGHUP"), "inject", onTerminal);
    expect(result).toMatchObject({ ending: 129, left: ["earlier"] });
  });
});
