// Makes plain folders act like tracefs: an instance is born with its files, shares the funcgraph-* options with the top
// level, refuses unknown functions, and can be removed only while its trace_pipe is closed. Importing this installs it.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";

const real = { ...fs };
const SHARED = { abstime: 0, cpu: 1, duration: 1, proc: 0, tail: 0 };
const EMPTY = ["set_ftrace_filter", "set_ftrace_notrace", "set_ftrace_pid", "set_ftrace_notrace_pid", "current_tracer"];
const openFiles = new Map();
const isInstance = (path) => basename(dirname(String(path))) === "instances";
const failure = (code, text) => Object.assign(new Error(`${code}: ${text}, call`), { code });

export function makeTracefs({ tracers = "function_graph function nop", denied = false } = {}) {
  const root = real.mkdtempSync(join(tmpdir(), "itrace-tracefs-"));
  for (const folder of ["instances", "options"]) real.mkdirSync(join(root, folder));
  for (const [name, value] of Object.entries(SHARED))
    real.writeFileSync(`${root}/options/funcgraph-${name}`, `${value}\n`);
  real.writeFileSync(`${root}/tracing_on`, "1\n");
  real.writeFileSync(`${root}/available_tracers`, `${tracers}\n`);
  if (denied) real.writeFileSync(`${root}/denied`, "");
  return root;
}

export function removeTracefs(root) {
  real.unlinkSync(`${root}/tracing_on`);
  real.rmSync(root, { recursive: true });
}

/** The instances' names, and the content of every other file. */
export function stateOf(root) {
  const files = ["tracing_on", ...real.readdirSync(`${root}/options`).map((name) => `options/${name}`)];
  return {
    instances: real.readdirSync(`${root}/instances`),
    files: files.map((file) => real.readFileSync(`${root}/${file}`, "utf8")),
  };
}

fs.mkdirSync = (path, options) => {
  if (!isInstance(path)) return real.mkdirSync(path, options);
  const root = dirname(dirname(path));
  if (real.existsSync(`${root}/denied`)) throw failure("EACCES", "permission denied");
  real.mkdirSync(`${path}/options`, { recursive: true });
  for (const file of [...EMPTY, "tracing_on", "options/function-fork"]) real.writeFileSync(`${path}/${file}`, "");
  for (const file of ["available_tracers", ...Object.keys(SHARED).map((name) => `options/funcgraph-${name}`)]) {
    real.symlinkSync(`${root}/${file}`, `${path}/${file}`);
  }
  real.writeFileSync(`${path}/tracing_cpumask`, "ff,ffffffff\n");
  real.writeFileSync(`${path}/trace_pipe`, " 0)   1.000 us    |  vfs_read();\n");
};

fs.rmdirSync = (path, options) => {
  if (!isInstance(path) || !real.existsSync(`${dirname(dirname(String(path)))}/tracing_on`))
    return real.rmdirSync(path, options);
  if ([...openFiles.values()].includes(`${path}/trace_pipe`)) throw failure("EBUSY", "resource busy or locked");
  real.renameSync(path, `${dirname(dirname(path))}/removed-${basename(path)}`);
};

fs.openSync = (path, ...rest) => {
  const fd = real.openSync(path, ...rest);
  openFiles.set(fd, String(path));
  return fd;
};

fs.closeSync = (fd) => {
  openFiles.delete(fd);
  real.closeSync(fd);
};

fs.writeSync = (fd, data, ...rest) => {
  const isFilter = /set_ftrace_(filter|notrace)$/.test(openFiles.get(fd) ?? "");
  if (isFilter && String(data) === "no_such_function\n") throw failure("EINVAL", "invalid argument");
  return real.writeSync(fd, data, ...rest);
};

syncBuiltinESMExports();
