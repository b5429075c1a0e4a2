import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Writable } from "node:stream";
import { ItraceError, reasonOf } from "../../base/errors.js";

export interface CommandExit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

/** Node cannot stop between fork and exec, so a shell waits there. If itrace dies first, the command never runs. */
const WAIT_THEN_EXEC = 'read -r itrace_gate <&3 && exec "$@" 3<&-';

/** A command whose pid is known before it runs. */
export class HeldCommand {
  exit: CommandExit | undefined;

  private constructor(
    private readonly child: ChildProcess,
    readonly pid: number,
  ) {
    child.once("exit", (code, signal) => {
      this.exit = { code, signal };
    });
  }

  /** Resolves once the shell itself has started, so that the next exec of its pid is the command's. */
  static async start(command: readonly string[], stdout: "inherit" | "ignore" | number): Promise<HeldCommand> {
    requireExecutable(command[0]);
    const script = `echo >&3; ${WAIT_THEN_EXEC}`;
    const child = spawn("/bin/sh", ["-c", script, "itrace", ...command], {
      stdio: ["inherit", stdout, "inherit", "pipe"],
    });
    try {
      await once(child, "spawn");
    } catch (cause) {
      throw new ItraceError("UNSUPPORTED", `cannot start /bin/sh: ${reasonOf(cause)}`, { cause });
    }
    const held = new HeldCommand(child, Number(child.pid));
    // The gate fails only when the shell has died, which `exit` reports.
    held.gate.on("error", () => {});
    await new Promise((resolve) => held.gate.once("data", resolve).once("close", resolve));
    return held;
  }

  private get gate(): Writable {
    return this.child.stdio[3] as Writable;
  }

  release(): void {
    this.gate.end("\n");
  }

  /** Signals the command if it still runs, and does not wait for it. */
  abandon(signal: NodeJS.Signals): void {
    if (!this.exit) this.child.kill(signal);
    this.gate.destroy();
    this.child.unref();
  }
}

function requireExecutable(name: string): void {
  const folders = name.includes("/") ? [""] : (process.env.PATH ?? "/usr/bin:/bin").split(delimiter);
  if (folders.some((folder) => isExecutable(join(folder, name)))) return;
  throw new ItraceError("USAGE", `cannot run ${JSON.stringify(name)}: it is not found, or is not executable`);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
