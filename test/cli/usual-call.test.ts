import { Command } from "commander";
import fc from "fast-check";
import { expect, test } from "vitest";
import { defineNamedCommands } from "../../src/cli/named-commands.js";
import { defineSamplesCommand } from "../../src/cli/samples-command.js";
import { mayNameCommand, usualCallOf } from "../../src/cli/usual-call.js";

function wholeProgram() {
  const program = new Command().enablePositionalOptions().exitOverride();
  defineSamplesCommand(program);
  defineNamedCommands(program);
  return program;
}

function callByCommander(words) {
  let call;
  wholeProgram()
    .action((file, { demangle, ...flags }) => {
      expect(demangle).toBe(true);
      call = { file, flags };
    })
    .parse(words, { from: "user" });
  return call;
}

test("a usual call means what it does to commander", () => {
  const flags = "-i -o --itrace --symfs --buildid-dir --itrace=cr --symfs=a=b --symfs= -i=x -ox --ns -- - --help";
  const words = fc.array(fc.constantFrom(...flags.split(" "), "perf.data", "a b", "cr", "script", ""), {
    maxLength: 5,
  });
  let usual = 0;
  const property = fc.property(words, (given) => {
    const call = usualCallOf(given);
    if (call === undefined) return;
    usual++;
    expect(call).toEqual(callByCommander(given));
  });
  fc.assert(property, { numRuns: 600 });
  expect(usual).toBeGreaterThan(100);
});

test("the name of a command is never taken for a file", () => {
  const names = wholeProgram().commands.flatMap((command) => [command.name(), ...command.aliases()]);
  expect(names).toContain("script");
  expect(names.filter((name) => !mayNameCommand(name))).toEqual([]);
});
