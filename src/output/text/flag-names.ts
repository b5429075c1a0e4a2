import { BranchFlag } from "../../../decoder/code/branch-flags.js";

const NAMES = new Map<number, string>([
  [0, "jmp"],
  [BranchFlag.Conditional, "jcc"],
  [BranchFlag.Call, "call"],
  [BranchFlag.Return, "return"],
  [BranchFlag.Call | BranchFlag.System, "syscall"],
  [BranchFlag.Return | BranchFlag.System, "sysret"],
  [BranchFlag.Call | BranchFlag.Interrupt, "int"],
  [BranchFlag.Call | BranchFlag.Interrupt | BranchFlag.Async, "hw int"],
  [BranchFlag.Return | BranchFlag.Interrupt, "iret"],
  [BranchFlag.Async, "async"],
  [BranchFlag.Abort, "tx abrt"],
  [BranchFlag.Call | BranchFlag.VmEntry, "vmentry"],
  [BranchFlag.Call | BranchFlag.VmExit, "vmexit"],
]);

/** One letter for each bit, from the lowest. */
const LETTERS = "bcrosyiABExghDt";
const STATE = BranchFlag.InTransaction | BranchFlag.InterruptsOff | BranchFlag.InterruptsToggled;
const EDGES = BranchFlag.TraceBegin | BranchFlag.TraceEnd;
const WIDTH = 21;

/** perf's name for a kind of branch, such as `call` or `tr end  syscall`. */
function branchName(flags: number): string | undefined {
  const kind = flags & ~(STATE | EDGES | BranchFlag.Branch);
  const name = NAMES.get(kind);
  const edge = flags & EDGES;
  if (!(flags & BranchFlag.Branch) || name === undefined || edge === EDGES) return undefined;
  if (edge === 0) return name;
  const edgeName = edge === BranchFlag.TraceBegin ? "tr strt" : "tr end";
  return kind === 0 ? edgeName : `${edgeName.padEnd(7)} ${name}`;
}

/** The flags column: the name and the processor's state, or just letters for what has no name. */
export function flagsText(flags: number): string {
  const name = branchName(flags);
  if (name === undefined) return lettersOf(flags).padEnd(WIDTH);
  const state = flags & STATE ? `(${lettersOf(flags & STATE)})` : "";
  return name + state.padStart(WIDTH - name.length);
}

function lettersOf(flags: number): string {
  return [...LETTERS].filter((_, bit) => flags & (1 << bit)).join("");
}

/** Without the padding that lines up perf's columns. */
export function compactFlagsText(flags: number): string {
  return flagsText(flags).trim().replace(/ +/g, " ");
}
