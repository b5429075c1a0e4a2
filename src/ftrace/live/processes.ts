import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { systemCodeOf } from "../../base/errors.js";

/** A pid is reused, and means something only in its namespace. With these two it names one process for good. */
export interface ProcessIdentity {
  readonly pid: number;
  readonly startTime: string;
  readonly namespace: string;
}

function statusOf(pid: number): { ended: boolean; startTime: string } | undefined {
  try {
    const text = readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = text.slice(text.lastIndexOf(")") + 2).split(" ");
    // A leader that ended before its other threads is a zombie too.
    return { ended: /^[ZX]/.test(fields[0]) && Number(fields[17]) <= 1, startTime: fields[19] };
  } catch {
    return undefined;
  }
}

function ownNamespace(): string {
  try {
    return readlinkSync("/proc/self/ns/pid").replace(/\D/g, "");
  } catch {
    return "0";
  }
}

export function identify(pid: number): ProcessIdentity {
  return { pid, startTime: statusOf(pid)?.startTime ?? "0", namespace: ownNamespace() };
}

/** A process that cannot be seen from here counts as alive. */
export function isAlive({ pid, startTime, namespace }: ProcessIdentity): boolean {
  if (namespace !== ownNamespace()) return true;
  const status = statusOf(pid);
  if (status) return !status.ended && status.startTime === startTime;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCodeOf(error) === "EPERM";
  }
}

/** ftrace knows tasks by their ids in the first pid namespace, whose inode number is fixed. */
export function seesKernelPids(): boolean {
  return ["4026531836", "0"].includes(ownNamespace());
}

/** Empty if there is no such process. */
export function threadsOf(pid: number): string[] {
  try {
    return readdirSync(`/proc/${pid}/task`);
  } catch {
    return [];
  }
}
