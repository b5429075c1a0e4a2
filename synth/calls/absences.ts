// Why a call had untraced time.

import { Untraced } from "./call-event-kinds.js";
import type { CallThread, OpenCall } from "./open-call.js";

const SWITCHED_OUT = 1 << Untraced.SwitchedOut;

export function pause(thread: CallThread, reason: Untraced): void {
  if (!thread.isPaused) {
    thread.isPaused = true;
    thread.pausedAt = thread.time;
    thread.pausedOn = thread.cpu;
    thread.absences = 0;
  }
  thread.absences |= 1 << reason;
  addAbsences(thread.stack.top, 1 << reason, thread.pausedOn, -1);
}

/** Returns false if it was not paused. */
export function resume(thread: CallThread): boolean {
  if (!thread.isPaused) return false;
  thread.isPaused = false;
  // Where the switch records are missing, a move still shows.
  if (thread.cpu !== thread.pausedOn) thread.absences |= SWITCHED_OUT;
  addAbsences(thread.stack.top, thread.absences, thread.pausedOn, thread.cpu);
  return true;
}

/** The untraced time of a call that is not reported is its caller's. */
export function passAbsences({ absences, switchedFrom, switchedTo }: OpenCall, caller: OpenCall): void {
  if (absences !== 0) addAbsences(caller, absences, switchedFrom, switchedTo);
}

function addAbsences(call: OpenCall, absences: number, switchedFrom: number, switchedTo: number): void {
  call.absences |= absences;
  if (!(absences & SWITCHED_OUT)) return;
  call.switchedFrom = switchedFrom;
  call.switchedTo = switchedTo;
}
