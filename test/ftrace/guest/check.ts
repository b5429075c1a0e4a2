// Checks live tracing against a real kernel with two CPUs. Run it as root in a throwaway virtual machine only:
//   npx esbuild test/ftrace/guest/*.ts --bundle --platform=node --format=esm --outdir=DIR --out-extension:.js=.mjs
//   npm run bundle && cp -rL dist package.json DIR
//   node check.mjs [TEXT]    (in the guest, in DIR; only the checks with TEXT in their names)
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";

const ROOT = "/sys/kernel/tracing";
const FILES = [
  "tracing_on",
  "current_tracer",
  "set_ftrace_filter",
  "set_ftrace_pid",
  "trace_options",
  "tracing_cpumask",
  "max_graph_depth",
  "set_graph_function",
  "tracing_thresh",
];
const FOREVER = ["sh", "-c", "while :; do cat /proc/version; sleep 0.2; done"];

const state = () => ({
  instances: readdirSync(`${ROOT}/instances`),
  files: FILES.map((file) => readFileSync(`${ROOT}/${file}`, "utf8")),
  options: readdirSync(`${ROOT}/options`).map((name) => `${name}=${readFileSync(`${ROOT}/options/${name}`)}`),
});

function run(options, spawnOptions = {}) {
  const child = spawn(process.execPath, ["trace.mjs", JSON.stringify(options)], spawnOptions);
  const result = text(child.stdout).then((output) => output && JSON.parse(output));
  return { child, result, tracing: once(child.stderr, "data") };
}

function itrace(...words) {
  const child = spawn(process.execPath, ["dist/itrace.cjs", "ftrace", ...words]);
  const chunks = [];
  child.stdout.on("data", (chunk) => chunks.push(chunk));
  const seen = (pattern) =>
    new Promise((resolve) => child.stdout.on("data", () => pattern.test(chunks.join("")) && resolve()));
  const result = Promise.all([once(child, "close"), text(child.stderr)]).then(([[status], errors]) => ({
    status,
    errors,
    output: chunks.join(""),
  }));
  return { child, seen, result };
}

const checks = {
  async "the command: -G and a depth, without the global files"() {
    const { output, status } = await itrace(
      "trace",
      "-T",
      "do_filp_open",
      "-T",
      "vfs_open",
      "-G",
      "do_sys_openat2",
      "--graph-opts",
      "depth=2",
      "--",
      "true",
    ).result;
    assert.equal(status, 0);
    assert.match(output, /\| {2}do_sys_openat2\(\) \{\n.* us +\| {4}do_filp_open\(\);\n/);
    assert.doesNotMatch(output, /vfs_open/);
  },
  async "the command: latency and profile, and the status of what it ran"() {
    const latency = await itrace("latency", "-T", "do_nanosleep", "--", "sleep", "0.3").result;
    assert.match(latency.output, / 256 - 512 +ms \| +1 \|/);
    const profile = await itrace("profile", "--json", "-T", "vfs_read", "--", "sh", "-c", "exit 4").result;
    assert.deepEqual([profile.status, JSON.parse(profile.output).functions.map(({ name }) => name)], [4, ["vfs_read"]]);
  },
  async "the command: two at once, ended by SIGINT and by a closed pipe"() {
    const first = itrace("trace", "-T", "vfs_read", "--", ...FOREVER);
    const second = itrace("trace", "-t", "function", "-T", "vfs_open", "--", ...FOREVER);
    await Promise.all([first.seen(/vfs_read\(\)/), second.seen(/vfs_open\(\).*<-/)]);
    first.child.kill("SIGINT");
    second.child.stdout.destroy();
    const [interrupted, cutOff] = await Promise.all([first.result, second.result]);
    assert.deepEqual([interrupted.status, interrupted.errors, cutOff.status], [130, "", 0]);
    assert.doesNotMatch(interrupted.output, /vfs_open/);
    assert.doesNotMatch(cutOff.output, /vfs_read/);
  },
  async "a failing command is traced from its exec on, with its children"() {
    const command = ["/usr/bin/bash", "-c", "cat /proc/version; exit 3"];
    const result = await run({ tracer: "function", functions: ["vfs_read", "__x64_sys_execve"], command }).result;
    // The kernel names a task when a line is read, and may not yet know the child as cat. So they are told by their ids.
    assert.deepEqual([result.tids.length, result.commandExit.code, result.skipped], [2, 3, 0]);
    const alone = await run({ functions: ["__x64_sys_execve", "do_exit"], command: ["true"] }).result;
    assert.deepEqual(alone.names, ["do_exit"]);
  },
  async "two runs at once see their own functions, and end by SIGINT and SIGTERM"() {
    const first = run({ functions: ["vfs_read"], command: FOREVER });
    const second = run({ functions: ["do_sys_open*"], command: FOREVER });
    await Promise.all([first.tracing, second.tracing]);
    first.child.kill("SIGINT");
    const firstResult = await first.result;
    assert.deepEqual([firstResult.names, firstResult.interruptedBy], [["vfs_read"], "SIGINT"]);
    assert.equal(readFileSync(`${ROOT}/options/funcgraph-proc`, "utf8"), "1\n");
    second.child.kill("SIGTERM");
    const secondResult = await second.result;
    assert.deepEqual([secondResult.names, secondResult.interruptedBy], [["do_sys_openat2"], "SIGTERM"]);
  },
  async "the next run cleans up after a killed one; -a with -C and -N"() {
    const killed = run({ functions: ["schedule"], allTasks: true });
    await killed.tracing;
    killed.child.kill("SIGKILL");
    await once(killed.child, "close");
    assert.equal(state().instances.length, 1);
    const command = ["taskset", "-c", "1", "cat", "/proc/version"];
    const result = await run({ functions: ["vfs_*"], excludedFunctions: ["vfs_open"], cpus: [1], command }).result;
    assert.deepEqual(
      [result.cpus, result.names.includes("vfs_read"), result.names.includes("vfs_open")],
      [[1], true, false],
    );
  },
  async "-p traces that process alone; the consumer stops early"() {
    const target = spawn("bash", ["-c", "while :; do read -t 0.1; done"]);
    const result = await run({ functions: ["schedule"], pids: [target.pid], leave: "break" }).result;
    target.kill();
    assert.deepEqual(result.tids, [target.pid]);
  },
  async "every line of an unfiltered graph is understood"() {
    const result = await run({ command: ["true"] }).result;
    assert.deepEqual([result.skipped, result.names.length > 100, result.error], [0, true, undefined]);
  },
  async "an unknown function and a lack of permission are explained"() {
    const unknown = run({ functions: ["no_such_function"], command: ["true"] });
    const forbidden = run({ command: ["true"] }, { uid: 65534 });
    assert.match((await unknown.result).error, /no traceable kernel function matches "no_such_function"/);
    assert.match((await forbidden.result).error, /needs root/);
  },
};

writeFileSync(`${ROOT}/set_ftrace_filter`, "vfs_write\n");
writeFileSync(`${ROOT}/options/funcgraph-tail`, "1\n");
writeFileSync(`${ROOT}/tracing_on`, "0\n");
const before = state();
for (const [name, check] of Object.entries(checks)) {
  if (!name.includes(process.argv[2] ?? "")) continue;
  try {
    await check();
    assert.deepEqual(state(), before);
    console.log(`ok: ${name}`);
  } catch (error) {
    console.log(`FAILED: ${name}\n${error.message}`);
    process.exitCode = 1;
  }
}
process.exit();
