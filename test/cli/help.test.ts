import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { commandsUnder } from "../support/help.js";
import { itrace } from "../support/itrace.js";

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
