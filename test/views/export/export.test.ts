import { readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { parquetReadObjects } from "hyparquet";
import { Profile } from "pprof-format";
import { expect, it } from "vitest";
import { exportCalls } from "../../../src/index.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { inputOf, outputOf } from "../call-events.js";
import { slicesOf } from "./perfetto-reader.js";

const exported = (format, script, options = {}, settings = {}) =>
  outputOf(exportCalls, inputOf(script, settings), { format, ...options });
const rowsOf = (bytes) => parquetReadObjects({ file: new Uint8Array(bytes).buffer });
const leaves = (names) =>
  names.flatMap((name, at) => [
    [`${at}`, `+${name}`],
    [`${at + 1}`, `-${name}`],
  ]);

function samplesOf(bytes) {
  const { sample, location, function: functions, stringTable } = Profile.decode(gunzipSync(bytes));
  const nameOf = (id) =>
    stringTable.strings[Number(functions[Number(location[Number(id) - 1].line[0].functionId) - 1].name)];
  return sample.map(({ locationId, value }) => ({ stack: locationId.map(nameOf), value: value.map(Number) }));
}

const NAMES_IN = {
  perfetto: (bytes) => slicesOf(bytes).map(({ name }) => name),
  folded: (bytes) =>
    String(bytes)
      .trim()
      .split("\n")
      .map((line) => line.split(";")[1].slice(0, -2).replace("\\x3b", ";")),
  svg: (bytes) =>
    Array.from(String(bytes).matchAll(/<text x="4" y="12">([^<>]*)<\/text>/g), ([, text]) =>
      text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&"),
    ).slice(2),
  pprof: (bytes) => samplesOf(bytes).map(({ stack }) => stack[0]),
  parquet: async (bytes) => (await rowsOf(bytes)).map((row) => row.function),
};

it.each(Object.keys(NAMES_IN))("%s keeps more than 32,768 names, and awkward ones as text", async (format) => {
  const names = [
    "operator<",
    "a;b",
    "</script>",
    "]]>",
    "x &amp; y",
    "größe",
    ...Array.from({ length: 33_000 }, (_, at) => `f${at}`),
  ];
  const found = await NAMES_IN[format](await exported(format, leaves(names)));
  expect(found.sort().join("\n")).toBe(names.sort().join("\n"));
});

const PROGRAM = "0 +f, 2 +g, 3 pause, 7 resume, 8 -g, 9 -f, 10 -main, @1 0 +main, @1 1 +f, @1 5 -f, @1 5 -main";

it("folded stacks join threads of one name, under callers that are inferred", async () => {
  expect(String(await exported("folded", PROGRAM))).toBe("app;main 2\napp;main;f 7\napp;main;f;g 2\n");
  expect(String(await exported("folded", PROGRAM, { weight: "instructions", depth: 1, roots: ["g"] }))).toBe(
    "app;g 12\n",
  );
  expect(String(await exported("folded", PROGRAM, { weight: "untraced" }))).toBe("app;main;f;g 4\n");
});

it("a flame graph places each frame by its weight", async () => {
  const svg = String(await exported("svg", "0 +main, 0 +b, 2 -b, 2 +a, 7 -a, 10 -main"));
  const boxes = Array.from(
    svg.matchAll(/<svg x="([\d.]+)%" width="([\d.]+)%".*<title>(\w+)/g),
    ([, x, width, name]) => `${name} ${+x} ${+width}`,
  );
  expect(boxes).toEqual(["all 0 100", "app 0 100", "main 0 100", "a 0 50", "b 50 20"]);
});

it("wall time is traced and untraced time together", async () => {
  const script = "0 +main, 1 +read, 3 pause, 50 resume, 51 -read, 60 -main";
  expect(String(await exported("folded", script, { weight: "wall" }))).toBe("app;main 10\napp;main;read 50\n");
  expect(String(await exported("svg", script, { weight: "wall" }))).toContain("<title>read (0.050 us, 83.33%)");
  expect(samplesOf(await exported("pprof", script, { weight: "wall" }))[1].value).toEqual([3, 100, 47, 1, 50]);
});

it("pprof has time, instructions, untraced time and calls for each stack", async () => {
  expect(samplesOf(await exported("pprof", PROGRAM))).toContainEqual({
    stack: ["g", "f", "main"],
    value: [2, 12, 4, 1],
  });
});

it("parquet has a row for each call", async () => {
  const rows = await rowsOf(await exported("parquet", PROGRAM));
  expect(rows.map((row) => row.caller)).toEqual(["f", null, null, "main", null]);
  expect(rows[0]).toMatchObject({
    tid: 10,
    function: "g",
    depth: 1,
    start_time: 100_000_000_002n,
    duration: 6n,
    self: 2n,
    untraced: 4n,
    ending: "returned",
  });
});

it("the extension gives the format, and a bad choice leaves no file", async () => {
  const folder = temporaryFolder();
  await exportCalls(inputOf(PROGRAM), `${folder}/a.SVG`);
  expect(readFileSync(`${folder}/a.SVG`, "utf8")).toMatch(/^<\?xml/);
  await expect(exportCalls(inputOf(PROGRAM), `${folder}/b.txt`)).rejects.toThrow("give a --format");
  await expect(
    exportCalls(inputOf(PROGRAM, { hasTime: false }), `${folder}/b.svg`, { weight: "time" }),
  ).rejects.toThrow("cannot be weighted by time");
  expect(readdirSync(folder)).toEqual(["a.SVG"]);
});

it("a deep recursion has every level in folded and in pprof, also after a shallower branch", async () => {
  const depth = 700;
  const levels = Array.from({ length: depth }, (_, at) => at);
  const script = [
    ...levels.map((at) => [`${at}`, at % 2 ? "+odd" : "+even"]),
    ...levels.map((at) => [`${depth + at}`, at % 2 ? "-even" : "-odd"]),
    [`${2 * depth}`, "+next"],
    [`${2 * depth + 1}`, "-next"],
  ];
  const stacks = [...levels.map((at) => levels.slice(0, at + 1).map((it) => (it % 2 ? "odd" : "even"))), ["next"]];
  expect(String(await exported("folded", script, { weight: "calls" }))).toBe(
    stacks.map((stack) => `app;${stack.join(";")} 1\n`).join(""),
  );
  expect(samplesOf(await exported("pprof", script)).map(({ stack }) => stack.reverse())).toEqual(stacks);
});
