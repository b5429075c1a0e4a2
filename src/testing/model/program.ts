/**
 * A statement of a model program. To add a kind: give it a member here, its text in `Compiler.statement`, an arbitrary
 * in arbitraries.ts and, if it needs a new hint, a rule in the interpreter.
 *
 * A `callee` counts among the functions after the caller, modulo their number, so that only `recurse` makes cycles and
 * any shrunk program is still valid.
 */
export type Statement =
  | { kind: "work"; size: number }
  | { kind: "if"; chance: number; body: Statement[]; otherwise: Statement[] }
  | { kind: "loop"; times: number; body: Statement[] }
  | { kind: "switch"; cases: Statement[][] }
  | { kind: "call"; callee: number }
  | { kind: "indirect-call"; callees: number[] }
  | { kind: "recurse"; depth: number }
  | { kind: "zero-length-call" }
  | { kind: "syscall" }
  | { kind: "tail-call"; callee: number }
  /** A `throw` goes to the innermost `try` or `setjmp` of its stack, and does nothing if there is none. */
  | { kind: "try"; body: Statement[]; handler: Statement[] }
  | { kind: "setjmp"; body: Statement[] }
  | { kind: "throw" }
  | FiberStatement;

/** Runs `first` on a new stack, `between` on the old one, and `second` on the new one. */
interface FiberStatement {
  kind: "fiber";
  first: Statement[];
  between: Statement[];
  second: Statement[];
  /** It switches as green threads do: one routine parks a stack and calls a scheduler, and another loads the next. */
  isGreen?: boolean;
  /** A new thread resumes it for `second`. */
  migrates?: boolean;
}

export interface Program {
  functions: Statement[][];
  /** Adds RUNTIME, which signals, `setjmp`, `throw` and `fiber` need. */
  hasRuntime?: boolean;
}

/** The bytes are `mov %rsp,(%rdi)` and `mov %rsi,%rsp`. */
const RUNTIME = `
  setjmp: ret
  throw: jz.s .uncaught unless=catchable; jmp * throw=; .uncaught: ret
  swap: bytes 48 89 27; bytes 48 89 f4; ret swap=
  park: bytes 48 89 27; bytes 48 89 f4; call pick; hlt
  pick: call unpark; hlt
  unpark: bytes 48 89 f4; jmp * unpark=
  handler: call leaf; ret
  restorer: syscall sigreturn`;

class Compiler {
  private labels = 0;
  private current = 0;
  private readonly helpers: string[] = [];

  constructor(
    private readonly program: Program,
    private readonly nameOf: (index: number) => string,
  ) {}

  functions() {
    return this.program.functions.map((body, index) => {
      this.current = index;
      return [`${this.nameOf(index)}: ${this.block(body)}; ret`, ...this.helpers.splice(0)].join("\n");
    });
  }

  /** The nop keeps a branch over a block from landing on the next instruction, which would hide whether it is taken. */
  private block(statements: Statement[]) {
    return ["nop", ...statements.map((statement) => this.statement(statement))].join("; ");
  }

  private statement(statement: Statement): string {
    const label = `.L${this.labels++}`;
    switch (statement.kind) {
      case "work":
        return `nop ${statement.size}`;
      case "if": {
        const test = `jz ${label} chance=${1 - statement.chance}; ${this.block(statement.body)}`;
        if (!statement.otherwise.length) return `${test}; ${label}:`;
        return `${test}; jmp ${label}.end; ${label}: ${this.block(statement.otherwise)}; ${label}.end:`;
      }
      case "loop":
        return `${label}: ${this.block(statement.body)}; jnz ${label} times=${statement.times - 1}`;
      case "switch": {
        const cases = statement.cases.map((body, i) => `${label}.${i}: ${this.block(body)}; jmp ${label}`);
        return `jmp * ${cases.map((_, i) => `${label}.${i}`).join(" ")}; ${cases.join("; ")}; nop; ${label}:`;
      }
      case "call":
        return `call ${this.callee(statement.callee)}`;
      case "indirect-call":
        return `call * ${statement.callees.map((callee) => this.callee(callee)).join(" ")}`;
      case "recurse": {
        const name = `recurse${this.labels}`;
        this.helpers.push(`${name}: jz.s ${label} depth=${statement.depth}; call ${name}; ${label}: ret`);
        return `call ${name}`;
      }
      case "zero-length-call":
        return `call ${label}; ${label}: pop`;
      case "syscall":
        return "syscall";
      case "tail-call":
        return `call ${this.helper("tail", `nop; jmp ${this.callee(statement.callee)}`)}`;
      case "try": {
        const [body, handler] = [this.block(statement.body), this.block(statement.handler)];
        return `nop 1 catch=${label}; ${body}; nop 1 uncatch=; jmp ${label}.end; ${label}: ${handler}; ${label}.end:`;
      }
      case "setjmp": {
        const test = `nop 1 catch=${label}; call setjmp; ${label}: jz ${label}.end unless=catching-here`;
        return `${test}; ${this.block(statement.body)}; nop 1 uncatch=; ${label}.end:`;
      }
      case "throw":
        return "call throw";
      case "fiber":
        return this.fiber(statement);
    }
  }

  private fiber({ first, between, second, isGreen, migrates }: FiberStatement) {
    const leave = (hint: string) => `nop 1 ${hint}; call ${isGreen ? "park" : "swap"}`;
    const task = this.helper("task", `${this.block(first)}; ${leave("yield=")}; ${this.block(second)}; ret`);
    const name = this.helper("fiber", `call ${task}; ${leave("yield=")}; hlt`);
    const resume = leave(`resume=${name}`);
    const last = migrates ? `syscall spawn=${this.helper("thread", `${resume}; syscall exit`)}` : resume;
    return `${leave(`start=${name}`)}; ${this.block(between)}; ${last}`;
  }

  private helper(prefix: string, body: string) {
    const name = `${prefix}${this.labels++}`;
    this.helpers.push(`${name}: ${body}`);
    return name;
  }

  private callee(choice: number) {
    const later = this.program.functions.length - this.current - 1;
    return later ? this.nameOf(this.current + 1 + (choice % later)) : "leaf";
  }
}

/** The assembler text of each function of a program, and then of the `leaf` that the last one calls. */
export function functionSources(program: Program, nameOf = (index: number) => `f${index}`) {
  return [...new Compiler(program, nameOf).functions(), "leaf: ret", ...(program.hasRuntime ? [RUNTIME] : [])];
}

/** The assembler text of a program, with a `main` that calls each function in turn and exits. */
export function sourceOf(program: Program): string {
  const calls = program.functions.map((_, index) => `call f${index}; `).join("");
  return [`main: ${calls}syscall exit`, ...functionSources(program)].join("\n");
}
