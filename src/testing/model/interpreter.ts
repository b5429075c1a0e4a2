import type { Code, Instruction, InstructionKind } from "../assembler.js";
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
  /** The thread that this system call starts. */
  spawns?: Pick<RunOptions, "entry" | "fibers">;
}

export interface RunOptions {
  seed?: number;
  entry?: string;
  /** The suspended stacks that it may resume, by the name of their first function. */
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
  entry?: bigint;
  stack?: Frame;
  catchers: Catcher[];
  starter?: Fiber;
}

class Thread {
  ip: bigint;
  private stack: Frame | undefined;
  private fiber: Fiber = { catchers: [] };
  private nextFiber = this.fiber;
  private readonly laps = new Map<Instruction, number>();

  constructor(
    private readonly code: Code,
    private readonly random: Random,
    entry: string,
    private readonly fibers: Map<string, Fiber>,
  ) {
    this.ip = code.address(entry);
  }

  interrupt(): Step {
    return { kind: "async", ip: this.ip, size: 0, next: this.ip, taken: true, indirect: false, stack: this.stack };
  }

  signal(): Step {
    const step = { ...this.interrupt(), next: this.code.address("handler") };
    // No trace tells a signal at the handler's own first instruction from an interrupt.
    if (step.next === step.ip) return step;
    this.enter(step.ip, step.next, step.ip, true);
    this.ip = step.next;
    return step;
  }

  execute(instruction: Instruction): Step {
    const { kind, address: ip, size, operands } = instruction;
    const stack = this.stack;
    const after = ip + BigInt(size);
    if (kind === "other" && operands[1]?.includes("=")) this.note(operands[1]);
    const taken = kind === "jcc" ? this.decide(instruction) : kind !== "other";
    this.ip = taken ? this.transfer(instruction, after) : after;
    const step = { kind, ip, size, next: this.ip, taken, indirect: operands[0] === "*", stack };
    if (!operands[0]?.startsWith("spawn=")) return step;
    return { ...step, spawns: { entry: operands[0].slice("spawn=".length), fibers: new Map(this.fibers) } };
  }

  private transfer(instruction: Instruction, after: bigint): bigint {
    const { kind, address, operands, target } = instruction;
    if (operands[0] === "sigreturn") return this.leave(address);
    if (kind === "syscall" || kind === "int") return after;
    if (operands[0] === "swap=") return this.swap(address);
    if (kind === "return") return this.stack?.isSignal ? this.code.address("restorer") : this.leave(address);
    if (operands[1] === "unpark=") return this.swap(address, this.stack.caller.caller);
    if (operands[1] === "throw=") return this.throw();
    const to = target ?? this.code.address(this.random.pick(operands.slice(1)));
    // A direct call to the next instruction only reads the instruction pointer.
    if (kind === "call" && target !== after) this.enter(address, to, after, false);
    if (operands[1] === "tail=" && this.stack) this.stack = { ...this.stack, entry: to };
    return to;
  }

  private enter(callSite: bigint, entry: bigint, returnAddress: bigint, isSignal: boolean) {
    this.stack = { callSite, entry, returnAddress, depth: this.depth + 1, caller: this.stack, isSignal };
  }

  private note(hint: string) {
    const [name, label] = hint.split("=");
    const { fiber, fibers } = this;
    if (name === "catch") fiber.catchers.push({ address: this.code.address(label), stack: this.stack });
    else if (name === "uncatch") fiber.catchers.pop();
    else if (name === "start") fibers.set(label, { entry: this.code.address(label), catchers: [] });
    if (name === "start" || name === "resume") {
      this.nextFiber = fibers.get(label);
      this.nextFiber.starter = fiber;
    } else if (name === "yield") this.nextFiber = fiber.starter ?? fiber;
  }

  private throw() {
    const [catcher] = this.fiber.catchers.splice(-1);
    this.stack = catcher.stack;
    return catcher.address;
  }

  private swap(at: bigint, waiting = this.stack) {
    this.fiber.stack = waiting;
    this.fiber = this.nextFiber;
    const { entry, stack } = this.fiber;
    this.stack = stack;
    return stack || entry === undefined ? this.leave(at) : entry;
  }

  private leave(at: bigint) {
    if (!this.stack) throw new Error(`the return at ${this.code.name(at)} has no call`);
    const { returnAddress, caller } = this.stack;
    this.stack = caller;
    return returnAddress;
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
    if (hint !== "times") throw new Error(`unknown hint "${hint}"`);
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
 *     syscall exit      ends the thread
 *     jmp f tail=       gives the frame to f
 *     nop 1 catch=L     `jmp * throw=` goes to L, in this frame, until `nop 1 uncatch=`
 *     nop 1 start=f     the next `ret swap=` goes to a new stack that runs f; likewise `resume=f`, and `yield=` for back
 *     jmp * unpark=     as `ret swap=`, two calls below the one in which the stack is left to wait
 *     syscall spawn=f   starts a thread at f, which may resume this one's stacks
 */
export function* run(code: Code, options: RunOptions = {}): Generator<Step> {
  const { seed = 0, entry = "main", limit = 10_000, interruptChance = 0, signalChance = 0 } = options;
  const instructions = new Map(code.instructions.map((instruction) => [instruction.address, instruction]));
  const random = new Random(seed);
  const thread = new Thread(code, random, entry, new Map(options.fibers));
  for (let count = 0; count < limit; count++) {
    if (random.chance(interruptChance))
      yield signalChance && random.chance(signalChance) ? thread.signal() : thread.interrupt();
    const instruction = instructions.get(thread.ip);
    if (!instruction) throw new Error(`no instruction at ${code.name(thread.ip)}`);
    yield thread.execute(instruction);
    if (instruction.kind === "syscall" && instruction.operands[0] === "exit") return;
  }
  yield thread.interrupt();
}
