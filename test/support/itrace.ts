import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import * as source from "../../src/index.js";

const inProject = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const COMMAND = inProject("dist/itrace.cjs");
export const BUILT_LIBRARY = inProject("dist/index.js");
export const SAMPLE_RECORDING = { path: inProject("samples/perf.data"), symfs: inProject("samples/symfs") };

export interface Recorded {
  path: string;
  symfs?: string;
}

/** The arguments that name a recording. */
export const input = ({ path, symfs }: Recorded) => (symfs ? [path, "--symfs", symfs] : [path]);

/** Runs the built command to its end. */
export function itrace(args: string[], options: { cwd?: string; input?: Uint8Array } = {}) {
  const limits = { maxBuffer: 1 << 29, timeout: 500_000 };
  const result = spawnSync(process.execPath, [COMMAND, ...args], { ...limits, ...options });
  if (result.error) throw result.error;
  return { status: result.status, stdout: `${result.stdout}`, stderr: `${result.stderr}`, bytes: result.stdout };
}

/** Starts Node. The caller reads `child.stdout`. */
export function startNode(args: string[]) {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "pipe"] });
  const stderr: Buffer[] = [];
  child.stderr.on("data", (chunk) => stderr.push(chunk));
  const ended = once(child, "close").then(([status, signal]) => ({ status, signal, stderr: stderr.join("") }));
  return { child, ended };
}

/** Opens a recording for one action. Workers start much sooner from the built package, so `jobs` above 1 uses that. */
export async function using<T>(
  { path, symfs }: Recorded,
  action: (recording: source.Recording) => Promise<T>,
  { jobs = 1 }: source.RunOptions = {},
) {
  const library: typeof source = jobs > 1 ? await import(BUILT_LIBRARY) : source;
  const recording = await library.openRecording(path, { symfs });
  return action(recording).finally(() => recording.close());
}

export async function all<T>(items: AsyncIterable<T>) {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
}

/** What `write` sends to a stream. */
export async function captured(write: (stream: Writable) => Promise<unknown>) {
  const chunks: Buffer[] = [];
  const stream = new Writable({
    write(chunk, _encoding, done) {
      chunks.push(Buffer.from(chunk));
      done();
    },
  });
  await write(stream);
  return Buffer.concat(chunks);
}

export const eventsOf = (recorded: Recorded, options: source.SampleOptions = {}) =>
  using(recorded, (recording) => all(recording.events({ jobs: 1, ...options })), options);

export const textOf = (recorded: Recorded, options: source.PrintOptions = {}) =>
  using(recorded, (recording) => captured((to) => recording.print(to, { jobs: 1, ...options })), options).then(String);

/** The injected recording, in pipe mode. */
export const injectedOf = (recorded: Recorded, options: source.SampleOptions = {}) =>
  using(recorded, (recording) => captured((to) => recording.inject(to, { jobs: 1, ...options })), options);

export const linesOf = (text: string) => text.split("\n").filter(Boolean);
