// What users depend on. After a change that is meant, `npx vitest run test/release/surface -u` rewrites the lists.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { commandsUnder, flagsIn } from "../support/help.js";
import { BUILT_LIBRARY, input, itrace, SAMPLE_RECORDING } from "../support/itrace.js";
import { temporaryFolder } from "../support/temporary-folder.js";

test.each([
  ["index", "values"],
  ["testing", "testing-values"],
])("the values of %s.js", async (entry, list) => {
  const exported = Object.entries(await import(join(dirname(BUILT_LIBRARY), `${entry}.js`)));
  const lines = exported.map(([name, value]) => `${name}: ${JSON.stringify(value) ?? typeof value}\n`);
  await expect(lines.sort().join("")).toMatchFileSnapshot(`surface/${list}.txt`);
});

test("the types of both entries", async () => {
  const folder = temporaryFolder();
  execFileSync("npm", ["run", "types", folder]);
  const printer = ts.createPrinter({ removeComments: true });
  for (const [name, list] of Object.entries({ "index.d.ts": "types", "testing.d.ts": "testing-types" })) {
    const file = ts.createSourceFile(name, readFileSync(join(folder, name), "utf8"), ts.ScriptTarget.Latest);
    const declarations = file.statements.map((node) => `${printer.printNode(ts.EmitHint.Unspecified, node, file)}\n`);
    await expect(declarations.sort().join("")).toMatchFileSnapshot(`surface/${list}.txt`);
  }
});

test("every command's arguments and flags", async () => {
  const lines = commandsUnder().flatMap(({ help }) => [
    help.slice("Usage: ".length, help.indexOf("\n")),
    ...flagsIn(help)
      .sort()
      .map((flag) => `  ${flag}`),
  ]);
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("surface/flags.txt");
});

test.each([
  "",
  "script",
  "inject -o -",
  "graph",
  "profile",
  "latency -T main",
  "export --format folded",
  "info",
  "dump",
])("the exit statuses of itrace %s", (command) => {
  const sample = readFileSync(SAMPLE_RECORDING.path);
  const status = (args: string[], bytes?: Uint8Array) =>
    itrace([...command.split(" ").filter(Boolean), ...args], { input: bytes }).status;
  const piped = command === "dump" ? ["-i", "-"] : ["-i", ...input({ ...SAMPLE_RECORDING, path: "-" })];
  expect({
    done: status(piped, sample),
    missing: status(["absent.data"]),
    foreign: status(piped, Buffer.from("no recording\n")),
    usage: status([...piped, "--no-such-flag"]),
    cut: status(piped, sample.subarray(0, -8)),
  }).toEqual({ done: 0, missing: 1, foreign: 1, usage: 2, cut: 3 });
});
