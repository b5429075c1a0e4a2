import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, it } from "vitest";
import { ItraceError } from "../../src/base/errors.js";
import * as aux from "../../src/perf-data/auxtrace.js";
import { createIdentity, EventTable } from "../../src/perf-data/event-table.js";
import { buildIdsOf } from "../../src/perf-data/features.js";
import * as side from "../../src/perf-data/sideband.js";
import { featuresFor, fileEpilogue, pipePrologue } from "../../src/perf-data/write-header.js";
import { fuzzRuns, mutationsOf } from "../support/fuzz.js";
import { lacks, run } from "../support/tools.js";
import { builder, cursorOver, everyRecord, fullSample, readAll, storedZstd } from "./build.js";

const { numRuns } = fuzzRuns(60);
const parsers = [...Object.entries(side), ...Object.entries(aux)]
  .filter(([name]) => name.startsWith("parse") && name !== "parseIntelPtInfo")
  .map(([, parse]) => parse);

function recording(mode, bigEndian, compress?) {
  const b = builder(bigEndian);
  const { event, sample } = fullSample(b);
  const { auxtrace, ...others } = everyRecord(b);
  const records = [...Object.values(others), sample];
  const events = [...b.events, event];
  if (compress === undefined) return b[mode]([auxtrace, ...records], events);
  const packed = b.exactRecord(81, 0, compress(Buffer.concat(records)));
  return b[mode]([auxtrace, packed], events, [...b.features(events), [27, b.pack("44444")]]);
}

function useEverything({ attrs, features, records }) {
  const table = new EventTable(attrs);
  for (const cursor = cursorOver(...records); cursor.next(); ) {
    table.readIdentity(cursor, createIdentity());
    table.parseSample(cursor);
    for (const parse of parsers) parse(cursor);
    const info = aux.parseAuxtraceInfo(cursor);
    if (info !== undefined) aux.parseIntelPtInfo(info);
  }
  buildIdsOf(features);
  fileEpilogue(attrs, featuresFor(attrs, features), 0);
  pipePrologue(attrs, features);
}

async function survivesMutation(sound) {
  expect((await readAll(sound)).damage).toEqual([]);
  const property = fc.asyncProperty(mutationsOf(sound), async (bytes) => {
    try {
      useEverything(await readAll(bytes));
    } catch (error) {
      expect(error).toBeInstanceOf(ItraceError);
    }
  });
  await fc.assert(property, { numRuns });
}

it.each([
  ["a file", recording("file", false)],
  ["a pipe", recording("pipe", false)],
  ["a big-endian file", recording("file", true)],
  ["a big-endian pipe", recording("pipe", true)],
  ["a compressed pipe", recording("pipe", false, (bytes) => storedZstd(bytes, 300))],
  ["a file in gzip", gzipSync(recording("file", false))],
])("survives mutations of %s", (_, bytes) => survivesMutation(bytes));

it.skipIf(lacks("zstd"))("survives mutations of real zstd blocks", () =>
  survivesMutation(recording("file", false, (bytes) => run("zstd", ["-c", "-1"], bytes))),
);

it.skipIf(lacks("xz"))("survives mutations of a file in xz", () =>
  survivesMutation(run("xz", ["-c", "-0"], recording("file", false))),
);
