import { readdirSync, renameSync, truncateSync } from "node:fs";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { memorySource } from "../../../src/base/byte-source.js";
import { ElfFile } from "../../../src/machine/elf/elf-file.js";
import { describeProblem } from "../../../src/machine/images/problem.js";
import { readRunningVdso } from "../../../src/machine/images/running-vdso.js";
import { lacks } from "../../support/tools.js";
import { toolchain } from "../elf/toolchain.js";

const tools = toolchain();
const ID = "ab".repeat(20);
const OTHER_ID = "cd".repeat(20);
const SHORT_ID = "ef".repeat(16);
const entry = (id) => `.build-id/${id.slice(0, 2)}/${id.slice(2)}`;
const FAR = 150_000;

describe.skipIf(lacks("gcc", "xz"))("ImageStore", () => {
  let hidden;
  let roots = 0;
  /** A new folder that holds copies of built files. */
  const root = (files) => {
    const name = `root${roots++}`;
    for (const [path, built] of Object.entries(files)) tools.write(`${name}/${path}`, tools.bytes(built));
    return tools.path(name);
  };
  const open = (files, name = { path: "/bin/p", buildId: ID }) => tools.store({ symfs: root(files) }).open(name);

  beforeAll(() => {
    vi.stubEnv("HOME", tools.path("home"));
    tools.write("p.c", "static void hidden() {} void shown() { hidden(); } char filler[200000] = {1};");
    const build = (id, name) => tools.run(`gcc -shared -nostdlib -Wl,--build-id=${id} p.c -o ${name}`);
    build(`0x${ID}`, "p");
    build(`0x${OTHER_ID}`, "other");
    build(`0x${SHORT_ID}`, "short");
    build("none", "anonymous");
    for (const name of ["p", "other", "anonymous"]) {
      tools.run(`objcopy --only-keep-debug ${name} ${name}.debug && strip ${name} -o ${name}.bare`);
      tools.run(`objcopy --add-gnu-debuglink=${name}.debug ${name}.bare ${name}.linked`);
    }
    hidden = tools.offset("p", "hidden");
  });

  test("code is read by file offset, across pages and up to the end", () => {
    const image = open({ "bin/p": "p" });
    const bytes = tools.bytes("p");
    for (const offset of [0, 16_380, bytes.length - 5, bytes.length + 1]) {
      const into = Buffer.alloc(32);
      expect(into.subarray(0, image.read(into, offset))).toEqual(bytes.subarray(offset, offset + 32));
    }
  });

  test.each([
    ["the symfs", { "bin/p": "p" }, { path: "/bin/p", buildId: ID }],
    ["the symfs, without an id", { "bin/p": "p" }, { path: "/bin/p" }],
    ["the cache, before another build", { "bin/p": "other", [`.debug/${entry(ID)}/elf`]: "p" }, undefined],
    ["an old cache", { [`.debug/${entry(ID)}`]: "p" }, undefined],
    ["the cache, as the vdso", { [`.debug/${entry(ID)}/vdso`]: "p" }, { path: "[vdso32]", buildId: ID }],
    [
      "the cache, by a padded id",
      { [`.debug/${entry(SHORT_ID)}/elf`]: "short" },
      { path: "/p", buildId: `${SHORT_ID}00000000` },
    ],
    ["the symfs, as the vdso", { "[vdso]": "p" }, { path: "[vdso]" }],
    ["the place of a deleted file", { "bin/p": "p" }, { path: "/bin/p (deleted)", buildId: ID }],
  ])("finds a file in %s", (_, files, name) => {
    const image = open(files, name);
    expect(image.problem).toBeUndefined();
    expect(image.symbolAt(hidden).name).toBe("hidden");
  });

  test("finds a file in the given cache and in the user's", () => {
    const buildIdDir = root({ [`${entry(ID)}/elf`]: "p" });
    expect(tools.store({ buildIdDir }).open({ path: "/gone", buildId: ID }).foundAt).toContain(buildIdDir);
    tools.write(`home/.debug/${entry(OTHER_ID)}/elf`, tools.bytes("other"));
    expect(tools.store().open({ path: "/gone", buildId: OTHER_ID }).foundAt).toContain(tools.path("home"));
  });

  test("contents that are given take the place of the file, if they are of the recorded build", () => {
    const given = (built) =>
      tools
        .store({ symfs: root({ "bin/p": "p.bare" }), binaries: new Map([["/bin/p", tools.bytes(built)]]) })
        .open({ path: "/bin/p", buildId: ID });
    expect(given("p").symbolAt(hidden)?.name).toBe("hidden");
    expect(given("other").problem?.kind).toBe("mismatch");
  });

  test("another build gives neither code nor names, and the message has both ids", () => {
    const image = open({ "bin/p": "other" });
    expect([image.read(new Uint8Array(4), hidden), image.symbolAt(hidden)]).toEqual([0, undefined]);
    expect(describeProblem(image.problem)).toMatch(new RegExp(`${ID}.*${OTHER_ID}.*--symfs.*--buildid-dir`));
  });

  test.each([
    ["mismatch", "a file without an id", { "bin/p": "anonymous" }, undefined],
    ["mismatch", "a wrong cache entry", { [`.debug/${entry(ID)}/elf`]: "other" }, undefined],
    ["unreadable", "a debug file", { "bin/p": "p.debug" }, undefined],
    ["unreadable", "a folder", { "bin/p/x": "p" }, undefined],
    ["unreadable", "a path with a NUL", {}, { path: "/a\0b" }],
    ["missing", "a path out of the symfs", {}, { path: "/../p" }],
    ["missing", "an id that is a path", {}, { path: "/x", buildId: "../../../p" }],
    ["missing", "a deleted file without an id", { "bin/p": "p" }, { path: "/bin/p (deleted)" }],
    ["missing", "a vdso without an id", {}, { path: "[vdso]" }],
    ["missing", "another kernel's vdso", {}, { path: "[vdso]", buildId: ID }],
  ])("%s: %s", (kind, _, files, name) => {
    expect(open(files, name).problem.kind).toBe(kind);
  });

  test("a FIFO is not opened", () => {
    tools.run("mkfifo fifo");
    expect(tools.image("fifo").problem).toMatchObject({ kind: "unreadable", reason: "not a regular file" });
  });

  test.each(["//anon", "[heap]", "/dev/zero (deleted)", "/memfd:jit (deleted)"])("%s is without code", (path) => {
    const image = tools.store().open({ path });
    expect([image.problem, image.read(new Uint8Array(1), 0)]).toEqual([undefined, 0]);
  });

  test.skipIf(!process.env.CI && !readRunningVdso())(
    "the running kernel's vdso serves if it is the recorded one",
    () => {
      const buildId = ElfFile.open(memorySource(readRunningVdso())).buildId();
      const images = [
        tools.store().open({ path: "[vdso]", buildId }),
        tools.store({ isRunningKernel: buildId !== undefined }).open({ path: "[vdso]" }),
      ];
      for (const image of images) expect(image.symbolsNamed("__vdso_clock_gettime")).toHaveLength(buildId ? 1 : 0);
    },
  );

  test("many images share few descriptors", () => {
    const symfs = root({ p: "p" });
    const before = readdirSync("/proc/self/fd").length;
    const store = tools.store({ symfs });
    const images = Array.from({ length: 200 }, (_, i) => store.open({ path: `/${i}/../p` }));
    for (const image of images) expect(image.read(new Uint8Array(1), FAR)).toBe(1);
    expect(readdirSync("/proc/self/fd").length - before).toBeLessThan(20);
    expect(store.open({ path: "/0/../p" })).toBe(images[0]);
    store.close();
    expect(readdirSync("/proc/self/fd").length).toBe(before);
  });

  test("a file that is truncated or replaced in mid-run is an error", () => {
    const symfs = root({ cut: "p", replaced: "p", next: "other", p: "p" });
    const store = tools.store({ symfs });
    const [cut, replaced] = ["/cut", "/replaced"].map((path) => store.open({ path }));
    truncateSync(`${symfs}/cut`, FAR + 20_000);
    expect(() => cut.read(new Uint8Array(1), FAR)).toThrow(/cut changed while it was being read/);
    for (let i = 0; i < 50; i++) store.open({ path: `/${i}/../p` });
    renameSync(`${symfs}/next`, `${symfs}/replaced`);
    expect(() => replaced.read(new Uint8Array(1), FAR)).toThrow(/replaced changed while it was being read/);
  });

  test("a file that is replaced by a copy while it is not open is read on", () => {
    const symfs = root({ replaced: "p", copy: "p", p: "p" });
    const store = tools.store({ symfs });
    const replaced = store.open({ path: "/replaced" });
    for (let i = 0; i < 50; i++) store.open({ path: `/${i}/../p` });
    renameSync(`${symfs}/copy`, `${symfs}/replaced`);
    expect(replaced.read(new Uint8Array(1), FAR)).toBe(1);
  });

  describe("debug files", () => {
    test("are found under --buildid-dir in the layout of /usr/lib/debug, also with a symfs", () => {
      const options = { symfs: root({ "bin/p": "p.bare" }), buildIdDir: root({ [`${entry(ID)}.debug`]: "p.debug" }) };
      expect(tools.store(options).open({ path: "/bin/p" }).symbolAt(hidden)?.name).toBe("hidden");
    });

    const nameIn = (files) => open(files, { path: "/bin/p" }).symbolAt(hidden)?.name;

    test.each([
      ["build id", "p.bare", `usr/lib/debug/${entry(ID)}.debug`, "p.debug"],
      ["the cache", "p.bare", `.debug/${entry(ID)}/debug`, "p.debug"],
      ["path", "p.bare", "usr/lib/debug/bin/p.debug", "p.debug"],
      ["link and build id", "p.linked", "bin/.debug/p.debug", "p.debug"],
      ["link and CRC", "anonymous.linked", "bin/anonymous.debug", "anonymous.debug"],
    ])("are found by %s, unless they are of another build", (_, program, place, debug) => {
      expect(nameIn({ "bin/p": program, [place]: debug })).toBe("hidden");
      expect(nameIn({ "bin/p": program, [place]: "other.debug" })).toBeUndefined();
    });

    test("in the user's cache give names, but not under a symfs", () => {
      tools.write(`home/.debug/${entry(ID)}/debug`, tools.bytes("p.debug"));
      expect(tools.image("p.bare").symbolAt(hidden)?.name).toBe("hidden");
      expect(nameIn({ "bin/p": "p.bare" })).toBeUndefined();
    });

    test("may be embedded; damaged, they cost only their own names", () => {
      tools.run("objcopy -S --keep-symbol=hidden p.debug mini && xz mini && head -c 100 mini.xz > cut.xz");
      tools.run("for x in mini cut; do objcopy --add-section .gnu_debugdata=$x.xz p.bare p.$x; done");
      expect(nameIn({ "bin/p": "p.mini" })).toBe("hidden");
      expect(nameIn({ "bin/p": "p.cut" })).toBeUndefined();
      for (const built of ["p.mini", "p.cut"]) expect(open({ "bin/p": built }).symbolsNamed("shown")).toHaveLength(1);
    });
  });
});
