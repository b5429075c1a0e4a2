// Every release reads what the earlier ones wrote, so the files in injected/ are never made again. Their origin:
//
//     itrace samples/perf.data --symfs samples/symfs -o 0.1.0.data --itrace=crei500ig4l4 \
//       -e ftrace:function --filter 'ip == lookup' -e synthetic:call_latency --filter 'lat > 1000 && name == lookup'
//     itrace samples/perf.data -o 0.1.0-errors.data
//     itrace RECORDING --itrace=cr -o kernel.data, of the recording that test/cli/kcore-directory.test.ts encodes

import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { BranchFlags, type TraceEvent } from "../../src/index.js";
import { eventsOf, itrace, linesOf } from "../support/itrace.js";

const path = "test/release/injected/0.1.0.data";
const named = (events: TraceEvent[], name: string) => events.filter(({ event }) => event === name);

describe("a file that 0.1.0 injected", async () => {
  const events = await eventsOf({ path });

  test.each([
    ["branches", 374, { time: 100_000_001_666n, ip: 0x400358n, addr: 0x400328n, period: 1 }],
    ["return", 323, { time: 100_000_001_757n, ip: 0x4001e4n, flags: BranchFlags.branch | BranchFlags.return }],
    ["ftrace:function", 8, { cpu: 1, fields: { ip: 0x4001a1n, parent_ip: 0x40031en } }],
    [
      "synthetic:call_latency",
      2,
      {
        cpu: 0,
        fields: { lat: 1236n, self: 50n, name: "lookup", stack: [0x4001a1n, 0x40031en, 0x400343n, 0x40035dn] },
      },
    ],
    [
      "instructions",
      12,
      {
        period: 500,
        callchain: [0x4002f5n, 0x400343n, 0x40035dn],
        branchStack: [
          { from: 0x40033en, to: 0x4002c0n },
          { from: 0x40034bn, to: 0x400339n },
          { from: 0x400327n, to: 0x400343n },
          { from: 0x4002bfn, to: 0x400325n },
        ],
      },
    ],
  ])("holds %s %i times", (name, count, second) => {
    expect(named(events, name)).toHaveLength(count);
    expect(named(events, name)[1]).toMatchObject({ pid: 1000, tid: 1000, comm: "demo", ...second });
  });

  test("holds every sample as it was decoded", () => {
    const rows = events.map(({ event, cpu, time, ip, addr, flags }) => [event, cpu, time, ip, addr, flags].join());
    expect(createHash("sha1").update(rows.join("\n")).digest("hex")).toBe("89cc72a88e016f53e32cbc401d17276764c38a17");
  });

  test("is printed by the command", () => {
    const { status, stdout } = itrace([path, "--quiet", "--ns", "-F", "time,event,flags,ip,addr"]);
    expect([status, linesOf(stdout)[1].split(/\s+/).join(" ").trim()]).toEqual([
      0,
      "100.000001666: branches:u: call 400358 => 400328",
    ]);
  });

  test("holds its trace errors", async () => {
    const errors = named(await eventsOf({ path: "test/release/injected/0.1.0-errors.data" }), "error");
    expect(errors).toHaveLength(25);
    expect(errors[1]).toMatchObject({
      tid: 1000,
      cpu: 1,
      time: 100_000_001_995n,
      ip: 0x40026dn,
      error: { type: 1, code: 5, message: "Failed to get instruction" },
    });
  });
});

test("a file that carries its kernel has the kernel's names and code", () => {
  const { stdout, stderr } = itrace(["test/release/injected/kernel.data", "-F", "ip,sym,insn"]);
  expect(stderr).toBe("");
  expect(linesOf(stdout).map((line) => line.trim())).toContain("ffffffff81000019 work insn: c3");
});
