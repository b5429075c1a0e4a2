import { describe, expect, test } from "vitest";
import { installImage } from "../../../src/testing/encode/elf-writer.js";
import { linesOf, textOf } from "../../support/itrace.js";
import { hasPerf } from "../../support/perf.js";
import { recordFlow } from "../../support/record-flow.js";
import { expectLikePerf, inject, recordProgram, script } from "../../support/script.js";

const recording = recordProgram({}, 600);
const nested = recordFlow({
  code: "main: push; call f; syscall; f: call g; ret; g: nop; ret",
  packets: (p) => p.psb(undefined, { cbr: 10 }).mode(64).pge("main").tnt("TT").pgd(),
});

const ON_ANY_FILE = [
  "-F +flags",
  "-F -period",
  "-F hw:tid,ip,sym -F synth:tid,event",
  "-F tid,ip --dsos program0 --comms program0 -S leaf,outer",
  "--reltime --ns",
  "--deltatime --show-switch-events",
  "--show-mmap-events --show-task-events -f",
];

test
  .skipIf(!hasPerf)
  .each([
    ...ON_ANY_FILE.map((args) => `--itrace=crp ${args}`),
    "--insn-trace -F +insnlen",
    "--itrace=i50il3 -F ip,brstacksym,dso",
  ])("%s is perf's", (args) => expectLikePerf(recording, args));

const injected = inject(recording, "--itrace=crp");

test.each([...ON_ANY_FILE, "--json", "-F tid,ip,insn,insnlen,disasm"])(
  "%s prints the same for an injected file",
  (args) => expect(script(injected, args)).toBe(script(recording, `--itrace=crp ${args}`)),
);

test("filters match whole names", async () => {
  const everything = await textOf(recording, { itrace: "c" });
  expect(await textOf(recording, { itrace: "c", dsos: ["/bin/program0"], comms: ["program0"] })).toBe(everything);
  expect(await textOf(recording, { itrace: "c", dsos: ["program"] })).toBe("");
  expect(await textOf(recording, { itrace: "c", comms: ["program"] })).toBe("");
});

test("times since other lines do not depend on how the work is cut", async () => {
  const options = { timeSince: "previous", nanoseconds: true } as const;
  expect(await textOf(recording, { ...options, windowBytes: 100, jobs: 2 })).toBe(await textOf(recording, options));
});

test("--insn-trace=disasm and --xed disassemble", () => {
  const text = script(nested, "--insn-trace=disasm");
  const code = linesOf(text).map((line) => line.split("\t\t")[1]);
  const call = (label: string) => `call 0x${nested.address(label).toString(16)}`;
  expect(code).toEqual(["push %rax", call("f"), call("g"), "nop", "ret", "ret", "syscall"]);
  expect(script(nested, "--insn-trace --xed")).toBe(text);
});

test.skipIf(!hasPerf).each([
  "--itrace=pg1 -F event,synth",

  "--call-trace",
  "--call-ret-trace",
  "--itrace=b -F +callindent,+addr",
])("%s is perf's", (args) => expectLikePerf(nested, args));

test.each(["", "-S leaf"])("indentation '%s' is the same for an injected file, however it is cut", async (filter) => {
  expect(script(injected, `--call-ret-trace ${filter}`)).toBe(script(recording, `--call-ret-trace ${filter}`));
  const options = { fields: "callindent", json: true };
  expect(await textOf(injected, { ...options, windowBytes: 500, jobs: 2 })).toBe(await textOf(injected, options));
});

test("--max-stack cuts call chains", async () => {
  const text = await textOf(nested, { itrace: "i1ig", symbols: ["g"], fields: "ip,sym", maxStack: 2 });
  expect(linesOf(text).map((line) => line.trim().split(" ")[1])).toEqual(["g", "f", "g", "f"]);
});

test("brstackoff gives offsets in the file", async () => {
  const offset = (label: string) =>
    (nested.address(label) - nested.image.start + BigInt(nested.image.offset)).toString(16);
  const text = await textOf(nested, { itrace: "i1il1", symbols: ["g"], fields: "brstackoff" });
  expect(linesOf(text)[0]).toBe(` 0x${offset("f")}/0x${offset("g")}/-/-/-/0/ `);
});

describe("--json", () => {
  const objectsOf = async (options) =>
    linesOf(await textOf(recording, { json: true, ...options })).map((line) => JSON.parse(line));

  test("has addresses and times as strings", async () => {
    const [first] = await objectsOf({ itrace: "c" });
    const [{ branches }] = recording.threads;
    const call = branches.find(({ kind }) => kind === "call");
    expect(first).toMatchObject({ event: "branches", flags: "call", sym: "main", symoff: 0, addr_sym: "outer" });
    expect([BigInt(first.ip), BigInt(first.addr)]).toEqual([call?.from, call?.to]);
    expect(first.time).toMatch(/^1000\d{8}$/);
  });

  test("has stacks, payloads and records", async () => {
    const objects = await objectsOf({ itrace: "i1ipg2l1", show: ["mmap"] });
    const inLeaf = objects.find(({ sym, event }) => sym === "leaf" && event === "instructions");
    expect(inLeaf.callchain.map(({ sym }) => sym)).toEqual(["leaf", "inner"]);
    expect(inLeaf.brstack).toMatchObject([{ from: { sym: "inner" }, to: { sym: "leaf" } }]);
    expect(objects.find(({ event }) => event === "psb").synth).toEqual({ kind: "psb", offset: "0" });
    expect(objects.find(({ event }) => event === "mmap").record.path).toBe("/bin/program0");
  });

  test("has just the fields of -F", async () => {
    expect(Object.keys((await objectsOf({ fields: "tid,ip" }))[0])).toEqual(["tid", "ip"]);
  });
});

test("names in records stay text", async () => {
  const name = "a\n\x1b\x9b";
  const named = recordFlow({ code: "main: ret", records: (file) => file.comm(name) });
  expect(await textOf(named, { show: ["task"] })).toContain("PERF_RECORD_COMM: a\\x0a\\x1b\\x9b:1000/1000\n");
  const json = await textOf(named, { show: ["task"], json: true });
  expect(json).toMatch(/^[ -~\n]+$/);
  expect(JSON.parse(linesOf(json)[1]).record.name).toBe(name);
});

test("--call-trace cuts a long file name where perf does", () => {
  const { path, symfs } = recordFlow({
    code: "main: call f; syscall; f: ret",
    packets: (p) => p.psb("main").tnt("T").pgd(),
    records(file, { image, symfs }) {
      const renamed = { ...image, path: `/${"x".repeat(60)}` };
      installImage(symfs, renamed);
      file.mmap2(renamed);
    },
  });
  expect(script({ path, symfs }, "--call-trace")).toContain(`(/${"x".repeat(48)} )`);
});
