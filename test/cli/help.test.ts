import { spawnSync } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { commandsUnder } from "../support/help.js";
import { COMMAND, itrace } from "../support/itrace.js";

test("the help of every command has an example of it, and no colour", () => {
  const commands = commandsUnder();
  expect(commands.map(({ name }) => name)).toContain("itrace ftrace trace");
  for (const { name, help } of commands) {
    expect(help.split("\nExamples:\n")[1], name).toContain(name);
    expect(help).not.toContain("\x1b");
  }
});

test("--version", () => {
  expect(itrace(["--version"])).toMatchObject({ status: 0, stdout: `${manifest.version}\n` });
});

test("help that cannot be written is a message, and no stack trace", () => {
  const full = openSync("/dev/full", "w");
  const run = spawnSync(process.execPath, [COMMAND, "graph", "--help"], { encoding: "utf8", stdio: [0, full, "pipe"] });
  closeSync(full);
  expect(run).toMatchObject({
    status: 1,
    stderr: "itrace: cannot write to standard output: no space left on device\n",
  });
});
