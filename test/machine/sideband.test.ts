import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openRecording } from "../../src/index.js";
import { assemble } from "../../src/testing/encode/assembler.js";
import { elfImage, installImage } from "../../src/testing/encode/elf-writer.js";
import { Packets } from "../../src/testing/encode/packets.js";
import { PerfDataWriter } from "../../src/testing/encode/perf-data-writer.js";
import { kindOf } from "../support/flow-notation.js";
import { all, captured, eventsOf, linesOf, textOf, using } from "../support/itrace.js";
import { type Flow, recordFlow } from "../support/record-flow.js";

const code = "main: call f; done: syscall   f: ret";
/** Other code at the same address. */
const other = elfImage("/bin/other", assemble("start: jmp exit; nop; exit: syscall"));

const named = async (flow: Flow) =>
  linesOf(await textOf(recordFlow(flow), { itrace: "be", fields: "comm,tid,ip,sym" })).map((line) =>
    line
      .trim()
      .replace(/ +[0-9a-f]+ +(\S+)$/, " $1")
      .replace(/ +/g, " "),
  );

describe("a thread's code is what was mapped at the time", () => {
  test("after another file is mapped over it", async () => {
    const lines = await named({
      code,
      cpus: 1,
      packets: (p) => p.psb("main", { tsc: 100 }).tnt("T").pgd().tsc(300).pge("main").pgd(),
      records: (file, { symfs }) => {
        installImage(symfs, other);
        file.mmap2(other, { time: 200 });
      },
    });
    expect(lines.map((line) => line.split(" ")[2])).toEqual(["main", "f", "done", "[unknown]", "start", "exit"]);
  });

  test("after another thread replaces it in the middle of a loop", async () => {
    const patched = elfImage("/bin/patched", assemble("new: jz.s far; nop 4; far: jmp new"));
    const lines = await named({
      code: "old: jz old",
      cpus: 1,
      packets: (p) => p.psb("old", { tsc: 100 }).tnt("TT").tsc(300).fup("old").tip("old").tnt("TT"),
      records: (file, { symfs }) => {
        installImage(symfs, patched);
        file.fork({ tid: 1001, time: 2 }).mmap2(patched, { tid: 1001, time: 200 });
      },
    });
    const names = lines.map((line) => line.split(" ")[2]);
    expect([names.slice(0, 2), names.slice(3)]).toEqual([
      ["old", "old"],
      ["new", "far", "new"],
    ]);
  });

  test("in a child, which has its parent's until it execs", async () => {
    const lines = await named({
      code,
      cpus: 1,
      packets: (p) => p.psb("done", { tsc: 100 }).pgd().tsc(300).pge("main").pgd().tsc(500).pge("main").pgd(),
      records: (file, { symfs }) => {
        installImage(symfs, other);
        file.fork({ pid: 7, time: 50 }).schedule("out", { time: 60 }).schedule("in", { pid: 7, time: 70 });
        file.comm("other", { pid: 7, time: 200, exec: true }).mmap(other, { pid: 7, time: 210 });
        file.schedule("out", { pid: 7, time: 400 }).schedule("in", { time: 410 });
      },
    });
    const branches = lines.filter((line) => !line.endsWith("[unknown]"));
    expect(branches).toEqual(["demo 7 done", "other 7 start", "other 7 exit", "demo 1000 main", "demo 1000 f"]);
  });
});

describe("per-CPU trace before the first switch record", () => {
  test("belongs to the thread of ITRACE_START", async () => {
    const lines = await named({
      code,
      cpus: 2,
      records: (file, { packets }) => {
        file.fork({ tid: 1001, time: 2 }).itraceStart({ tid: 1001, cpu: 1, time: 50 });
        file.trace(packets().psb("done", { tsc: 100 }).pgd().bytes, { cpu: 1, time: 200 });
      },
    });
    expect(lines).toEqual(["demo 1001 done"]);
  });

  test("belongs to thread -1 if nothing names one", async () => {
    const recording = recordFlow({
      code,
      cpus: 2,
      tids: [-1],
      records: (file, { packets }) =>
        file.auxtrace(packets().psb("done", { tsc: 100 }).pgd().bytes, { cpu: 1, time: 200 }),
    });
    const events = await eventsOf(recording, { itrace: "be" });
    expect(events.map((event) => [kindOf(event), event.tid, event.cpu])).toEqual([["no-code", -1, 1]]);
  });
});

test("an overflow and calls with one time stamp keep their order, in an injected file too", async () => {
  const recording = recordFlow({
    code,
    cpus: 1,
    packets: (p) => p.psb("main", { tsc: 100 }).tnt("T").tsc(200).ovf().fup("main").tnt("T").ovf().fup("main").tnt("T"),
  });
  const path = join(recording.folder, "injected.data");
  await using(recording, (opened) => opened.inject(path, { itrace: "ce" }));
  for (const source of [recording, { ...recording, path }]) {
    const kinds = (await eventsOf(source, { itrace: "ce" })).map(kindOf);
    expect(kinds.join(" ")).toBe("call overflow call overflow call");
  }
});

describe("binaries", () => {
  const flow: Flow = { code, packets: (p) => p.psb().pge("main").tnt("T").pgd() };
  const decoded = ["begin", "call", "return", "syscall"];

  test("a file with another build id gives neither code nor names, and the summary has both ids", async () => {
    const recording = recordFlow(flow);
    installImage(recording.symfs, { ...other, path: "/bin/demo" });
    const events = await using(recording, async (opened) =>
      (await all(opened.events({ itrace: "be" }))).map((event) => [
        kindOf(event),
        event.locate(event.addr || event.ip)?.symbol,
      ]),
    );
    expect(events).toEqual([
      ["begin", undefined],
      ["no-code", undefined],
    ]);
    await using(recording, (opened) =>
      captured(async (stream) => {
        const { missing } = await opened.print(stream);
        expect(missing).toMatchObject([{ path: "/bin/demo", buildId: recording.image.buildId }]);
        expect(missing[0].message).toContain(recording.image.buildId);
        expect(missing[0].message).toContain(other.buildId);
      }),
    );
  });

  test("the build id of an MMAP2 record counts too", async () => {
    const recording = recordFlow({
      ...flow,
      records: (file, { symfs }) => {
        installImage(symfs, other);
        file.mmap2({ ...other, buildId: "ab".repeat(20) }, { withBuildId: true });
      },
    });
    expect((await eventsOf(recording, { itrace: "be" })).map(kindOf)).toEqual(["begin", "no-code"]);
  });

  test("the build-id cache supplies what the recorded path does not", async () => {
    const { path, symfs, folder, image } = recordFlow(flow);
    const entry = join(folder, "cache/.build-id", image.buildId.slice(0, 2), image.buildId.slice(2));
    mkdirSync(entry, { recursive: true });
    renameSync(join(symfs, image.path), join(entry, "elf"));
    installImage(symfs, { ...other, path: image.path });
    const recording = await openRecording(path, { symfs, buildIdDir: join(folder, "cache") });
    expect((await all(recording.events({ itrace: "be" }))).map(kindOf)).toEqual(decoded);
    await recording.close();
  });

  test("without symfs, a binary is read from its recorded path", async () => {
    const { path, folder, code, symfs } = recordFlow(flow);
    rmSync(symfs, { recursive: true });
    const image = elfImage(join(folder, "program"), code);
    writeFileSync(image.path, image.file);
    const { bytes } = new Packets(code).psb().pge("main").tnt("T").pgd();
    new PerfDataWriter(path).comm("demo").mmap2(image).trace(bytes).close();
    expect((await eventsOf({ path }, { itrace: "be" })).map(kindOf)).toEqual(decoded);
  });
});
