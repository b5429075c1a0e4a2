// The ids of the tracks. They follow from the run's numbers for threads and stacks, so all windows agree on them.

import type { CallingThread } from "../../../../synth/calls/call-events.js";
import { namedTrackPacket, processPacket, threadPacket } from "./packets.js";

export const enum TrackKind {
  /** A thread's own stack. */
  Thread = 1,
  /** When a thread was not traced. */
  Untraced,
  /** When a thread ran which fiber. */
  Running,
  /** Any further stack. */
  Stack,
  Process,
}

const KINDS = TrackKind.Process;

/** `number` is the index of a thread, the id of a stack, or a pid. */
export function trackOf(kind: TrackKind, number: number): number {
  return number * KINDS + kind;
}

/** Each processor has an idle task with the id 0, and a thread that is not known has -1. Perfetto would join them. */
export function threadTrackPacket(index: number, thread: CallingThread): Uint8Array {
  const { tid, comm } = thread;
  const track = trackOf(TrackKind.Thread, index);
  return tid > 0 ? threadPacket(track, pidOf(thread), tid, comm) : namedTrackPacket(track, comm || "[unknown]");
}

/** Without a name, a process keeps the one that it has. */
export function processTrackPacket(pid: number, name?: string): Uint8Array {
  return processPacket(trackOf(TrackKind.Process, pid), pid, name);
}

/** The kernel's trace text names no process. */
export function pidOf({ pid, tid }: CallingThread): number {
  return pid > 0 ? pid : tid;
}
