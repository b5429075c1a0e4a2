import type { CallListener, ThreadPosition } from "../../../../synth/calls/assembler.js";
import type { CallSource } from "../../../../synth/calls/call-events.js";
import type { CallStack, OpenCall } from "../../../../synth/calls/open-call.js";
import { PerStack } from "../../../../synth/calls/per-stack.js";
import type { ThreadOnCpu } from "../../../../synth/stacks/call-event-log.js";
import type { Sink } from "../../../base/files/destination.js";
import { fateOf, gapText, remarksOn } from "../../call.js";
import type { CallPass } from "../../view.js";
import { annotation, encode, firstPacket, instantPacket, namePacket } from "./packets.js";
import { SliceWriter } from "./slice-writer.js";
import { Tracks } from "./tracks.js";

const WRITE_BYTES = 1 << 19;
const UNTRACED_NAME = 1;
const FIRST_FUNCTION_NAME = 2;
/** A clock that starts at 0 is moved on by this, because Perfetto has no time before 0 for inferred callers. */
const HEAD_START = 1_000_000n;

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

/** A track for each thread, a slice for each call, and instants for gaps and for the kernel's trace events. */
export async function writePerfetto(pass: CallPass, { hasCalls, events }: PerfettoContents, sink: Sink): Promise<void> {
  const trace = new PerfettoTrace(pass.source, pass.scope.minTotal ?? 0);
  const { slices } = trace;
  const drain = () => (slices.length >= WRITE_BYTES ? sink.write(slices.take()) : undefined);
  if (hasCalls) await pass.run(trace, drain);
  for await (const event of events) {
    trace.addEvent(event);
    await drain();
  }
  trace.tracks.finish();
  await sink.write(slices.take());
}

class PerfettoTrace implements CallListener {
  readonly slices = new SliceWriter((time) => this.timestampOf(time));
  readonly tracks = new Tracks((packet) => this.slices.add(packet));
  private nameCount = 0;
  private readonly stackTracks = new PerStack((stack) => this.newTrackFor(stack));
  private readonly lateCounts = new Map<number, number>();
  private readonly takenTracks = new Set<number>();
  private readonly untracedTracks = new Map<number, number>();
  /** By a call's ending and flags. */
  private readonly remarks: (Uint8Array | undefined)[] = Array.from({ length: 32 });

  constructor(
    private readonly source: CallSource,
    private readonly minDuration: number,
  ) {
    this.slices.add(firstPacket());
    this.slices.add(namePacket(UNTRACED_NAME, "[untraced]"));
  }

  open(call: OpenCall): void {
    const { slices } = this;
    while (this.nameCount <= call.functionId) {
      slices.add(namePacket(FIRST_FUNCTION_NAME + this.nameCount, this.source.functions[this.nameCount++].name));
    }
    const track = this.stackTracks.of(call.stack);
    slices.time = call.isLate ? call.start - this.countLate(track) : call.start;
    slices.begin(track, FIRST_FUNCTION_NAME + call.functionId);
  }

  close(call: OpenCall): void {
    if (!call.isOpened) this.open(call);
    const fate = call.ending | call.callFlags;
    if (fate !== 0) this.remarks[fate] ??= encode([annotation("note", remarksOn(fateOf(call)).join(", "))]);
    this.slices.time = call.end;
    this.slices.end(this.stackTracks.of(call.stack), this.remarks[fate]);
  }

  gap({ stack, time }: ThreadPosition, code: number): void {
    this.slices.add(instantPacket(this.stackTracks.of(stack), this.timestampOf(time), "gap", gapText(code), []));
  }

  resume({ stack, time }: ThreadPosition, since: number): void {
    if (time === since || time - since < this.minDuration) return;
    const { slices, untracedTracks } = this;
    const track = untracedTracks.get(stack.thread) ?? this.tracks.addTo(this.source.threads[stack.thread], "untraced");
    untracedTracks.set(stack.thread, track);
    slices.time = since;
    slices.begin(track, UNTRACED_NAME);
    slices.time = time;
    slices.end(track);
  }

  retire(stack: CallStack): void {
    this.stackTracks.take(stack);
  }

  addEvent(event: Instant): void {
    if (!event.fields) return;
    const details = Object.entries(event.fields).map(([name, value]) =>
      annotation(name, typeof value === "bigint" || typeof value === "number" ? BigInt(value) : String(value)),
    );
    this.slices.add(instantPacket(this.tracks.ofEvent(event), event.time, "event", event.event, details));
  }

  /** Slices nest on a track, so each further stack of a thread needs its own. */
  private newTrackFor({ thread }: CallStack): number {
    const own = this.tracks.ofThread(this.source.threads[thread]);
    if (this.takenTracks.has(own)) return this.tracks.addTo(this.source.threads[thread], "other stack");
    this.takenTracks.add(own);
    return own;
  }

  /** Of slices with the same start, the first in the file is the outer. So each late caller starts a tick earlier. */
  private countLate(track: number): number {
    const count = (this.lateCounts.get(track) ?? 0) + 1;
    this.lateCounts.set(track, count);
    return count;
  }

  private timestampOf(time: number): bigint {
    const { hasTime, origin } = this.source;
    const timestamp = (hasTime ? origin : HEAD_START) + BigInt(time);
    return timestamp < 0n ? 0n : timestamp;
  }
}
