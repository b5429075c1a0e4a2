export interface Task {
  readonly comm: string;
  readonly tid: number;
}

/** The columns before a function. The tracer's options decide which are there. */
export interface LineContext {
  readonly cpu: number;
  readonly task: Task | undefined;
  readonly time: bigint | undefined;
}

export interface GraphLine extends LineContext {
  readonly kind: "enter" | "exit" | "leaf";
  readonly indent: number;
  /** An exit is named only with `funcgraph-tail`, or when the kernel did not print its entry on that CPU. */
  readonly name: string | undefined;
  readonly duration: bigint | undefined;
}

export type TraceLine =
  | GraphLine
  | (LineContext & { readonly kind: "function"; readonly name: string; readonly caller: string | undefined })
  | { readonly kind: "switch"; readonly cpu: number; readonly from: Task; readonly to: Task }
  | { readonly kind: "lost"; readonly cpu: number; readonly count: number | undefined }
  /** Comments, other events and interrupt arrows. An `open` comment goes on in the next line. */
  | { readonly kind: "remark"; readonly open: boolean };

const REMARK: TraceLine = { kind: "remark", open: false };

// Runs of spaces are bounded, so that no line makes the patterns backtrack for long.
const TASK = String.raw`(?<comm>[^ |].{0,15}?)-(?<tid>\d{1,9})`;
const TIME = String.raw`(?<seconds>\d{1,12})\.(?<fraction>\d{1,9})`;
const GRAPH_COLUMNS = new RegExp(
  [
    String.raw`^(?: {0,16}${TIME} \|)?`,
    String.raw`(?: {0,16}(?<micros>\d{1,15}) us \|(?= {1,8}\d+\)))?`,
    String.raw`(?: {0,16}(?<cpu>\d{1,5})\))?`,
    String.raw`(?: {0,16}${TASK} {0,16}\|)?`,
    String.raw`(?: {1,4}[.\w]{4,6} \|)?`,
    String.raw`(?: {0,24}(?:[+!#*@$] )?(?:(?<us>\d{1,15})(?:\.(?<ns>\d{1,3}))? us {1,12})?\|)?`,
    "(?<indent> *)",
  ].join(""),
);
const GRAPH_CALL = /^([\w.$]+)(?: \[[\w-]+\])?\([^()]*\)(;| \{)/;
const GRAPH_EXIT = /^\}(?: \/\* (?!=|ret=)([\w.$]+)|$| )/;
const INTERRUPT_ARROW = /^(?:==========>|<==========)/;
const SWITCH = /^ {0,8}(\d{1,5})\) {1,16}(\S.{0,15}?)-(\d{1,9}) {1,16}=> {1,16}(\S.{0,15}?)-(\d{1,9})$/;
const LOST = /^CPU:(\d{1,5}) \[LOST (?:(\d{1,15}) )?EVENTS\]$/;
const EVENT_COLUMNS = new RegExp(
  String.raw`^ {0,24}${TASK} {1,16}(?:\([- \d]{1,12}\) )?\[(?<cpu>\d{1,5})\](?: [.\w]{4,6})? {1,12}${TIME}: `,
);
const LATENCY_COLUMNS = new RegExp(
  String.raw`^ {0,24}${TASK} {1,16}(?<cpu>\d{1,5})[.a-zA-Z][.\w]{3,5} {1,8}(?<micros>\d{1,15})us[ +!#*@$]: `,
);
const FUNCTION_CALL = /^([\w.$]+)(?:\+\S+)?(?: \[[\w-]+\])?(?: <[\da-f]+>)?(?:\([^()]*\))?(?:$| <-([\w.$]+))/;
const DECORATION = /^(?:#|cpus=\d+$| {0,4}-{20,}$| \(Overruns: \d+\)$| => )/;

type Columns = Partial<Record<string, string>>;

/** Reads one line of the function_graph or the function tracer, without its line break. */
export function parseTraceLine(text: string): TraceLine | undefined {
  return parseGraphLine(text) ?? parseEventLine(text) ?? parseNotice(text);
}

function parseGraphLine(text: string): TraceLine | undefined {
  const match = GRAPH_COLUMNS.exec(text);
  if (!match?.groups) return undefined;
  const columns: Columns = match.groups;
  const body = text.slice(match[0].length);
  if (body.startsWith("/*")) return { kind: "remark", open: !body.endsWith("*/") };
  if (INTERRUPT_ARROW.test(body)) return REMARK;
  const call = GRAPH_CALL.exec(body);
  const name = (call ?? GRAPH_EXIT.exec(body))?.slice(1, 2);
  if (!name) return undefined;
  const { us, ns = "", indent = "" } = columns;
  const { cpu, task, time } = contextOf(columns);
  const kind = call ? (call[2] === ";" ? "leaf" : "enter") : "exit";
  const duration = us === undefined ? undefined : BigInt(us + ns.padEnd(3, "0"));
  return { kind, cpu, task, time, indent: indent.length, name: name[0], duration };
}

function parseEventLine(text: string): TraceLine | undefined {
  const match = EVENT_COLUMNS.exec(text) ?? LATENCY_COLUMNS.exec(text);
  if (!match?.groups) return undefined;
  const call = FUNCTION_CALL.exec(text.slice(match[0].length));
  return call ? { kind: "function", name: call[1], caller: call[2], ...contextOf(match.groups) } : REMARK;
}

function parseNotice(text: string): TraceLine | undefined {
  const lost = LOST.exec(text);
  if (lost) return { kind: "lost", cpu: Number(lost[1]), count: lost[2] ? Number(lost[2]) : undefined };
  const change = SWITCH.exec(text);
  if (!change) return DECORATION.test(text) ? REMARK : undefined;
  const from = { comm: change[2], tid: Number(change[3]) };
  return { kind: "switch", cpu: Number(change[1]), from, to: { comm: change[4], tid: Number(change[5]) } };
}

function contextOf({ cpu, comm, tid, seconds, fraction = "", micros }: Columns): LineContext {
  const nanoseconds = seconds === undefined ? micros && `${micros}000` : seconds + fraction.padEnd(9, "0");
  return {
    cpu: cpu === undefined ? -1 : Number(cpu),
    task: comm === undefined ? undefined : { comm, tid: Number(tid) },
    time: nanoseconds === undefined ? undefined : BigInt(nanoseconds),
  };
}
