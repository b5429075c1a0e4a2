// The counts of a compiled program, and what the tools that they are made for do with them.

import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { imageOf, LINKER_FLAGS, stepsOf } from "../../../samples/source/stepping.js";
import { recordProcesses } from "../../../src/testing/model/machine.js";
import { toolchain } from "../../machine/elf/toolchain.js";
import { input, itrace, linesOf, SAMPLE_RECORDING } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { lacks } from "../../support/tools.js";

const SOURCE = readFileSync(new URL("program.c", import.meta.url), "utf8");
const lineOf = (word) => SOURCE.split("\n").findIndex((line) => line.endsWith(`// ${word}`)) + 1;
const tools = toolchain();

/** Compiles a program, and records a run of it. */
function record(name, compiler, source = SOURCE) {
  tools.write("program.c", source);
  tools.run(`${compiler} -O2 -g -no-pie -fno-pie -Wl,--emit-relocs ${LINKER_FLAGS} -o ${name} program.c`);
  const image = imageOf(tools.path(name), tools.path(name));
  const steps = stepsOf(image, tools.path(name));
  // The C library is not recorded, so the trace is that of `main`, and ends with an interrupt before its return.
  const start = image.start + BigInt(tools.offset(name, "main"));
  const own = steps.slice(steps.findIndex(({ ip }) => ip === start));
  let depth = 0;
  const end = own.findIndex(({ kind }) => {
    depth += Number(kind === "call") - Number(kind === "return");
    return depth < 0;
  });
  const thread = [...own.slice(0, end), { ...own[end], kind: "async" as const }];
  recordProcesses(tools.path(`${name}.data`), [{ name, image, bits: 64, threads: [thread] }]);
  return thread.length - 1;
}

function run(name, ...words) {
  const { status, stdout, stderr } = itrace([...words, tools.path(`${name}.data`)], { cwd: tools.path("") });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return stdout;
}

describe.skipIf(lacks("gcc", "clang-16", "genhtml", "llvm-bolt-16")).each(["gcc", "clang-16"])(
  "built by %s",
  (name) => {
    let instructionCount = 0;
    beforeAll(() => {
      instructionCount = record(name, name);
    });

    test("annotate shows the source, the counts and the share of a branch", () => {
      const text = run(name, "annotate", "-T", "main");
      expect(text).toMatch(/^# main in .*: 1 call, \d+ instructions\n/);
      expect(text).toMatch(new RegExp(`^ +1000 +program.c:${lineOf("mixed")} \\(mix\\)  sink = sink \\* 31`, "m"));
      expect(text).toMatch(/^ +1000 +(10|90)\.0% +\w+: {2}j\w+ \w+ <main\+0x/m);
      expect(text).toMatch(/^ +100 +\w+: {2}call \w+ <rare>$/m);
      expect(text).toMatch(/^ +0 +\w+: {2}call \w+ <unused>$/m);
    });

    test("annotate finds a function that exists only inlined", () => {
      const [{ inlinedIn, calls }] = JSON.parse(run(name, "annotate", "-T", "mix", "--json")).functions;
      expect({ inlinedIn, calls }).toEqual({
        inlinedIn: [{ sym: "main", srcline: `program.c:${lineOf("mixing")}` }],
        calls: 1000,
      });
    });

    test("the profile by line has every instruction once", () => {
      const { lines } = JSON.parse(run(name, "profile", "--by", "line", "--sort", "count", "--json"));
      expect(lines.reduce((sum, line) => sum + line.instructions, 0)).toBe(instructionCount);
      expect(lines.find(({ srcline }) => srcline === `program.c:${lineOf("rare")}`)).toMatchObject({
        sym: "rare",
        count: 100,
      });
      const counts = lines.map(({ count }) => count ?? -1);
      expect(counts).toEqual(counts.toSorted((a, b) => b - a));
      expect(linesOf(run(name, "profile", "--by", "line"))).toHaveLength(lines.length + 1);
    });

    test("lcov has lines, functions and branches, also those that did not run, and genhtml reads it", () => {
      run(name, "export", "-o", `${name}.info`);
      const fields = linesOf(String(tools.bytes(`${name}.info`)));
      const expected = { mixed: 1000, mixing: 1000, tenth: 100, rare: 100, never: 0, unused: 0 };
      for (const [word, count] of Object.entries(expected)) expect(fields).toContain(`DA:${lineOf(word)},${count}`);
      expect(fields.filter((field) => field.startsWith("FNDA"))).toEqual([
        "FNDA:100,rare",
        "FNDA:0,unused",
        "FNDA:1000,mix",
        "FNDA:1,main",
      ]);
      const outcomesOf = (word) =>
        fields.filter((field) => field.startsWith(`BRDA:${lineOf(word)},`)).map((field) => field.split(",")[3]);
      expect(outcomesOf("choice").sort()).toEqual(["100", "900"]);
      expect(outcomesOf("unused")).toEqual(["-", "-"]);
      expect(tools.run(`genhtml --branch-coverage -o ${name}.html ${name}.info 2>&1`)).toContain("(3 of 4 functions)");
    });

    test("BOLT takes the profile, and the program that it makes runs", () => {
      run(name, "export", "--format", "bolt", "-o", `${name}.preagg`);
      const log = tools.run(
        `llvm-bolt-16 ${name} -pa -p ${name}.preagg -o ${name}.bolt -reorder-blocks=ext-tsp -print-cfg -print-only=rare 2>&1`,
      );
      expect(log).toContain("traces mismatching disassembled function contents: 0 ");
      expect(log).toMatch(/Exec Count +: 100\n/);
      expect(tools.run(`./${name}.bolt; echo $?`)).toBe("0\n");
    });
  },
);

test.skipIf(lacks("clang-16", "llvm-profgen-16"))(
  "llvm-profgen takes the profile, and clang uses what it makes",
  () => {
    record("sampled", "clang-16 -fdebug-info-for-profiling");
    run("sampled", "export", "--format", "llvm-prof", "-o", "sampled.txt");
    tools.run("llvm-profgen-16 --binary sampled --unsymbolized-profile sampled.txt --format text -o sampled.prof 2>&1");
    const profile = String(tools.bytes("sampled.prof"));
    expect(profile).toMatch(/^rare:\d+:100\n 1: 100$/m);
    expect(profile).toMatch(/^ [\d.]+: mix:\d+\n {2}1: 1000$/m);
    const flags = "-O2 -g -fdebug-info-for-profiling -fprofile-sample-use=sampled.prof";
    expect(tools.run(`clang-16 ${flags} -S -emit-llvm -o - program.c`)).toContain('"function_entry_count", i64 101');
    expect(tools.run(`clang-16 ${flags} -o optimized program.c && ./optimized; echo $?`)).toBe("0\n");
  },
);

test.skipIf(lacks("g++"))("a function that two units define, and the linker keeps once, counts once", () => {
  tools.write("shared.h", "inline __attribute__((noinline)) int twice(volatile int x) { return 2 * x; }\n");
  tools.write("other.cpp", '#include "shared.h"\nint other(int x) { return twice(x) + 1; }\n');
  record(
    "units",
    "g++ other.cpp",
    '#include "shared.h"\nint other(int);\nint main() { return twice(1) + other(1) - 5; }\n',
  );
  const header = run("units", "export", "--format", "lcov")
    .split("end_of_record")
    .find((it) => it.includes("shared.h"));
  expect(linesOf(header)).toEqual(expect.arrayContaining(["FNDA:2,_Z5twicei", "DA:1,2"]));
});

test.each([
  ["export --format lcov -G main", "lcov counts all code, without -G"],
  ["profile --by line --depth 2", "--by line counts all code"],
  ["profile --by line --sort p99", "cannot sort lines by 'p99'"],
  ["export --format folded --dsos demo", "--dsos is for lcov, bolt and llvm-prof"],
  ["export --format bolt --dsos dem", "no code of 'dem' was seen to run; --dsos takes one of these: /bin/demo"],
])("%s is wrong usage", (words, message) => {
  const { status, stderr } = itrace([...words.split(" "), ...input(SAMPLE_RECORDING)]);
  expect(stderr).toContain(message);
  expect(status).toBe(2);
});

test("without debug information annotate shows the code alone, and lcov says what is missing", () => {
  const recorded = recordFlow({ code: "main: nop; syscall", packets: (p) => p.psb("main").pgd() });
  expect(linesOf(itrace(["annotate", "-T", "main", ...input(recorded)]).stdout).slice(2)).toEqual([
    "      1              401000:  nop",
    "      1              401001:  syscall",
  ]);
  const { status, stderr } = itrace(["export", "--format", "lcov", ...input(recorded)]);
  expect(stderr).toContain("no debug information was found for /bin/demo: build with -g");
  expect(status).toBe(1);
});

test("an export names the program that was not found", () => {
  const { status, stderr } = itrace(["export", "--format", "lcov", SAMPLE_RECORDING.path, "--symfs", tools.path("")]);
  expect(stderr).toMatch(/no program was seen to run: \/bin\/demo .* was not found/);
  expect(status).toBe(1);
});

test("lcov says what to do about source files that are not here", () => {
  const { status, stderr } = itrace(["export", "--format", "lcov", ...input(SAMPLE_RECORDING)], {
    cwd: tools.path(""),
  });
  expect(stderr).toContain("1 of the 1 source files are not here, such as samples/source/demo.c: give genhtml");
  expect(status).toBe(0);
});

test("without time stamps and lines, the profile by line has a row for each function, and no time", () => {
  const recorded = recordFlow({
    code: "main: call f; syscall   f: nop; nop; ret",
    packets: (p) => p.psb("main").tnt("T").pgd(),
  });
  expect(linesOf(itrace(["profile", "--by", "line", ...input(recorded)]).stdout)).toEqual([
    "# instructions  count  self(us)  line  function",
    "             3      -         -  -     f",
    "             2      -         -  -     main",
  ]);
});
