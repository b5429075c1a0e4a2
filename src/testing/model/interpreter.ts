import { ItraceError } from "../../base/errors.js";
import type { Code, Instruction, InstructionKind } from "../encode/assembler.js";
import { Random } from "./random.js";

/** A call that has not returned. Frames never change, so every step can keep its own stack for free. */
export interface Frame {
  callSite: bigint;
  entry: bigint;
  returnAddress: bigint;
  depth: number;
  caller: Frame | undefined;
  /** It is a signal handler's, which returns to `restorer`. */
  isSignal?: boolean;
}

export type TrueEnding = "returned" | "tail-call" | "unwound" | "open";

/** An executed instruction, or an interrupt ("async") that arrives before the instruction at `ip`. */
export interface Step {
  kind: InstructionKind | "async";
  ip: bigint;
  size: number;
  /** Where the thread goes on; after a visit to the kernel, where it comes back. */
  next: bigint;
  /** Whether control is transferred: false for plain instructions and for conditional branches that fall through. */
  taken: boolean;
  /** Whether the code alone cannot tell the target of a call or a jump. */
  indirect: boolean;
  /** The innermost open call before this step. */
  stack?: Frame;
  /** The calls that it starts and ends. The first function of a stack counts as one, though it is in no `stack`. */
  opens?: Frame[];
  ends?: { frame: Frame; ending: TrueEnding }[];
  /** The thread that this system call starts. */
  spawns?: Pick<ThreadModel, "entry" | "fibers">;
}

export interface ThreadModel {
  seed?: number;
  entry?: string;
  /** @internal The suspended stacks that it may resume, by the name of their first function. */
  fibers?: ReadonlyMap<string, Fiber>;
  /** After this many instructions an interrupt ends the thread. */
  limit?: number;
  /** The chance of an interrupt before each instruction. */
  interruptChance?: number;
  /** The chance that an interrupt delivers a signal to `handler`. */
  signalChance?: number;
}

export const entersKernel = ({ kind }: Step) => kind === "syscall" || kind === "int" || kind === "async";

/** The open calls at a step, innermost first. */
export function callStack(step: Step) {
  const frames: Frame[] = [];
  for (let frame = step.stack; frame; frame = frame.caller) frames.push(frame);
  return frames;
}

/** Where a throw lands. */
interface Catcher {
  address: bigint;
  stack: Frame | undefined;
}

/** A stack that does not run, or the catchers and the starter of the one that does. */
interface Fiber {
  /** Its first function. */
  root: Frame;
  hasStarted: boolean;
  stack?: Frame;
  catchers: Catcher[];
  starter?: Fiber;
}

function fiberAt(entry: bigint): Fiber {
  return {
    root: { callSite: 0n, entry, returnAddress: 0n, depth: 0, caller: undefined },
    hasStarted: false,
    catchers: [],
  };
}

class Thread {
  ip: bigint;
  private stack: Frame | undefined;
  private fiber: Fiber;
  private nextFiber: Fiber;
  private readonly laps = new Map<Instruction, number>();
  private readonly entries: ReadonlySet<bigint>;
  /** What the current step has done to the calls. */
  private changes: Pick<Step, "opens" | "ends"> = {};

  constructor(
    private readonly code: Code,
    private readonly random: Random,
    entry: string,
    private readonly fibers: Map<string, Fiber>,
  ) {
    this.ip = code.address(entry);
    this.entries = new Set(code.functions.map(({ address }) => address));
    this.fiber = { ...fiberAt(this.ip), hasStarted: true };
    this.nextFiber = this.fiber;
    this.open(this.fiber.root);
  }

  /** With `deliversSignal`, the thread goes on in `handler`. */
  interrupt(deliversSignal = false): Step {
    const { ip, stack } = this;
    const next = deliversSignal ? this.code.address("handler") : ip;
    // No trace tells a signal at the handler's own first instruction from an interrupt.
    if (next !== ip) this.enter(ip, next, ip, true);
    this.ip = next;
    return this.withChanges({ kind: "async", ip, size: 0, next, taken: true, indirect: false, stack });
  }

  execute(instruction: Instruction): Step {
    const { kind, address: ip, size, operands } = instruction;
    const stack = this.stack;
    const after = ip + BigInt(size);
    if (kind === "other" && operands[1]?.includes("=")) this.note(operands[1]);
    const taken = kind === "jcc" ? this.decide(instruction) : kind !== "other";
    this.ip = taken ? this.transfer(instruction, after) : after;
    const step = this.withChanges({ kind, ip, size, next: this.ip, taken, indirect: operands[0] === "*", stack });
    if (!operands[0]?.startsWith("spawn=")) return step;
    return { ...step, spawns: { entry: operands[0].slice("spawn=".length), fibers: new Map(this.fibers) } };
  }

  /** Whether the instruction that has just run was the thread's last. */
  hasExited({ kind, operands: [hint] }: Instruction): boolean {
    const endsFunction = this.entries.has(this.ip) || this.ip === this.code.end;
    return kind === "syscall" && (hint === "exit" || (hint === undefined && endsFunction));
  }

  private transfer(instruction: Instruction, after: bigint): bigint {
    const { kind, address, operands, target } = instruction;
    if (operands[0] === "sigreturn") return this.leave(address);
    if (kind === "syscall" || kind === "int") return after;
    if (operands[0] === "swap=") return this.swap(address, this.stack);
    if (kind === "return") return this.stack?.isSignal ? this.leaveHandler(this.stack) : this.leave(address);
    if (operands[1] === "unpark=") return this.swap(address, this.stack?.caller?.caller);
    if (operands[1] === "throw=") return this.throw(address);
    if (target === undefined && operands.length < 2) throw this.fault("needs the labels that it may go to", address);
    const to = target ?? this.code.address(this.random.pick(operands.slice(1)));
    // A direct call to the next instruction only reads the instruction pointer.
    if (kind === "call" && target !== after) this.enter(address, to, after, false);
    else if (kind !== "call" && this.entries.has(to) && to !== (this.stack ?? this.fiber.root).entry) this.tailCall(to);
    return to;
  }

  private enter(callSite: bigint, entry: bigint, returnAddress: bigint, isSignal: boolean): void {
    this.stack = this.open({ callSite, entry, returnAddress, depth: this.depth + 1, caller: this.stack, isSignal });
  }

  private tailCall(entry: bigint): void {
    const replaced = this.stack ?? this.fiber.root;
    this.end(replaced, "tail-call");
    const frame = this.open({ ...replaced, entry });
    if (this.stack) this.stack = frame;
    else this.fiber.root = frame;
  }

  private note(hint: string): void {
    const [name, label] = hint.split("=");
    const { fiber, fibers } = this;
    if (name === "catch") fiber.catchers.push({ address: this.code.address(label), stack: this.stack });
    else if (name === "uncatch") fiber.catchers.pop();
    else if (name === "start") fibers.set(label, fiberAt(this.code.address(label)));
    if (name === "start" || name === "resume") {
      const next = fibers.get(label);
      if (!next) throw this.fault(`resumes ${label}, which has not been started`, this.ip);
      next.starter = fiber;
      this.nextFiber = next;
    } else if (name === "yield") this.nextFiber = fiber.starter ?? fiber;
  }

  private throw(at: bigint): bigint {
    const catcher = this.fiber.catchers.pop();
    if (!catcher) throw this.fault("throws, and nothing catches", at);
    this.unwindTo(catcher.stack);
    return catcher.address;
  }

  private swap(at: bigint, waiting: Frame | undefined): bigint {
    this.unwindTo(waiting);
    this.fiber.stack = waiting;
    this.fiber = this.nextFiber;
    this.stack = this.fiber.stack;
    if (this.fiber.hasStarted) return this.leave(at);
    this.fiber.hasStarted = true;
    return this.open(this.fiber.root).entry;
  }

  private unwindTo(kept: Frame | undefined): void {
    for (let frame = this.stack; frame && frame.depth > (kept?.depth ?? 0); frame = frame.caller)
      this.end(frame, "unwound");
    this.stack = kept;
  }

  private leave(at: bigint): bigint {
    if (!this.stack) throw this.fault("returns, and no call is open", at);
    const { returnAddress, caller, isSignal } = this.stack;
    if (!isSignal) this.end(this.stack, "returned");
    this.stack = caller;
    return returnAddress;
  }

  /** The handler's call ends, but the signal's frame stays until `sigreturn`. */
  private leaveHandler(handler: Frame): bigint {
    this.end(handler, "returned");
    this.stack = { ...handler, depth: handler.depth - 1 };
    return this.code.address("restorer");
  }

  private open(frame: Frame): Frame {
    this.changes.opens = [...(this.changes.opens ?? []), frame];
    return frame;
  }

  private end(frame: Frame, ending: TrueEnding): void {
    this.changes.ends = [...(this.changes.ends ?? []), { frame, ending }];
  }

  private withChanges(step: Step): Step {
    const { changes } = this;
    this.changes = {};
    return Object.assign(step, changes);
  }

  private fault(problem: string, at: bigint): ItraceError {
    return new ItraceError("USAGE", `the instruction at ${this.code.name(at)} ${problem}`);
  }

  private get depth() {
    return this.stack?.depth ?? 0;
  }

  private decide(instruction: Instruction) {
    const [hint, value] = (instruction.operands[1] ?? "chance=0.5").split("=");
    if (hint === "chance") return this.random.chance(Number(value));
    if (hint === "depth") return this.depth >= Number(value);
    const catcher = this.fiber.catchers.at(-1);
    if (hint === "unless") return value === "catchable" ? !catcher : catcher?.address !== instruction.address;
    if (hint !== "times") throw this.fault(`has the unknown hint "${hint}"`, instruction.address);
    const laps = this.laps.get(instruction) ?? 0;
    this.laps.set(instruction, laps < Number(value) ? laps + 1 : 0);
    return laps < Number(value);
  }
}

/**
 * Runs assembled code as one user-mode thread. There is no data: words after an instruction steer it.
 *
 *     jz L chance=0.3   taken that often (by default half the time)
 *     jnz L times=4     taken 4 times, then not
 *     jz L depth=70     taken once 70 calls are open
 *     call * f g        goes to one of these; so does `jmp *`
 *     syscall exit      ends the thread, as does a bare `syscall` at the end of a function
 *     nop 1 catch=L     `jmp * throw=` goes to L, in this frame, until `nop 1 uncatch=`
 *     nop 1 start=f     the next `ret swap=` goes to a new stack that runs f; likewise `resume=f`, and `yield=` for back
 *     jmp * unpark=     as `ret swap=`, two calls below the one in which the stack is left to wait
 *     syscall spawn=f   starts a thread at f, which may resume this one's stacks
 */
export function* run(code: Code, options: ThreadModel = {}): Generator<Step> {
  const { seed = 0, entry = "main", limit = 10_000, interruptChance = 0, signalChance = 0 } = options;
  const instructions = new Map(code.instructions.map((instruction) => [instruction.address, instruction]));
  const random = new Random(seed);
  const thread = new Thread(code, random, entry, new Map(options.fibers));
  for (let count = 0; count < limit; count++) {
    if (random.chance(interruptChance)) yield thread.interrupt(signalChance > 0 && random.chance(signalChance));
    const instruction = instructions.get(thread.ip);
    if (!instruction)
      throw new ItraceError("USAGE", `the program runs on to ${code.name(thread.ip)}, where it has no instruction`);
    yield thread.execute(instruction);
    if (thread.hasExited(instruction)) return;
  }
  yield thread.interrupt();
}
