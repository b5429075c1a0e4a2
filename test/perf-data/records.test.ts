import { describe, expect, it } from "vitest";
import { decodeAttr } from "../../src/perf-data/attr.js";
import * as aux from "../../src/perf-data/auxtrace.js";
import { createIdentity, EventTable } from "../../src/perf-data/event-table.js";
import * as side from "../../src/perf-data/sideband.js";
import { builder, everyRecord, fullSample, KERNEL_IP, TIME, viewOf } from "./build.js";

const b = builder();
const records = everyRecord(b);
const thread = { pid: 100, tid: 101 };
const range = { ...thread, start: KERNEL_IP, length: 0x2000n, pageOffset: 0x1000n };
const error = { ...thread, type: 1, code: 5, cpu: 3, ip: KERNEL_IP };
const tableOf = (...events) => new EventTable(events.map(({ attr, ids }) => decodeAttr(attr, ids.map(BigInt))));

describe("record parsers", () => {
  const file = { major: 8, minor: 1, inode: 77n, generation: 5n };
  const clock = { timeShift: 31, timeMult: 900, timeZero: TIME, capUserTimeZero: true };
  // biome-ignore format: a table
  const cases = [
    ["mmap", side.parseMmap, { ...range, path: "[kernel.kallsyms]_text", cpuMode: 1, executable: true }],
    ["mmap2", side.parseMmap, { ...range, path: "/bin/true", cpuMode: 2, executable: true, protection: 5, flags: 2, file }],
    ["mmapWithBuildId", side.parseMmap,
      { ...range, path: "/d", cpuMode: 2, executable: false, protection: 3, flags: 2, buildId: "01020304" }],
    ["comm", side.parseComm, { ...thread, name: "true", exec: true }],
    ["fork", side.parseTask, { ...thread, parentPid: 1, parentTid: 2, time: TIME, preexisting: false }],
    ["itraceStart", side.parseItraceStart, thread],
    ["aux", side.parseAux, { offset: 2 ** 40, size: 64, flags: 1 }],
    ["switchCpuWide", side.parseSwitch, { out: true, preempted: true, otherPid: 200, otherTid: 201 }],
    ["ksymbol", side.parseKsymbol, { address: KERNEL_IP, length: 32, kind: 1, unregister: true, name: "bpf_prog" }],
    ["textPoke", side.parseTextPoke, { address: KERNEL_IP, oldBytes: Uint8Array.of(0x90), newBytes: Uint8Array.of(0xeb, 0x10) }],
    ["idIndex", side.parseIdIndex, [{ id: 21n, idx: 2, cpu: 3, tid: -1, machinePid: 55 }]],
    ["timeConv", side.parseTimeConv, { ...clock, timeCycles: 7n, timeMask: 2n ** 64n - 1n, capUserTimeShort: true }],
    ["auxtrace", aux.parseAuxtrace, { size: 8, offset: 4096, reference: TIME, idx: 1, tid: -1, cpu: 3 }],
    ["error0", aux.parseAuxtraceError, { ...error, time: 0n, message: "old" }],
    ["error1", aux.parseAuxtraceError, { ...error, time: TIME, message: "timed" }],
    ["error2", aux.parseAuxtraceError, { ...error, time: TIME, message: "guest", machinePid: 55, vcpu: 6 }],
  ];

  it.each(cases)("reads %s, and gives nothing for one that is too short", (name, parse, expected) => {
    const view = viewOf(records[name]);
    expect(parse(view)).toEqual(expected);
    expect(parse({ ...view, size: 12 })).toBeUndefined();
  });

  it("reads a SWITCH, which names no other task", () => {
    expect(side.parseSwitch(viewOf(records.switch))).toEqual({
      out: true,
      preempted: false,
      otherPid: -1,
      otherTid: -1,
    });
  });

  it("reads the short TIME_CONV", () => {
    const conv = side.parseTimeConv(viewOf(b.record(79, 0, b.words(31, 900, TIME))));
    expect(conv).toMatchObject({ ...clock, capUserTimeShort: false });
  });

  it("refuses a count that the record cannot hold", () => {
    expect(side.parseIdIndex(viewOf(b.record(69, 0, b.words(2 ** 50, 1, 2, 3, 4))))).toBeUndefined();
  });

  it("reads Intel PT's parameters, with what follows the filter, and their oldest form", () => {
    const view = viewOf(records.auxtraceInfo);
    const parse = (size) => aux.parseIntelPtInfo(aux.parseAuxtraceInfo({ ...view, size }));
    const oldest = {
      ...clock,
      pmuType: 8,
      tscBit: 0x400n,
      noRetCompBit: 0x800n,
      haveSchedSwitch: 3,
      perCpuMmaps: true,
    };
    const newer = { mtcBit: 0x200n, mtcFreqBits: 0x3c000n, tscCtcNumerator: 176, tscCtcDenominator: 2, cycBit: 2n };
    const newest = { maxNonTurboRatio: 21, filter: "filter f", capEventTrace: true };
    expect(parse(view.size)).toEqual({ ...oldest, ...newer, ...newest, snapshotMode: false });
    expect(parse(16 + 80)).toMatchObject({ ...oldest, mtcBit: 0n, filter: "", capEventTrace: false });
    expect(parse(16 + 72)).toBeUndefined();
  });

  it("encodes errors, cutting a long message between characters", () => {
    for (const record of [records.error1, records.error2]) {
      expect(aux.encodeAuxtraceError(aux.parseAuxtraceError(viewOf(record)))).toEqual(record);
    }
    const long = aux.encodeAuxtraceError({ ...error, time: 1n, message: "é".repeat(40) });
    expect(aux.parseAuxtraceError(viewOf(long)).message).toBe("é".repeat(31));
  });
});

describe("EventTable", () => {
  const identityOf = (table, record) => {
    const identity = { ...createIdentity(), pid: 5, hasTime: true, timeLow: 1 };
    table.readIdentity(viewOf(record), identity);
    return identity;
  };
  const known = { ...thread, cpu: 3, hasTime: true, timeLow: 0x89abcdef, timeHigh: 0x71234567 };
  const table = tableOf(...b.events);

  it("identifies samples and trailers by id", () => {
    expect(identityOf(table, b.sample(0, 12))).toEqual({ ...known, attr: 0 });
    expect(identityOf(table, records.comm)).toEqual({ ...known, attr: 1 });
  });

  it("says nothing of an unknown id, one of perf's own records, or a record without room for a trailer", () => {
    for (const record of [b.sample(0, 99), records.timeConv, b.record(14, 0)]) {
      expect(identityOf(table, record)).toEqual(createIdentity());
    }
  });

  it("gives id 0 to the first event, and any id to an only event", () => {
    expect(table.indexOf(viewOf(b.sample(0, 0)))).toBe(0);
    expect(tableOf(b.events[1]).indexOf(viewOf(b.sample(0, 99)))).toBe(0);
  });

  it("finds an ID that is neither first nor last", () => {
    const attr = b.attr({ sampleType: 0xc3 });
    const byId = tableOf({ attr, ids: [1] }, { attr, ids: [2] });
    const tail = b.pack("44844", 100, 101, 2, 3);
    const expected = { ...createIdentity(), ...thread, attr: 1, cpu: 3 };
    expect(identityOf(byId, b.record(9, 0, b.words(KERNEL_IP), tail))).toEqual(expected);
    expect(identityOf(byId, b.record(14, 0, tail))).toEqual(expected);
  });

  it("reads every field of a sample, and nothing from one that is cut anywhere", () => {
    const { event, sample } = fullSample(b);
    const [all, view] = [tableOf(event), viewOf(sample)];
    const words = (...values) => BigUint64Array.from(values, BigInt);
    // biome-ignore format: a table
    expect(all.parseSample(view)).toEqual({
      ...thread, attr: 0, cpuMode: 2, id: 7n, ip: KERNEL_IP, time: TIME, addr: 0x40n, streamId: 8n, cpu: 3, period: 1000n,
      read: { timeEnabled: 50n, timeRunning: 40n, values: [{ value: 1n, id: 7n, lost: 0n }, { value: 2n, id: 9n, lost: 1n }] },
      callchain: words(-128, KERNEL_IP), raw: Uint8Array.of(1, 2, 3, 4),
      branchStack: { hwIndex: 6n, entries: words(0x10, 0x20, 0x1232), counters: words(3) },
      userRegisters: { abi: 2, values: words(0xa, 0xb) }, userStack: new TextEncoder().encode("stack"),
      weight: 60n, dataSource: 61n, transaction: 62n, interruptRegisters: { abi: 0, values: words() },
      physicalAddress: 63n, cgroup: 64n, dataPageSize: 4096n, codePageSize: 8192n,
      aux: { offset: sample.length - 8, size: 8 },
    });
    for (let size = 8; size < sample.length; size++) expect(all.parseSample({ ...view, size })).toBeUndefined();
  });
});
