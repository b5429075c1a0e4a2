import { BranchFlag } from "../decoder/code/branch-flags.js";

export interface Period {
  readonly unit: "instructions" | "ticks" | "nanoseconds";
  readonly length: number;
}

/** The `+x` and `-x` suffixes of `e` and `d`. */
export interface Switches {
  readonly on: string;
  readonly off: string;
}

/** What an `--itrace` string asks for. A depth of 0 means none. */
export interface ItraceOptions {
  /** b, c or r. */
  branches: boolean;
  calls: boolean;
  returns: boolean;
  instructions: boolean;
  cycles: boolean;
  /** Shared by `instructions` and `cycles`. */
  period: Period;
  transactions: boolean;
  ptwrites: boolean;
  power: boolean;
  interrupts: boolean;
  errors: Switches | undefined;
  log: Switches | undefined;
  /** g and l: for synthesized samples. */
  callchainDepth: number;
  lastBranchDepth: number;
  /** G and L: for the samples that were recorded. */
  addedCallchainDepth: number;
  addedLastBranchDepth: number;
  skip: number;
  quick: number;
  approximateIpc: boolean;
  timeless: boolean;
  /** No letter sets this: it keeps stacks for the depth of each branch sample. */
  depths: boolean;
  /**
   * No letter sets this. A trace can start at a PSB and end at a gap without a branch, so counting needs branch samples
   * there too: an interrupt that goes nowhere at each PSB, and an end of the trace at each gap.
   */
  marksBounds: boolean;
  /** Whether cycles are counted, and samples get their IPC. `y` and `A` set it, and so does the field `ipc`. */
  ipc: boolean;
}

export class ItraceSyntaxError extends Error {}

const MAX_DEPTH = 1024;
const DEFAULT_PERIOD: Period = { unit: "nanoseconds", length: 100_000 };
const UNITS: Record<string, readonly [Period["unit"], scale: number]> = {
  i: ["instructions", 1],
  t: ["ticks", 1],
  ms: ["nanoseconds", 1e6],
  us: ["nanoseconds", 1e3],
  ns: ["nanoseconds", 1],
};
const PLAIN_LETTERS = {
  b: "branches",
  c: "calls",
  r: "returns",
  x: "transactions",
  w: "ptwrites",
  p: "power",
  I: "interrupts",
  A: "approximateIpc",
  Z: "timeless",
} as const;
const DEPTH_LETTERS = {
  g: ["callchainDepth", 16],
  l: ["lastBranchDepth", 64],
  G: ["addedCallchainDepth", 16],
  L: ["addedLastBranchDepth", 64],
} as const;
const OTHER_TRACES: Record<string, string> = {
  o: "PEBS output to PT",
  f: "first-level cache events, which Intel PT does not have",
  m: "last-level cache events, which Intel PT does not have",
  M: "memory events, which Intel PT does not have",
  t: "TLB events, which Intel PT does not have",
  a: "remote access events, which Intel PT does not have",
  T: "the time stamp trace of Arm's CoreSight",
};

/** Parses perf's `--itrace` syntax. */
export function parseItrace(text: string): ItraceOptions {
  const options = noOptions();
  for (let rest = text; rest !== ""; ) {
    const argumentLength = applyLetter(options, rest[0], rest.slice(1));
    rest = rest.slice(1 + argumentLength);
  }
  options.branches ||= options.calls || options.returns;
  options.ipc = options.cycles || options.approximateIpc;
  return options;
}

/** The branches that `c` and `r` select, or all of them. */
export function branchMask({ branches, calls, returns }: ItraceOptions): number {
  if (!calls && !returns) return branches ? BranchFlag.Branch : 0;
  const callMask = BranchFlag.Call | BranchFlag.Async | BranchFlag.TraceEnd;
  return (calls ? callMask : 0) | (returns ? BranchFlag.Return | BranchFlag.TraceBegin : 0);
}

/** Returns how much of `rest` belongs to the letter. */
function applyLetter(options: ItraceOptions, letter: string, rest: string): number {
  if (isKey(letter, PLAIN_LETTERS)) options[PLAIN_LETTERS[letter]] = true;
  else if (isKey(letter, DEPTH_LETTERS)) return applyDepth(options, letter, rest);
  else if (letter === "i" || letter === "y") return applyPeriod(options, letter, rest);
  else if (letter === "e" || letter === "d") return applySwitches(options, letter, rest);
  else if (letter === "s") return applySkip(options, rest);
  else if (letter === "q") options.quick++;
  else if (isKey(letter, OTHER_TRACES))
    throw new ItraceSyntaxError(`'${letter}' is not supported (${OTHER_TRACES[letter]})`);
  else if (letter !== " " && letter !== ",") throw new ItraceSyntaxError(`unknown letter '${letter}'`);
  return 0;
}

function applyPeriod(options: ItraceOptions, letter: "i" | "y", rest: string): number {
  options[letter === "i" ? "instructions" : "cycles"] = true;
  const match = /^[ ,]*(\d+)[ ,]*(i|t|ms|us|ns)?/.exec(rest);
  if (!match) return 0;
  const [whole, digits, unitName] = match;
  if (unitName === undefined && whole !== rest)
    throw new ItraceSyntaxError(`the period of '${letter}' needs a unit: i, t, ms, us or ns`);
  const [unit, scale] = UNITS[unitName ?? "ns"];
  const length = Number(digits) * scale;
  if (!Number.isSafeInteger(length)) throw new ItraceSyntaxError(`the period of '${letter}' is too large`);
  options.period = length === 0 ? { unit: "instructions", length: 1 } : { unit, length };
  return whole.length;
}

function applyDepth(options: ItraceOptions, letter: keyof typeof DEPTH_LETTERS, rest: string): number {
  const [name, byDefault] = DEPTH_LETTERS[letter];
  const match = /^[ ,]*(\d+)/.exec(rest);
  const depth = match ? Number(match[1]) : byDefault;
  if (depth < 1 || depth > MAX_DEPTH)
    throw new ItraceSyntaxError(`the size of '${letter}' must be from 1 to ${MAX_DEPTH}`);
  options[name] = depth;
  return match?.[0].length ?? 0;
}

function applySwitches(options: ItraceOptions, letter: "e" | "d", rest: string): number {
  const allowed = letter === "e" ? "ol" : "aeo";
  const [whole] = /^(?: *[+-].?)*/s.exec(rest) ?? [""];
  const switches = { on: "", off: "" };
  for (const [suffix, sign, name] of whole.matchAll(/([+-])(.?)/gs)) {
    if (name === "" || !allowed.includes(name)) throw new ItraceSyntaxError(`'${letter}' has no flag '${suffix}'`);
    switches[sign === "+" ? "on" : "off"] += name;
  }
  options[letter === "e" ? "errors" : "log"] = switches;
  return whole.length;
}

function applySkip(options: ItraceOptions, rest: string): number {
  const match = /^ *\d+/.exec(rest);
  if (!match) throw new ItraceSyntaxError("'s' needs the number of events to skip");
  options.skip = Number(match[0]);
  return match[0].length;
}

function isKey<T extends object>(key: string, table: T): key is Extract<keyof T, string> {
  return Object.hasOwn(table, key);
}

function noOptions(): ItraceOptions {
  return {
    branches: false,
    calls: false,
    returns: false,
    instructions: false,
    cycles: false,
    period: DEFAULT_PERIOD,
    transactions: false,
    ptwrites: false,
    power: false,
    interrupts: false,
    errors: undefined,
    log: undefined,
    callchainDepth: 0,
    lastBranchDepth: 0,
    addedCallchainDepth: 0,
    addedLastBranchDepth: 0,
    skip: 0,
    quick: 0,
    approximateIpc: false,
    timeless: false,
    depths: false,
    marksBounds: false,
    ipc: false,
  };
}
