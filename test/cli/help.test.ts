import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { itrace } from "../support/itrace.js";

function commandsUnder(path: string[]): { name: string; help: string }[] {
  const { stdout: help } = itrace([...path, "--help"]);
  const list = /^Commands:\n(.*?)(\n\n|$(?!\n))/ms.exec(help)?.[1] ?? "";
  const names = Array.from(list.matchAll(/^ {2}(?!help)(\w+)/gm), ([, name]) => name);
  return [{ name: ["itrace", ...path].join(" "), help }, ...names.flatMap((name) => commandsUnder([...path, name]))];
}

test("the help of every command has an example of it, and no colour", () => {
  const commands = commandsUnder([]);
  expect(commands.map(({ name }) => name)).toContain("itrace ftrace trace");
  for (const { name, help } of commands) {
    expect(help.split("\nExamples:\n")[1], name).toContain(name);
    expect(help).not.toContain("\x1b");
  }
});

test("--version", () => {
  expect(itrace(["--version"])).toMatchObject({ status: 0, stdout: `${manifest.version}\n` });
});
