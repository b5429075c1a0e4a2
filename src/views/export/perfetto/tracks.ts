import type { CallingThread } from "../../../../synth/calls/call-events.js";
import { type ThreadOnCpu, threadKey } from "../../../../synth/stacks/call-event-log.js";
import { namedTrackPacket, processPacket, threadPacket } from "./packets.js";

/** Numbers the tracks, and describes each before its first use. */
export class Tracks {
  private count = 0;
  private readonly threads = new Map<string | CallingThread, { track: number; thread: CallingThread }>();
  private readonly nameless = new Map<number, CallingThread>();

  constructor(private readonly write: (packet: Uint8Array) => void) {}

  ofThread(thread: CallingThread): number {
    // Each processor has an idle task with the id 0, and a thread that is not known has -1.
    const key = thread.tid > 0 ? `${thread.pid}/${thread.tid}` : thread;
    let known = this.threads.get(key);
    if (!known) {
      known = { track: ++this.count, thread };
      this.threads.set(key, known);
      this.describe(known.track, thread);
    }
    return known.track;
  }

  /** An event brings no lasting object for its thread, so the idle task of each processor gets one here. */
  ofEvent({ pid, tid, cpu, comm }: ThreadOnCpu): number {
    if (tid > 0) return this.ofThread({ pid, tid, comm });
    const key = threadKey({ tid, cpu });
    const thread = this.nameless.get(key) ?? { pid, tid, comm: cpu < 0 ? comm : `${comm}/${cpu}` };
    this.nameless.set(key, thread);
    return this.ofThread(thread);
  }

  /** A new track under the thread's own. */
  addTo(thread: CallingThread, name: string): number {
    const parent = this.ofThread(thread);
    this.write(namedTrackPacket(++this.count, name, parent));
    return this.count;
  }

  /** Gives threads their latest names, and processes those of their first threads. */
  finish(): void {
    for (const { track, thread } of this.threads.values()) {
      if (thread.tid <= 0) continue;
      this.describe(track, thread);
      if (pidOf(thread) === thread.tid) this.write(processPacket(++this.count, thread.tid, thread.comm));
    }
  }

  private describe(track: number, thread: CallingThread): void {
    const { tid, comm } = thread;
    this.write(tid > 0 ? threadPacket(track, pidOf(thread), tid, comm) : namedTrackPacket(track, comm || "[unknown]"));
  }
}

/** The kernel's trace text names no process. */
function pidOf({ pid, tid }: CallingThread): number {
  return pid > 0 ? pid : tid;
}
