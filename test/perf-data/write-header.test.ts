import { describe, expect, it } from "vitest";
import { decodeAttr, deriveAttr, encodeAttr } from "../../src/perf-data/attr.js";
import { encodeAuxtraceError } from "../../src/perf-data/auxtrace.js";
import { defaultEventName } from "../../src/perf-data/event-name.js";
import { buildIdsOf } from "../../src/perf-data/features.js";
import { isHeaderRecord } from "../../src/perf-data/pipe-header.js";
import { featuresFor, fileEpilogue, filePrologue, pipePrologue } from "../../src/perf-data/write-header.js";
import { lacks, run } from "../support/tools.js";
import { builder, KERNEL_IP, readAll, saved, TIME, viewOf } from "./build.js";

const b = builder();
const original = await readAll(b.file([], b.events, [...b.features(), [18, b.words(0)], [27, b.pack("44444")]]));
const attrs = [...original.attrs, deriveAttr(original.attrs[0], { type: 0, config: 4n, name: "return", ids: [31n] })];
const samples = [b.sample(0, 11), b.sample(1, 31)];

function write(mode, events, features, records) {
  if (mode === "pipe") return Buffer.concat([pipePrologue(events, features), ...records]);
  const { trailer, header } = fileEpilogue(events, features, Buffer.concat(records).length);
  const bytes = Buffer.concat([filePrologue(events), ...records, trailer]);
  bytes.set(header);
  return bytes;
}
const perf = (bytes, ...args) => run("perf", [...args, "-i", saved(bytes)]).toString();

describe("encodeAttr", () => {
  const base = decodeAttr(b.attr({ size: 136 }), []);

  it.each([
    [{}, 64],
    [{ config2: 1n }, 72],
    [{ branchSampleType: 8 }, 80],
    [{ sampleRegsUser: 1n }, 96],
    [{ sampleMaxStack: 127 }, 112],
    [{ auxSampleSize: 4096, sampleIdAll: false, textPoke: true, preciseIp: 2 }, 120],
  ])("holds %o in %i bytes", (changes, size) => {
    const bytes = encodeAttr(base, changes);
    expect([bytes.length, bytes[4]]).toEqual([size, size]);
    expect(decodeAttr(bytes, [])).toEqual({ ...base, ...changes, raw: expect.anything() });
  });

  it("keeps fields and flags that it does not know", () => {
    const newer = b.attr({ size: 144, flags: [[50, 1, 1]] }).fill(7, 136);
    expect(encodeAttr(decodeAttr(newer, []))).toEqual(newer);
  });
});

describe.each(["file", "pipe"])("writing in %s mode", (mode) => {
  const features = featuresFor(attrs, original.features);

  it("reads back, without the features that no longer hold", async () => {
    const extra = [1, 100].map((bit) => [bit, new Uint8Array(16).fill(bit)]);
    const data = await readAll(write(mode, attrs, new Map([...features, ...extra]), samples));
    expect(data).toMatchObject({ names: ["first", "second", "return"], damage: [] });
    expect(data.records.filter((record) => !isHeaderRecord(viewOf(record)))).toEqual(samples);
    expect([...data.features.keys()].sort((x, y) => x - y)).toEqual([1, 2, 3, 12, 100]);
    for (const [bit, bytes] of extra) expect([...data.features.get(bit)]).toEqual([...bytes]);
    expect(buildIdsOf(data.features)).toEqual(buildIdsOf(original.features));
  });

  it.skipIf(lacks("perf"))("is read by perf, with names and errors", () => {
    const error = { type: 1, code: 5, cpu: 3, pid: 100, tid: 101, ip: KERNEL_IP, time: TIME, message: "No code" };
    const withEmptyCpuName = new Map(features).set(8, new Uint8Array());
    const bytes = write(mode, attrs, withEmptyCpuName, [...samples, encodeAuxtraceError(error)]);
    const script = perf(bytes, "script", "--itrace=e", "-F", "event,ip");
    expect(script).toMatch(/first: +ffffffff81000123\n *return: +ffffffff81000123\n/);
    expect(script).toContain("time 8152436061.464415727 cpu 3 pid 100 tid 101 ip 0xffffffff81000123 code 5: No code\n");
    expect(perf(bytes, "report", "--stdio")).toContain("of event 'return'");
  });
});

it("leaves an unfinished file readable", async () => {
  expect((await readAll(Buffer.concat([filePrologue(attrs), ...samples]))).samples).toEqual(samples);
});

it("keeps groups only while their events keep their places", () => {
  const grouped = new Map(original.features).set(17, b.pack("4", 0));
  expect(featuresFor(attrs, grouped).has(17)).toBe(true);
  expect(featuresFor(attrs.slice(1), grouped).has(17)).toBe(false);
});

it("refuses more ids than a pipe's record holds", () => {
  expect(() => pipePrologue([{ ...attrs[0], ids: Array(9000).fill(1n) }], new Map())).toThrow("too many for a pipe");
});

it.skipIf(lacks("perf"))("names unnamed events as perf does", () => {
  const flags = ["excludeUser", "excludeKernel", "excludeHv", "excludeHost", "excludeGuest"];
  const modifiers = Array.from({ length: 96 }, (_, n) => ({
    ...Object.fromEntries(flags.map((flag, bit) => [flag, (n & (1 << bit)) !== 0])),
    preciseIp: n >> 5,
  }));
  const configs = (type, ...values) => values.map((config) => ({ type, config: BigInt(config), excludeGuest: true }));
  const kinds = [0, 1].flatMap((type) => configs(type, ...Array(10).keys()));
  const others = [...configs(3, 0, 0x10102, 0x10203), ...configs(4, 0x1c2), ...configs(9, 0)];
  const breakpoint = { type: 5, config1: 0x1000n, breakpointType: 3 };
  const events = [...modifiers, ...kinds, ...others, breakpoint].map((changes, n) =>
    deriveAttr(attrs[0], { ...changes, name: "", ids: [BigInt(n + 1)] }),
  );
  const listed = perf(write("file", events, new Map(), [b.sample(0, 1)]), "evlist");
  expect(events.map(defaultEventName)).toEqual(listed.trim().split("\n"));
});
