// Checks the arguments of the library's calls, which may come from code without types.

import { inspect } from "node:util";
import { ItraceError } from "../base/errors.js";

interface Kind {
  readonly expected: string;
  accepts(value: unknown): boolean;
}

const kind = (expected: string, accepts: Kind["accepts"]): Kind => ({ expected, accepts });
const typed = (type: string): Kind => kind(`a ${type}`, (value) => typeof value === type);
const either = (a: Kind, b: Kind): Kind =>
  kind(`${a.expected} or ${b.expected}`, (it) => a.accepts(it) || b.accepts(it));
const listOf = (items: string, item: Kind): Kind =>
  kind(`an array of ${items}`, (value) => Array.isArray(value) && value.every(item.accepts));
const having = (expected: string, members: Readonly<Record<string, Kind>>): Kind =>
  kind(expected, (value) => isObject(value) && Object.entries(members).every(([name, it]) => it.accepts(value[name])));
const optional = (it: Kind): Kind => kind(it.expected, (value) => value === undefined || it.accepts(value));

const [STRING, NUMBER, BOOLEAN, FUNCTION] = ["string", "number", "boolean", "function"].map(typed);
const [STRINGS, NUMBERS] = [listOf("strings", STRING), listOf("numbers", NUMBER)];
const COUNT = kind("a whole number from 0", (value) => Number.isInteger(value) && Number(value) >= 0);
const REQUEST = {
  event: either(STRING, having("a synthetic event", {})),
  filter: optional(STRING),
};
const RECORDING = having("what openRecording() resolves to", { callSource: FUNCTION, batches: FUNCTION });
const RAW_IMAGE = having("", { path: STRING, address: optional(typed("bigint")), offset: optional(NUMBER) });

/** The names that have each kind. A name means the same in all calls, and values are checked where they are used. */
const OPTIONS = byName([
  [STRING, "time symfs buildIdDir kallsyms vmlinux cpuid sort format weight by tracer timeSince addressFilter"],
  [NUMBER, "jobs depth call tscHz mtcPeriod nominalRatio"],
  [COUNT, "slowest count maxStack"],
  [BOOLEAN, "demangle returnEvent strip nanoseconds hideCallchains alignFiles inline fullSourcePath json lines stack"],
  [STRINGS, "symbols dsos comms roots functions excludedFunctions show last command"],
  [NUMBERS, "cpus pids tids tscCtcRatio"],
  [
    either(
      STRING,
      kind("false", (value) => value === false),
    ),
    "itrace",
  ],
  [either(STRING, STRINGS), "fields"],
  [either(STRING, NUMBER), "minDuration"],
  [FUNCTION, "onProgress"],
  [having("an object of Uint8Arrays by path", {}), "binaries"],
  [kind("an AbortSignal", (value) => value instanceof AbortSignal), "signal"],
  [having("{ index, count }", { index: NUMBER, count: NUMBER }), "shard"],
  [listOf("{ event, filter? }", having("", REQUEST)), "events"],
  [listOf("{ path, address?, offset? }", RAW_IMAGE), "images"],
]);

const ARGUMENTS = {
  recording: RECORDING,
  before: RECORDING,
  after: RECORDING,
  input: having("an open recording or kernel trace", { callSource: FUNCTION }),
  destination: either(
    kind("a path, a file descriptor", (it) => STRING.accepts(it) || COUNT.accepts(it)),
    having("a writable stream", { write: FUNCTION }),
  ),
  subscribers: listOf("{ event, filter?, onEvent }", having("", { ...REQUEST, onEvent: FUNCTION })),
  functions: kind("an array of one or more names", (it) => STRINGS.accepts(it) && (it as unknown[]).length > 0),
};

/** Each member is an argument, or a required option, by its name: `checkArguments({ input, destination, options })`. */
export function checkArguments(given: Partial<Record<keyof typeof ARGUMENTS | "options", unknown>>): void {
  for (const [name, value] of Object.entries(given)) {
    if (name === "options") checkOptions(name, value);
    else check(name, value, ARGUMENTS[name as keyof typeof ARGUMENTS]);
  }
}

function checkOptions(name: string, options: unknown): void {
  if (options === undefined) return;
  check(
    name,
    options,
    kind("an object", (value) => isObject(value) && !Array.isArray(value)),
  );
  for (const [option, value] of Object.entries(options as object)) {
    if (option === "raw") checkOptions(option, value);
    else if (value !== undefined) check(option, value, OPTIONS.get(option));
  }
}

function check(name: string, value: unknown, wanted: Kind | undefined): void {
  if (!wanted || wanted.accepts(value)) return;
  const shown = inspect(value, {
    depth: 1,
    breakLength: Number.POSITIVE_INFINITY,
    maxArrayLength: 4,
    maxStringLength: 40,
  });
  throw new ItraceError("USAGE", `bad ${name}: expected ${wanted.expected}, but got ${shown.slice(0, 80)}`);
}

function byName(kinds: readonly (readonly [Kind, string])[]): Map<string, Kind> {
  return new Map(kinds.flatMap(([it, names]) => names.split(" ").map((name) => [name, it] as const)));
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}
