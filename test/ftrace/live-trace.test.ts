import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { text } from "node:stream/consumers";
import { buildSync } from "esbuild";
import { afterAll, afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { LiveTrace } from "../../src/ftrace/live/live-trace.js";
import { identify } from "../../src/ftrace/live/processes.js";
import { makeTracefs, removeTracefs, stateOf } from "./support/stand-in.js";

let tracefs;
let before;
const roots = [];
const SLEEP = ["sleep", "600"];

function useTracefs(settings) {
  tracefs = makeTracefs(settings);
  roots.push(tracefs);
  before = stateOf(tracefs);
}

beforeEach(() => useTracefs());
afterEach(() => expect(stateOf(tracefs)).toEqual(before));
afterAll(() => {
  for (const root of roots) removeTracefs(root);
});

const live = (options) => new LiveTrace({ tracefs, ...options });
const sharedOption = () => fs.readFileSync(`${tracefs}/options/funcgraph-proc`, "utf8");

async function begin(options) {
  const others = stateOf(tracefs).instances;
  const chunks = live(options)[Symbol.asyncIterator]();
  await chunks.next();
  const name = stateOf(tracefs).instances.find((instance) => !others.includes(instance));
  const read = (file) => fs.readFileSync(`${tracefs}/instances/${name}/${file}`, "utf8");
  return { read, end: () => chunks.return() };
}

describe("a live trace", () => {
  it("delivers the text and the status of a failing command", async () => {
    const trace = live({ command: ["sh", "-c", "exit 3"] });
    expect(await text(trace)).toContain("vfs_read();");
    expect(trace.commandExit).toEqual({ code: 3, signal: null });
    await expect(text(trace)).rejects.toThrow("only once");
  });

  it("selects the command before it runs, and passes its arguments unchanged", async () => {
    const script = 'cat "$0"/instances/*/set_ftrace_pid > "$0/seen"; echo "$$ $1" >> "$0/seen"';
    await text(live({ command: ["sh", "-c", script, tracefs, "a  $b *"] }));
    expect(fs.readFileSync(`${tracefs}/seen`, "utf8")).toMatch(/^(\d+)\n\1 a {2}\$b \*\n$/);
  });

  it("writes its options to its own instance", async () => {
    const run = await begin({ tracer: "function", functions: ["a", "b*"], excludedFunctions: ["c"], cpus: [0, 33] });
    const files = ["current_tracer", "set_ftrace_filter", "set_ftrace_notrace", "tracing_cpumask", "set_ftrace_pid"];
    expect(files.map(run.read)).toEqual(["function\n", "a\nb*\n", "c\n", "2,00000001\n", ""]);
    expect(run.read("set_ftrace_notrace_pid").split(/\s/)).toContain(String(process.pid));
    expect(sharedOption()).toBe("0\n");
    await run.end();
  });

  it("ends with the process of -p, or when it is aborted", async () => {
    const target = spawn("sleep", ["600"]);
    for await (const _ of live({ pids: [target.pid] })) target.kill();
    const controller = new AbortController();
    for await (const _ of live({ allTasks: true, signal: controller.signal })) controller.abort();
    expect(process.listenerCount("SIGQUIT")).toBe(0);
  });

  it("ends the command when the consumer stops", async () => {
    const run = await begin({ command: SLEEP });
    const pid = Number(run.read("set_ftrace_pid"));
    await run.end();
    await vi.waitFor(() => expect(fs.existsSync(`/proc/${pid}`)).toBe(false), 60_000);
  });

  it("leaves the shared options on until the last of two runs ends", async () => {
    const first = await begin({ allTasks: true, functions: ["a"] });
    const second = await begin({ allTasks: true, functions: ["b"] });
    expect([first.read("set_ftrace_filter"), second.read("set_ftrace_filter")]).toEqual(["a\n", "b\n"]);
    await first.end();
    expect(sharedOption()).toBe("1\n");
    await second.end();
  });

  it("removes an instance whose pid was reused, but no other", async () => {
    const { pid, startTime, namespace } = identify(process.pid);
    const kept = [`itrace-${pid}-${startTime}-${namespace}-00000000`, "itrace-99999999-1-1-00000000", "mine"];
    for (const name of [...kept, `itrace-${pid}-1-${namespace}-00000000`]) fs.mkdirSync(`${tracefs}/instances/${name}`);
    await text(live({ command: ["true"] }));
    expect(stateOf(tracefs).instances.sort()).toEqual(kept.sort());
    before = { ...before, instances: stateOf(tracefs).instances };
  });

  it.each([
    [{ functions: ["no_such_function"] }, {}, 'no traceable kernel function matches "no_such_function"'],
    [{ functions: ["schedule:traceoff"] }, {}, "is not a function's name"],
    [{ cpus: [40] }, {}, "there is no CPU 40"],
    [{ pids: [99999999] }, {}, "there is no process 99999999"],
    [{ command: [] }, {}, "nothing to trace"],
    [{ command: ["no-such-command"] }, {}, 'cannot run "no-such-command"'],
    [{ tracefs: "/no/such/folder" }, {}, "mount -t tracefs"],
    [{}, { denied: true }, "needs root"],
    [{}, { tracers: "function nop" }, "use -t function"],
  ])("explains %j on %j without running the command", async (options, settings, message) => {
    useTracefs(settings);
    await expect(text(live({ command: ["touch", `${tracefs}/ran`], ...options }))).rejects.toThrow(message);
    expect(fs.existsSync(`${tracefs}/ran`)).toBe(false);
  });
});

describe("a process with a live trace", () => {
  const contents = 'import "./support/stand-in.js"; await import("./guest/trace.js");';
  const settings = { bundle: true, platform: "node", format: "esm", write: false };
  const [program] = buildSync({ stdin: { contents, resolveDir: import.meta.dirname }, ...settings }).outputFiles;

  async function started(options) {
    fs.writeFileSync(`${tracefs}/program.mjs`, program.text);
    const child = spawn(process.execPath, [`${tracefs}/program.mjs`, JSON.stringify({ tracefs, ...options })]);
    const ended = once(child, "exit");
    await once(child.stderr, "data");
    return { child, ended };
  }

  it.each(["SIGINT", "SIGTERM"])("cleans up after %s", async (signal) => {
    const { child } = await started({ command: SLEEP });
    child.kill(signal);
    expect(JSON.parse(await text(child.stdout))).toMatchObject({ interruptedBy: signal, names: ["vfs_read"] });
  });

  it("cleans up at a second signal while its consumer is stuck", async () => {
    const { child, ended } = await started({ allTasks: true, leave: "stall" });
    child.kill("SIGINT");
    child.kill("SIGTERM");
    expect((await ended)[1]).toMatch(/SIGINT|SIGTERM/);
  });

  it("cleans up at process.exit", async () => {
    const { ended } = await started({ command: SLEEP, leave: "exit" });
    expect(await ended).toEqual([9, null]);
  });

  it("is cleaned up by the next run after SIGKILL", async () => {
    const { child, ended } = await started({ allTasks: true });
    child.kill("SIGKILL");
    await ended;
    expect([stateOf(tracefs).instances.length, sharedOption()]).toEqual([1, "1\n"]);
    await text(live({ tracer: "function", command: ["true"] }));
  });
});
