import type { CallingThread } from "../../../../synth/calls/call-events.js";
import { type ThreadOnCpu, threadKey } from "../../../../synth/stacks/call-event-log.js";
import type { Sink } from "../../../base/files/destination.js";
import type { CallPass } from "../../view.js";
import { annotation, EventType, eventPacket, firstPacket, timestampOf } from "./packets.js";
import { type PerfettoStyle, perfettoReducer } from "./slices.js";
import { pidOf, processTrackPacket, TrackKind, threadTrackPacket, trackOf } from "./tracks.js";

const PACKETS_PER_WRITE = 4096;
/** The UI needs several times the size of the file, and a browser gives it 2 GB. */
const MAX_BYTES_FOR_UI = 300e6;

/** A sample. Only one with `fields`, which is a trace event, is shown. */
interface Instant extends ThreadOnCpu {
  readonly event: string;
  readonly time: bigint;
  readonly fields?: Readonly<Record<string, unknown>> | undefined;
}

export interface PerfettoContents {
  readonly hasCalls: boolean;
  readonly events: AsyncIterable<Instant> | Iterable<Instant>;
}

/** A track for each stack, a slice for each call, and instants for gaps and for the kernel's trace events. */
export async function writePerfetto(
  pass: CallPass,
  contents: PerfettoContents,
  style: PerfettoStyle,
  sink: Sink,
): Promise<void> {
  let size = 0;
  const write = async (bytes: Uint8Array): Promise<void> => {
    size += bytes.length;
    await sink.write(bytes);
  };
  await write(firstPacket());
  if (contents.hasCalls) await writeCalls(pass, style, write);
  const threads = new EventThreads(pass.source.threads);
  for await (const event of contents.events) {
    threads.addEvent(event);
    if (threads.packets.length >= PACKETS_PER_WRITE) await write(Buffer.concat(threads.packets.splice(0)));
  }
  threads.finish();
  await write(Buffer.concat(threads.packets));
  if (size <= MAX_BYTES_FOR_UI) return;
  const advice = "for single calls, give -G FUNCTION with --slowest N or --call N; else --min-duration or --time";
  pass.addNotice(`the export has ${Math.round(size / 1e6)} MB, which Perfetto's UI may fail to open: ${advice}`);
}

async function writeCalls(pass: CallPass, { lines }: PerfettoStyle, write: Sink["write"]): Promise<void> {
  const lateCounts = new Map<number, number>();
  const scope = { measured: pass.scope.roots, keepsAddresses: lines };
  for await (const { bytes, parts } of pass.reduce(perfettoReducer, { lines }, scope)) {
    await write(bytes);
    // Of slices with the same start, the first in the file is the outer. So each late caller starts a tick earlier.
    for (const { track, time, ...event } of parts.flat()) {
      const count = (lateCounts.get(track) ?? 0) + 1;
      lateCounts.set(track, count);
      await write(eventPacket(EventType.Begin, track, timestampOf(time - count, pass.source), event));
    }
  }
}

/** Puts trace events on the tracks of their threads, and adds the threads that made no calls. */
class EventThreads {
  readonly packets: Uint8Array[] = [];
  private readonly threads: CallingThread[];
  private readonly indexes = new Map<number, number>();

  constructor(callers: readonly CallingThread[]) {
    this.threads = [...callers];
    for (const [index, { tid }] of callers.entries()) if (tid > 0) this.indexes.set(tid, index);
  }

  addEvent(instant: Instant): void {
    if (!instant.fields) return;
    const details = Object.entries(instant.fields).map(([name, value]) =>
      annotation(name, typeof value === "bigint" || typeof value === "number" ? BigInt(value) : String(value)),
    );
    const track = trackOf(TrackKind.Thread, this.indexOf(instant));
    const event = { category: "event", name: instant.event, details };
    this.packets.push(eventPacket(EventType.Instant, track, instant.time, event));
  }

  /** Gives threads their latest names, and processes those of their first threads. */
  finish(): void {
    for (const [index, thread] of this.threads.entries()) {
      if (thread.tid <= 0) continue;
      this.packets.push(threadTrackPacket(index, thread));
      if (pidOf(thread) === thread.tid) this.packets.push(processTrackPacket(thread.tid, thread.comm));
    }
  }

  private indexOf({ pid, tid, cpu, comm }: ThreadOnCpu): number {
    const key = threadKey({ tid, cpu });
    const known = this.indexes.get(key);
    if (known !== undefined) return known;
    const index = this.threads.push({ pid, tid, comm: tid > 0 || cpu < 0 ? comm : `${comm}/${cpu}` }) - 1;
    this.indexes.set(key, index);
    this.packets.push(threadTrackPacket(index, this.threads[index]));
    return index;
  }
}
