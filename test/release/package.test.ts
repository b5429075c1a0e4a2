import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { input, itrace, SAMPLE_RECORDING } from "../support/itrace.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const project = temporaryFolder();
const installed = join(project, "node_modules/itrace");
const node = (...args) => spawnSync(process.execPath, args, { cwd: project, encoding: "utf8" });
let files: string[];

// Installs as npm would, but with links for the dependencies, so that no network is needed.
beforeAll(() => {
  // npm 10 runs `prepare` despite --ignore-scripts, which would rebuild dist/ under the other tests.
  const copy = temporaryFolder();
  for (const name of ["dist", "samples", "docs", "LICENSE"]) cpSync(name, join(copy, name), { recursive: true });
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  execFileSync("npm", ["run", "types", join(copy, "dist")]);
  const [packed] = JSON.parse(`${execFileSync("npm", ["pack", "--json", "--offline"], { cwd: copy })}`);
  files = packed.files.map(({ path }) => path);
  mkdirSync(installed, { recursive: true });
  execFileSync("tar", ["-xf", join(copy, packed.filename), "-C", installed, "--strip-components=1"]);
  for (const name of Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })) {
    const link = join(project, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(resolve("node_modules", name), link);
  }
});

test("the package holds the bundles, their types, and the sample", () => {
  const isChunk = (path) => /^dist\/[\w-]+-[A-Z\d]{8}\.js$/.test(path);
  expect(files.filter((path) => !isChunk(path)).sort()).toEqual([
    "LICENSE",
    "dist/LICENSES.txt",
    "dist/index.d.ts",
    "dist/index.js",
    "dist/itrace.cjs",
    "dist/testing.d.ts",
    "dist/testing.js",
    "dist/worker.cjs",
    "package.json",
    "samples/perf.data",
    "samples/symfs/bin/demo",
  ]);
});

test("the lock file names no registry", () => {
  expect(readFileSync("package-lock.json", "utf8")).not.toContain('"resolved"');
});

test.each(["xz-decompress", "gecko-profiler-demangle"])("%s, whose wasm is used directly, has one version", (name) => {
  const { version } = JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8"));
  expect(manifest.dependencies[name]).toBe(version);
});

test("the installed command shows the main job on its sample, and why its calls are slow", () => {
  const { stdout } = itrace(["--itrace=cr", ...input(SAMPLE_RECORDING)]);
  expect(stdout).toContain("return:");
  const stderr = expect.stringMatching(/calls rebuild_cache +demo\.c:19/);
  expect(node(join(installed, manifest.bin.itrace), "demo")).toMatchObject({ status: 0, stdout, stderr });
});

test("the installed library runs its workers, and finds the packages that it loads late", () => {
  const script = `
    import { exportCalls, openRecording } from "itrace";
    const samples = "node_modules/itrace/samples";
    const recording = await openRecording(samples + "/perf.data", { symfs: samples + "/symfs" });
    for (const name of ["a.pftrace", "a.pprof", "a.parquet"]) await exportCalls(recording, name);
    await recording.print(1, { itrace: "cr", jobs: 2, windowBytes: 1 });
    await recording.close();`;
  const { stdout } = itrace(["--itrace=cr", ...input(SAMPLE_RECORDING)]);
  expect(node("--input-type=module", "-e", script)).toMatchObject({ status: 0, stderr: "", stdout });
});

const PROPERTY = `
  import { deepEqual } from "node:assert/strict";
  import fc from "fast-check";
  import { openRecording } from "itrace";
  import { scenarios, simulate } from "itrace/testing";

  await fc.assert(fc.asyncProperty(scenarios(), async (scenario) => {
    const { data, options, calls } = simulate(scenario);
    const recording = await openRecording(data, options);
    const found = [];
    for await (const call of recording.calls()) found.push([call.function.name, call.depth, call.ending]);
    await recording.close();
    deepEqual(found, calls.map((call) => [call.function, call.depth, call.ending]));
  }), { numRuns: 5, seed: 1 });
  console.log("holds");`;

test("a property that is written on itrace/testing runs", () => {
  expect(node("--input-type=module", "-e", PROPERTY)).toMatchObject({ status: 0, stderr: "", stdout: "holds\n" });
});

test("only itrace/testing has the model, and needs fast-check", () => {
  const scripts = files.filter((path) => /^dist\/.*js$/.test(path));
  const having = (text) => scripts.filter((path) => readFileSync(join(installed, path), "utf8").includes(text));
  expect([having('from "fast-check"'), having("cannot assemble")]).toEqual([["dist/testing.js"], ["dist/testing.js"]]);
});

test.each([
  ["nodenext", "nodenext"],
  ["bundler", "esnext"],
])("the types hold under %s, in a project that asks for none of Node's", (moduleResolution, module) => {
  const compilerOptions = { module, moduleResolution, strict: true, noEmit: true, isolatedModules: true };
  const bare = { ...compilerOptions, target: "es2022", lib: ["es2022"], types: [], skipDefaultLibCheck: true };
  writeFileSync(
    join(project, "tsconfig.json"),
    JSON.stringify({ compilerOptions: bare, files: ["use.mts", "property.mts"] }),
  );
  writeFileSync(join(project, "property.mts"), PROPERTY);
  writeFileSync(
    join(project, "use.mts"),
    `import { BranchFlags, injectTransform, openRecording, type TraceEvent } from "itrace";
     const recording = await openRecording("perf.data");
     export const events: AsyncIterable<TraceEvent> = recording.events({ itrace: "cr" });
     export const flag: number = BranchFlags.call + injectTransform().readableLength;
     // @ts-expect-error
     await recording.print({});`,
  );
  expect(node(resolve("node_modules/typescript/bin/tsc"))).toMatchObject({ status: 0, stdout: "" });
});
