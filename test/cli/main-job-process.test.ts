import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { cpSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { generateRecording } from "../bench/generate.js";
import { COMMAND, input, itrace, linesOf, startNode } from "../support/itrace.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { lacks } from "../support/tools.js";

/** Large enough for workers and for several shards. */
const recording = generateRecording(temporaryFolder(), { bytes: 4_000_000, cpus: 2, threads: 3 });
const calls = [...input(recording), "--itrace=c", "-F", "tid,time,ip"];
/** Gigabytes of output: a run that does not stop when it should is noticed. */
const endless = [...input(recording), "--itrace=i1il64"];

const digest = (bytes: Uint8Array) => createHash("sha1").update(bytes).digest("hex");
const whole = digest(itrace([...calls, "--jobs", "1"]).bytes);
const commandLine = (args: string[]) => [process.execPath, ...args].map((word) => `'${word}'`).join(" ");
const run = (program: string, ...args: string[]) => spawnSync(program, args, { maxBuffer: 1 << 29 });

describe.each(["1", "2"])("with --jobs %s", (jobs) => {
  test("`| head` ends the run quietly", () => {
    const pipeline = `${commandLine([COMMAND, ...endless, "--jobs", jobs])} | head -n 2`;
    const { status, stdout, stderr } = run("bash", "-o", "pipefail", "-c", pipeline);
    expect([status, linesOf(`${stdout}`).length, `${stderr}`]).toEqual([0, 2, ""]);
  });

  test("a slow reader gets every byte", async () => {
    const { child, ended } = startNode([COMMAND, ...calls, "--jobs", jobs]);
    await once(child.stdout, "readable");
    await setTimeout(300);
    expect(digest(Buffer.from(await text(child.stdout)))).toBe(whole);
    expect(await ended).toMatchObject({ status: 0, stderr: "" });
  });

  test("Ctrl-C leaves no file", async () => {
    const folder = temporaryFolder();
    const { child, ended } = startNode([COMMAND, ...endless, "--jobs", jobs, "-o", join(folder, "out.data")]);
    try {
      await vi.waitUntil(() => readdirSync(folder).length > 0, { timeout: 60_000, interval: 5 });
      expect(readdirSync(folder)).not.toContain("out.data");
    } finally {
      child.kill("SIGINT");
    }
    const { status, signal, stderr } = await ended;
    expect([status ?? signal, stderr, readdirSync(folder)]).toEqual([expect.toBeOneOf([130, "SIGINT"]), "", []]);
  });
});

test("Ctrl-C ends a run that waits for its reader", async () => {
  const { child, ended } = startNode([COMMAND, ...endless, "--jobs", "2"]);
  await once(child.stdout, "readable");
  child.kill("SIGINT");
  await once(child, "exit");
  child.stdout.destroy();
  const { status, signal } = await ended;
  expect(status ?? signal).toBeOneOf([130, "SIGINT"]);
});

describe("workers", () => {
  /** A copy of the built command whose worker is this script. */
  function commandWithWorker(script: string) {
    const folder = temporaryFolder();
    cpSync(dirname(COMMAND), folder, { recursive: true });
    symlinkSync(join(COMMAND, "../../node_modules"), join(folder, "node_modules"));
    writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
    writeFileSync(join(folder, "worker.cjs"), script);
    return join(folder, "itrace.cjs");
  }

  test.each(["process.exit(9)", "throw new Error('broken')"])("one that dies of `%s` fails the run", (script) => {
    const folder = temporaryFolder();
    const args = [...input(recording), "--jobs", "2", "-o", join(folder, "out.data")];
    const { status, stderr } = run(process.execPath, commandWithWorker(script), ...args);
    expect([status, readdirSync(folder)]).toEqual([1, []]);
    expect(`${stderr}`).toMatch(/^itrace: a worker thread died: .*(9|broken)\n$/);
  });

  test("none starts for a small file", () => {
    const small = generateRecording(temporaryFolder(), { bytes: 100_000 });
    const args = [...input(small), "--jobs", "4", "-F", "tid"];
    expect(run(process.execPath, commandWithWorker("process.exit(9)"), ...args).status).toBe(0);
  });
});

describe.skipIf(lacks("script"))("progress", () => {
  // A clock that runs fast makes any run a long one.
  const hurry = "data:text/javascript,let now = 0; process.uptime = () => (now += 0.5)";
  const args = ["--import", hurry, COMMAND, ...input(recording), "--itrace=e", "-o", join(temporaryFolder(), "out")];
  const onTerminal = (args: string[]) => `${run("script", "-qec", commandLine(args), "/dev/null").stdout}`;

  test("shows on a terminal, and is erased at the end", () => {
    const lines = onTerminal(args).split("\r\x1b[K");
    expect(lines.at(-2)).toMatch(/^itrace: \d+%, [\d.]+ MB\/s, \d+:\d\d left$/);
    expect(lines.at(-1)).toBe("");
  });

  test("does not show with --quiet, or without a terminal", () => {
    expect(onTerminal([...args, "--quiet"])).toBe("");
    expect(`${run(process.execPath, ...args).stderr}`).toBe("");
  });
});

test.skipIf(lacks("parallel"))("shards under GNU parallel add up to the whole", () => {
  const shard = `${commandLine([COMMAND, ...calls])} --jobs 1 --shard {}/3`;
  const { status, stdout } = run("parallel", "--will-cite", "--keep-order", shard, ":::", "1", "2", "3");
  expect([status, digest(stdout)]).toEqual([0, whole]);
  const share = itrace([...calls, "--shard", "2/3"]).bytes.length / stdout.length;
  expect(Math.abs(share - 1 / 3)).toBeLessThan(0.15);
});
