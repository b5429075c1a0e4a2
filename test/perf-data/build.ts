// Builds small recordings in either byte order. It shares no code with the reader, so that each checks the other.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { memorySource } from "../../src/base/byte-source.js";
import { openPerfData } from "../../src/perf-data/open.js";
import { RecordCursor } from "../../src/perf-data/record-cursor.js";

export const folder = mkdtempSync(join(tmpdir(), "itrace-test-"));
afterAll(() => rmSync(folder, { recursive: true }));

export const KERNEL_IP = 0xffffffff81000123n;
export const TIME = 0x7123456789abcdefn;
/** IDENTIFIER, IP, TID, TIME and CPU. */
export const SAMPLE_TYPE = 0x10087;

export const join8 = (...parts) => {
  const bytes = Buffer.concat(parts);
  return Buffer.concat([bytes], Math.ceil(bytes.length / 8) * 8);
};
export const text = (string, size = string.length + 1) => Buffer.concat([Buffer.from(string)], size);

export function builder(bigEndian = false) {
  /** `pack("448", a, b, c)` writes each value at the width in bytes that its digit gives. */
  const pack = (widths, ...values) =>
    Buffer.concat(
      [...widths].map((width, index) => {
        const word = Buffer.from(BigInt64Array.of(BigInt(values[index] ?? 0)).buffer).subarray(0, Number(width));
        return bigEndian ? word.reverse() : word;
      }),
    );
  const words = (...values) => pack("8".repeat(values.length), ...values);
  /** Each field is its first bit, its width and its value. */
  const bitFields = (...fields) =>
    words(fields.reduce((word, [at, width, n]) => word | (BigInt(n) << BigInt(bigEndian ? 64 - at - width : at)), 0n));
  const exactRecord = (type, misc, body) => Buffer.concat([pack("422", type, misc, 8 + body.length), body]);
  const record = (type, misc, ...body) => exactRecord(type, misc, join8(...body));
  const string = (value) => Buffer.concat([pack("4", join8(text(value)).length), join8(text(value))]);
  const magic = words(0x32454c4946524550n);

  function attr({ type = 1, config = 0, sampleType = SAMPLE_TYPE, size = 128, flags = [], ...rest } = {}) {
    const { readFormat = 0, branchType = 0, regs = 0 } = rest;
    const head = pack("448888", type, size, config, 1, sampleType, readFormat);
    const tail = pack("448888448", 0, 0, 0, 0, branchType, regs, 0, 0, regs);
    return Buffer.concat([head, bitFields([18, 1, 1], ...flags), tail], size);
  }

  const eventDesc = (events) =>
    Buffer.concat([
      pack("44", events.length, events[0].attr.length),
      ...events.flatMap((event) => [event.attr, pack("4", event.ids.length), string(event.name), words(...event.ids)]),
    ]);
  const buildId = (path, hex) =>
    record(67, 0x8002, pack("4", -1), text(Buffer.from(hex, "hex"), 20), pack("13", hex.length / 2), text(path));
  const events = [
    { name: "first", ids: [11, 12], attr: attr() },
    { name: "second", ids: [21], attr: attr({ config: 1 }) },
  ];
  const features = (list = events) => [
    [2, buildId("/bin/true", "00112233445566778899aabbccddeeff")],
    [3, string("host")],
    [12, eventDesc(list)],
  ];

  function file(records, list = events, sections = features(list)) {
    const ids = list.map((event) => words(...event.ids));
    const attrsAt = 104 + Buffer.concat(ids).length;
    const entries = list.flatMap((event, index) => [
      event.attr,
      words(104 + Buffer.concat(ids.slice(0, index)).length, ids[index].length),
    ]);
    const [attrs, data] = [Buffer.concat(entries), Buffer.concat(records)];
    let at = attrsAt + attrs.length + data.length + 16 * sections.length;
    const table = sections.map(([, bytes]) => {
      at += bytes.length;
      return words(at - bytes.length, bytes.length);
    });
    const bitmap = sections.reduce((bits, [bit]) => bits | (1n << BigInt(bit)), 0n);
    const places = words(
      104,
      list[0].attr.length + 16,
      attrsAt,
      attrs.length,
      attrsAt + attrs.length,
      data.length,
      0,
      0,
    );
    const header = [magic, places, words(bitmap, bitmap >> 64n, 0, 0)];
    return Buffer.concat([...header, ...ids, attrs, data, ...table, ...sections.map(([, bytes]) => bytes)]);
  }

  function pipe(records, list = events, sections = features(list)) {
    return Buffer.concat([
      magic,
      words(16),
      ...list.map((event) => record(64, 0, event.attr, words(...event.ids))),
      ...sections.map(([bit, bytes]) => (bit === 2 ? bytes : exactRecord(80, 0, Buffer.concat([words(bit), bytes])))),
      ...records,
    ]);
  }

  const sample = (n, id = 11) => record(9, 1, pack("8844844", id, KERNEL_IP, 100, 101, TIME + BigInt(n), 3));
  const samples = (count) => Array.from({ length: count }, (_, n) => sample(n, n % 2 ? 21 : 11));
  const sideband = (type, misc, ...body) =>
    record(type, misc, join8(...body), pack("448448", 100, 101, TIME, 3, 0, 21));
  const auxtrace = (payload, size = payload.length) =>
    Buffer.concat([record(71, 0, pack("8884444", size, 4096, TIME, 1, -1, 3)), payload]);

  const parts = { pack, words, bitFields, record, exactRecord, string, attr, buildId, events, features };
  return { ...parts, file, pipe, sample, samples, sideband, auxtrace };
}

/** One of every record that has a parser. */
export function everyRecord({ pack, words, record, sideband, sample, auxtrace }) {
  const range = pack("44888", 100, 101, KERNEL_IP, 0x2000, 0x1000);
  const error = (version) => pack("4444448", 1, 5, 3, 100, 101, version, KERNEL_IP);
  const ptWords = words(8, 31, 900, TIME, 1, 0x400, 0x800, 3, 0, 1, 0x200, 0x3c000, 176, 2, 2, 21);
  return {
    mmap: sideband(1, 1, range, text("[kernel.kallsyms]_text")),
    mmap2: sideband(10, 2, range, pack("448844", 8, 1, 77, 5, 5, 2), text("/bin/true")),
    mmapWithBuildId: sideband(
      10,
      0x4002,
      range,
      pack("13", 4),
      text("\x01\x02\x03\x04", 20),
      pack("44", 3, 2),
      text("/d"),
    ),
    comm: sideband(3, 0x2000, pack("44", 100, 101), text("true")),
    fork: sideband(7, 0, pack("44448", 100, 1, 101, 2, TIME)),
    itraceStart: sideband(12, 0, pack("44", 100, 101)),
    aux: sideband(11, 0, words(2 ** 40, 64, 1)),
    lost: sideband(2, 0, words(21, 9)),
    lostSamples: sideband(13, 0, words(9)),
    switch: sideband(14, 0x2000),
    switchCpuWide: sideband(15, 0x6000, pack("44", 200, 201)),
    ksymbol: sideband(17, 0, pack("8422", KERNEL_IP, 32, 1, 1), text("bpf_prog")),
    textPoke: sideband(20, 0, pack("822", KERNEL_IP, 1, 2), Buffer.of(0x90, 0xeb, 0x10)),
    sample: sample(0),
    idIndex: record(69, 0, words(1, 21, 2, 3, -1, 55, 0)),
    timeConv: record(79, 0, pack("8888811", 31, 900, TIME, 7, -1, 1, 1)),
    threadMap: record(73, 0, words(1, 101), text("true", 16)),
    auxtraceInfo: record(70, 0, pack("44", 1), ptWords, words(8), text("filter f", 16), words(1)),
    auxtrace: auxtrace(Buffer.from("0282028202820282", "hex")),
    error0: record(72, 0, error(0), text("old")),
    error1: record(72, 0, error(1), words(TIME), text("timed")),
    error2: record(72, 0, error(2), words(TIME), text("guest", 64), pack("44", 55, 6)),
  };
}

/** An event that asks for every field, and a sample of it. */
export function fullSample({ attr, record, pack, words, bitFields }) {
  const fields = { sampleType: 0xffffff, readFormat: 0x1f, branchType: 0xa0000, regs: 0b101 };
  const body = [
    pack("88448888448", 7, KERNEL_IP, 100, 101, TIME, 0x40, 7, 8, 3, 0, 1000),
    words(2, 50, 40, 1, 7, 0, 2, 9, 1),
    words(2, -128, KERNEL_IP),
    Buffer.concat([pack("4", 4), Buffer.of(1, 2, 3, 4)]),
    Buffer.concat([words(1, 6, 0x10, 0x20), bitFields([1, 1, 1], [4, 16, 0x123]), words(3)]),
    words(2, 0xa, 0xb),
    Buffer.concat([words(8), text("stack", 8), words(5)]),
    words(60, 61, 62, 0, 63, 64, 4096, 8192),
    Buffer.concat([words(8), text("trace", 8)]),
  ];
  return { event: { name: "all", ids: [7], attr: attr(fields) }, sample: record(9, 2, ...body) };
}

export function saved(bytes, name = "perf.data") {
  const path = join(folder, name);
  writeFileSync(path, bytes);
  return path;
}

export function cursorOver(...records) {
  const bytes = Buffer.concat(records);
  return new RecordCursor(memorySource(bytes), 0, bytes.length);
}

export function viewOf(record) {
  const cursor = cursorOver(record);
  if (!cursor.next()) throw new Error("not a record");
  return cursor;
}

/** Opens bytes, a path or a stream, and gives its header, its records with their payloads, and all the damage. */
export async function readAll(input) {
  const data = await openPerfData(input instanceof Uint8Array ? saved(input) : input);
  try {
    const cursor = new RecordCursor(data.source, data.dataStart, data.dataEnd);
    const records = [];
    while (cursor.next()) {
      records.push(Buffer.alloc(cursor.size + cursor.payloadSize));
      data.source.read(records.at(-1), cursor.position);
    }
    const samples = records.filter((record) => record.readUInt32LE(0) === 9);
    const names = data.attrs.map(({ name }) => name);
    return { ...data, records, samples, names, damage: [...data.damage, ...cursor.damage] };
  } finally {
    data.close();
  }
}

/** A zstd frame that never ends, as perf's. Its blocks are stored, so that it needs no compressor. */
export function storedZstd(bytes, blockSize, windowLog = 17) {
  const parts = [Buffer.of(0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3)];
  for (const block of pieces(bytes, blockSize)) parts.push(builder().pack("3", block.length << 3), block);
  return Buffer.concat(parts);
}

export function pieces(bytes, size) {
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) => bytes.subarray(n * size, (n + 1) * size));
}
