import type { Code, Instruction, InstructionKind } from "../assembler.js";
import { Random } from "./random.js";

/** A call that has not returned. Frames never change, so every step can keep its own stack for free. */
export interface Frame {
  callSite: bigint;
  entry: bigint;
  returnAddress: bigint;
  depth: number;
  caller: Frame | undefined;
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
}

export interface RunOptions {
  seed?: number;
  entry?: string;
  /** After this many instructions an interrupt ends the thread. */
  limit?: number;
  /** The chance of an interrupt before each instruction. */
  interruptChance?: number;
}

export const entersKernel = ({ kind }: Step) => kind === "syscall" || kind === "int" || kind === "async";

/** The open calls at a step, innermost first. */
export function callStack(step: Step) {
  const frames: Frame[] = [];
  for (let frame = step.stack; frame; frame = frame.caller) frames.push(frame);
  return frames;
}

class Thread {
  ip: bigint;
  private stack: Frame | undefined;
  private readonly laps = new Map<Instruction, number>();

  constructor(
    private readonly code: Code,
    private readonly random: Random,
    entry: string,
  ) {
    this.ip = code.address(entry);
  }

  interrupt(): Step {
    return { kind: "async", ip: this.ip, size: 0, next: this.ip, taken: true, indirect: false, stack: this.stack };
  }

  execute(instruction: Instruction): Step {
    const { kind, address: ip, size, operands } = instruction;
    const stack = this.stack;
    const after = ip + BigInt(size);
    const taken = kind === "jcc" ? this.decide(instruction) : kind !== "other";
    this.ip = taken ? this.transfer(instruction, after) : after;
    return { kind, ip, size, next: this.ip, taken, indirect: operands[0] === "*", stack };
  }

  private transfer(instruction: Instruction, after: bigint): bigint {
    const { kind, address, operands, target } = instruction;
    if (kind === "syscall" || kind === "int") return after;
    if (kind === "return") return this.leave(address);
    const to = target ?? this.code.address(this.random.pick(operands.slice(1)));
    // A direct call to the next instruction only reads the instruction pointer.
    if (kind === "call" && target !== after) {
      this.stack = { callSite: address, entry: to, returnAddress: after, depth: this.depth + 1, caller: this.stack };
    }
    return to;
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
 */
export function* run(code: Code, options: RunOptions = {}): Generator<Step> {
  const { seed = 0, entry = "main", limit = 10_000, interruptChance = 0 } = options;
  const instructions = new Map(code.instructions.map((instruction) => [instruction.address, instruction]));
  const random = new Random(seed);
  const thread = new Thread(code, random, entry);
  for (let count = 0; count < limit; count++) {
    if (random.chance(interruptChance)) yield thread.interrupt();
    const instruction = instructions.get(thread.ip);
    if (!instruction) throw new Error(`no instruction at ${code.name(thread.ip)}`);
    yield thread.execute(instruction);
    if (instruction.kind === "syscall" && instruction.operands[0] === "exit") return;
  }
  yield thread.interrupt();
}
