import { closeSync, existsSync, openSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { BranchFlags, ItraceError, openRecording, type Progress } from "../../src/index.js";
import { generateRecording } from "../bench/generate.js";
import {
  all,
  BUILT_LIBRARY,
  captured,
  eventsOf,
  injectedOf,
  SAMPLE_RECORDING,
  startNode,
  textOf,
  using,
} from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const small = recordFlow({
  code: "main: call f; done: syscall   f: nop; ret",
  cpus: 1,
  packets: (p) => p.psb("main", { tsc: 100 }).tsc(200).tnt("T").ovf(),
});
const large = generateRecording(temporaryFolder(), { bytes: 200_000, cpus: 2 });
const failsWith = (code: string) => ({ name: "ItraceError", code });

describe("events", () => {
  test("carry their thread, time and addresses, and errors are among them", async () => {
    const thread = { comm: "demo", pid: 1000, tid: 1000, cpu: 0 };
    const [main, done, f] = ["main", "done", "f"].map(small.address);
    expect(await eventsOf(small)).toMatchObject([
      { ...thread, event: "branches", time: 100n, ip: main, addr: f, flags: BranchFlags.branch | BranchFlags.call },
      { ...thread, event: "return", time: 200n, ip: f + 1n, addr: done, period: 1, error: undefined },
      { ...thread, event: "error", time: 200n, ip: done, error: { type: 1, code: 7, message: "Overflow packet" } },
    ]);
  });

  test("locate their addresses", () =>
    using(small, async (recording) => {
      const [, back] = await all(recording.events());
      expect(back.locate()).toEqual({ file: "/bin/demo", symbol: "f", offset: 1 });
      expect(back.locate(back.addr)?.symbol).toBe("done");
      expect(back.locate(1n)).toBeUndefined();
    }));

  test("end with a summary, which counts errors that were not asked for", () =>
    using(small, async (recording) => {
      const events = recording.events({ itrace: "c" });
      expect((await events.next()).done).toBe(false);
      const errors = [{ code: 7, message: "Overflow packet", count: 1 }];
      expect(await events.next()).toEqual({ done: true, value: { errors, missing: [] } });
    }));

  test("come from a stream of bytes too", async () => {
    const recording = await openRecording(Readable.from([await injectedOf(small)]));
    expect((await all(recording.events())).map(({ event }) => event)).toEqual(["branches", "return", "error"]);
    await recording.close();
  });
});

describe.each([{ jobs: 1 }, { jobs: 2 }])("with jobs: $jobs", ({ jobs }) => {
  const options = { jobs, windowBytes: 20_000 };
  const withLarge = (action: Parameters<typeof using>[1]) => using(large, action, options);

  test("batches hold the events, in columns", async () => {
    const rows: string[] = [];
    await withLarge(async (recording) => {
      for await (const { length, eventNames, event, tid, cpu, time, ip, addr, flags } of recording.batches(options)) {
        for (let i = 0; i < length; i++)
          rows.push(`${eventNames[event[i]]} ${tid[i]} ${cpu[i]} ${time[i]} ${ip[i]} ${addr[i]} ${flags[i]}`);
      }
    });
    const events = await eventsOf(large);
    expect(events.length).toBeGreaterThan(10_000);
    const expected = events.map((e) => `${e.event} ${e.tid} ${e.cpu} ${e.time} ${e.ip} ${e.addr} ${e.flags}`);
    expect(rows.join("\n")).toBe(expected.join("\n"));
  });

  test("progress rises to the total", async () => {
    const reports: Progress[] = [];
    await textOf(large, { ...options, itrace: "e", onProgress: (progress) => reports.push(progress) });
    const done = reports.map(({ doneBytes }) => doneBytes);
    expect(new Set(done).size).toBeGreaterThan(3);
    expect(done).toEqual(done.toSorted((a, b) => a - b));
    expect(new Set(reports.map(({ totalBytes }) => totalBytes))).toEqual(new Set([done.at(-1)]));
  });

  test("a signal stops an iteration", () =>
    withLarge(async (recording) => {
      const controller = new AbortController();
      const events = recording.events({ ...options, signal: controller.signal });
      await events.next();
      controller.abort();
      await expect(events.next()).rejects.toMatchObject(failsWith("ABORTED"));
    }));

  test("a signal stops an inject, which leaves the old file and nothing else", () =>
    withLarge(async (recording) => {
      const folder = temporaryFolder();
      writeFileSync(join(folder, "out.data"), "old");
      const controller = new AbortController();
      const stopping = { ...options, signal: controller.signal, onProgress: () => controller.abort() };
      await expect(recording.inject(join(folder, "out.data"), stopping)).rejects.toMatchObject(failsWith("ABORTED"));
      expect(readdirSync(folder)).toEqual(["out.data"]);
      expect(readFileSync(join(folder, "out.data"), "utf8")).toBe("old");
    }));

  test("a signal stops a run whose stream takes nothing more", () =>
    withLarge(async (recording) => {
      const controller = new AbortController();
      const stuck = new Writable({ write: () => controller.abort() });
      const printing = recording.print(stuck, { ...options, signal: controller.signal });
      await expect(printing).rejects.toMatchObject(failsWith("ABORTED"));
    }));

  test("closing fails the runs that are under way, and later ones", () =>
    withLarge(async (recording) => {
      const batches = recording.batches(options);
      await batches.next();
      await recording.close();
      await expect(all(batches)).rejects.toMatchObject(failsWith("CLOSED"));
      await expect(recording.events().next()).rejects.toMatchObject(failsWith("CLOSED"));
    }));

  test("a stream that fails is a WRITE_FAILED", () =>
    withLarge(async (recording) => {
      const full = new Writable({ write: (_chunk, _encoding, done) => done(new Error("no room")) });
      const error = { ...failsWith("WRITE_FAILED"), message: expect.stringContaining("no room") };
      await expect(recording.inject(full, options)).rejects.toMatchObject(error);
    }));

  test("runs of one recording do not disturb each other", () =>
    withLarge(async (recording) => {
      const print = (itrace: string) => captured((to) => recording.print(to, { ...options, itrace, fields: "ip" }));
      const together = await Promise.all([print("c"), print("r")]);
      expect(together.map(String)).toEqual([`${await print("c")}`, `${await print("r")}`]);
    }));

  test("an abandoned iterator lets the process exit", async () => {
    const script = `const { openRecording } = await import(${JSON.stringify(pathToFileURL(BUILT_LIBRARY))});
      const recording = await openRecording(${JSON.stringify(large.path)}, { symfs: ${JSON.stringify(large.symfs)} });
      console.log((await recording.events(${JSON.stringify(options)}).next()).value.comm);`;
    const { child, ended } = startNode(["--input-type=module", "-e", script]);
    expect(await text(child.stdout)).toBe("workload\n");
    expect(await ended).toMatchObject({ status: 0, stderr: "" });
  });
});

test("a tenth of the time is about a tenth of the work", async () => {
  const totals: number[] = [];
  for (const time of [undefined, "10%/5"]) {
    let total = 0;
    await textOf(large, {
      itrace: "e",
      time,
      onProgress: ({ totalBytes }) => {
        total = totalBytes;
      },
    });
    totals.push(total);
  }
  // Each CPU's part starts at the PSB before it.
  expect(totals[1] / totals[0]).toBeLessThan(0.3);
});

describe("destinations", () => {
  test("inject writes a file for its owner alone to a path, and pipe mode to a stream, which stays open", () =>
    using(small, async (recording) => {
      const path = join(small.folder, "out.data");
      await recording.inject(path);
      const piped = await captured(async (stream) => {
        await recording.inject(stream);
        expect(stream.writable).toBe(true);
      });
      expect([readFileSync(path), piped].map((bytes) => bytes.readBigUInt64LE(8))).toEqual([104n, 16n]);
      expect(statSync(path).mode & 0o077).toBe(0);
    }));

  test("print takes a path or a file descriptor", () =>
    using(small, async (recording) => {
      const [first, second] = ["first", "second"].map((name) => join(small.folder, name));
      await recording.print(first);
      const fd = openSync(second, "w");
      await recording.print(fd);
      closeSync(fd);
      const expected = await textOf(small);
      expect([first, second].map((path) => readFileSync(path, "utf8"))).toEqual([expected, expected]);
    }));
});

describe("errors have codes", () => {
  test.each([
    ["READ_FAILED", join(small.folder, "absent"), {}],
    ["NOT_PERF_DATA", join(small.symfs, "bin/demo"), {}],
    ["USAGE", new URL("file:///perf.data"), {}],
    ["ABORTED", small.path, { signal: AbortSignal.abort() }],
  ])("%s on opening", async (code, path, options) => {
    const error = await openRecording(path, options).catch((error) => error);
    expect(error).toBeInstanceOf(ItraceError);
    expect(error.code).toBe(code);
  });

  test.each([
    { itrace: "k" },
    { jobs: 0 },
    { jobs: 1.5 },
    { shard: { index: 3, count: 2 } },
    { time: "2,1" },
    { time: "60%/2" },
    { fields: "colour" },
    { symbols: "main" },
    { tids: ["1000"] },
  ])("USAGE for %j, and no output", (options) =>
    using(small, async (recording) => {
      const path = join(small.folder, "refused");
      await expect(recording.print(path, options)).rejects.toMatchObject(failsWith("USAGE"));
      expect(existsSync(path)).toBe(false);
    }),
  );
});

test.skipIf(!existsSync("/proc/self/fd"))("closing releases every file", async () => {
  const before = readdirSync("/proc/self/fd").length;
  await using(small, async (recording) => {
    for await (const event of recording.events()) if (event.locate()) break;
  });
  expect(readdirSync("/proc/self/fd").length).toBe(before);
});

test("the example counts the returns of the sample", async () => {
  const { path, symfs } = SAMPLE_RECORDING;
  const { child, ended } = startNode([join(path, "../count-returns.mjs"), path, symfs]);
  expect(await text(child.stdout)).toMatch(/^24 handle_request$/m);
  expect(await ended).toMatchObject({ status: 0, stderr: "" });
});
