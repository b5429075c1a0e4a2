// Runs every example in the manual that uses the sample recording.

import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { commandsUnder, flagsIn } from "../support/help.js";
import { COMMAND, linesOf } from "../support/itrace.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { lacks } from "../support/tools.js";

const PAGES = ["README.md", "samples/README.md", ...readdirSync("docs").map((name) => `docs/${name}`)]
  .filter((path) => path.endsWith(".md"))
  .map((path) => ({ path, text: readFileSync(path, "utf8") }));

const examplesIn = (text: string) =>
  Array.from(text.matchAll(/^```(\w*)\n(.*?)^```$/gms), ([, language, code]) => ({ language, code })).filter(
    ({ code }) => code.includes("samples/") && !/\bnp[mx] /.test(code),
  );

/** Runs a shell script in a folder that has the samples, with itrace installed. */
function runAsUser(script: string, files: Record<string, string> = {}) {
  const cwd = temporaryFolder();
  const bin = join(cwd, "node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  cpSync("samples", join(cwd, "samples"), { recursive: true });
  symlinkSync(resolve("."), join(cwd, "node_modules/itrace"));
  symlinkSync(resolve("node_modules/fast-check"), join(cwd, "node_modules/fast-check"));
  symlinkSync(process.execPath, join(bin, "node"));
  writeFileSync(join(bin, "itrace"), `#!/bin/sh\nexec node '${COMMAND}' "$@"\n`, { mode: 0o755 });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const env = { ...process.env, PATH: `${bin}${delimiter}${process.env.PATH}` };
  const before = readdirSync(cwd).length;
  const result = spawnSync("bash", ["-eo", "pipefail", "-c", script], { cwd, env, encoding: "utf8" });
  expect(result).toMatchObject({ status: 0, stderr: "" });
  expect(result.stdout !== "" || readdirSync(cwd).length > before, "it prints or writes something").toBe(true);
  return linesOf(result.stdout);
}

/** A transcript's commands print at least the lines that it shows. */
function checkTranscript(code: string) {
  const [commands, shown] = [true, false].map((wanted) => linesOf(code).filter((it) => it.startsWith("$ ") === wanted));
  const printed = runAsUser(commands.map((command) => command.slice(2)).join("\n"));
  expect(printed.map((line) => line.trimEnd())).toEqual(expect.arrayContaining(shown));
}

describe.each(PAGES.filter(({ text }) => examplesIn(text).length > 0))("$path", ({ text }) => {
  for (const [index, { language, code }] of examplesIn(text).entries()) {
    const needs = (["perf", "parallel"] as const).filter((tool) => new RegExp(`^(\\$ )?${tool} `, "m").test(code));
    test.skipIf(lacks(...needs))(`example ${index + 1} runs`, () => {
      if (language === "js") runAsUser("node example.mjs", { "example.mjs": code });
      else if (language === "console") checkTranscript(code);
      else runAsUser(code);
    });
  }
});

test.each(["README.md", "samples/README.md", "docs/library.md"])("%s has examples that are run", (page) => {
  expect(examplesIn(readFileSync(page, "utf8")).length).toBeGreaterThan(1);
});

test("the manual names every flag", () => {
  const words = new Set(PAGES.flatMap(({ text }) => text.match(/(?<![\w-])--?[a-zA-Z][\w-]*/g) ?? []));
  const flags = new Set(commandsUnder().flatMap(({ help }) => flagsIn(help)));
  expect([...flags].filter((flag) => !flag.split(/,? |=/).some((name) => words.has(name)))).toEqual([]);
});
