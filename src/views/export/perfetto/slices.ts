// The packets of one window.

import { CallFlag, Untraced } from "../../../../synth/calls/call-event-kinds.js";
import type { CalledFunction } from "../../../../synth/calls/call-events.js";
import {
  type CallStack,
  type CallThread,
  NO_ORDINAL,
  type OpenCall,
  type ThreadPosition,
} from "../../../../synth/calls/open-call.js";
import { shortName } from "../../../base/short-name.js";
import type { CallReducer, CallWindow, WindowListener } from "../../call-reducer.js";
import { fateOf, gapText, remarksOn } from "../../calls/call.js";
import { CallLines } from "../../calls/call-lines.js";
import { absencesText, ptwritesText, stackName, trapText } from "../../calls/call-text.js";
import {
  annotation,
  EventType,
  encode,
  eventPacket,
  type Field,
  firstPacket,
  type NamedEvent,
  namedTrackPacket,
  namePacket,
  timestampOf,
} from "./packets.js";
import { SliceWriter } from "./slice-writer.js";
import { pidOf, processTrackPacket, TrackKind, threadTrackPacket, trackOf } from "./tracks.js";

export interface PerfettoStyle {
  /** Gives each slice the source line from which its call was made. */
  readonly lines?: boolean;
}

/** The start of an inferred caller, which must lie before those of all slices that its track has so far. */
interface LateStart extends NamedEvent {
  readonly track: number;
  readonly time: number;
}

export const perfettoReducer: CallReducer<PerfettoStyle, readonly LateStart[]> = {
  name: "perfetto",
  create: (style, window) => new PerfettoWindow(style, window),
};

/** A listener lasts for one window, and a name is worth shortening only once. */
const shortNames = new WeakMap<CalledFunction, string>();
/** The note on a slice's end, by its ending and flags. */
const notes: (Uint8Array | undefined)[] = Array.from({ length: 256 });

class PerfettoWindow implements WindowListener {
  private readonly slices: SliceWriter;
  private readonly lines: CallLines | undefined;
  private readonly lateStarts: LateStart[] = [];
  /** The tracks that the window has described. */
  private readonly described = new Set<number>();
  /** For each thread, the stack that has its own track. Only the text of a kernel tracer gives it a second. */
  private readonly ownStacks = new Map<number, number>();
  private latestStack: CallStack | undefined;
  private latestTrack = 0;
  /** By function id. Each window names the functions for itself. */
  private readonly isNamed: boolean[] = [];

  constructor(
    style: PerfettoStyle,
    private readonly window: CallWindow<readonly LateStart[]>,
  ) {
    this.slices = new SliceWriter(window.out, (time) => timestampOf(time, window));
    this.lines = style.lines && window.code ? new CallLines(window.code) : undefined;
    window.out.write(firstPacket());
  }

  open(call: OpenCall): void {
    const track = this.trackOf(call.stack);
    const { functionId } = call;
    const isPlain = call.ordinal === NO_ORDINAL && !this.lines;
    if (call.isLate) {
      this.lateStarts.push({ track, time: call.start, name: this.nameOf(functionId), details: this.detailsOf(call) });
      return;
    }
    if (functionId >= this.isNamed.length || !this.isNamed[functionId]) this.intern(functionId);
    this.slices.time = call.start;
    this.slices.begin(track, functionId + 1, isPlain ? undefined : encode(this.detailsOf(call)));
  }

  close(call: OpenCall): void {
    if (!call.isOpened) this.open(call);
    const track = this.trackOf(call.stack);
    const fate = (call.ending | call.callFlags) & ~CallFlag.Continued;
    if (fate !== 0) notes[fate] ??= noteOn(call);
    const written = call.ordinal !== NO_ORDINAL && call.ptwrites;
    const fields = written
      ? Buffer.concat([notes[fate] ?? new Uint8Array(), encode([annotation("ptwrite", ptwritesText(written))])])
      : notes[fate];
    this.slices.time = call.end;
    this.slices.end(track, fields);
  }

  gap({ stack, time }: ThreadPosition, code: number): void {
    this.addEvent(EventType.Instant, this.trackOf(stack), time, { category: "gap", name: gapText(code) });
  }

  write({ stack, time }: ThreadPosition, value: bigint): void {
    const name = `ptwrite ${ptwritesText([value])}`;
    this.addEvent(EventType.Instant, this.trackOf(stack), time, {
      category: "ptwrite",
      name,
      details: [annotation("payload", value)],
    });
  }

  resume(thread: Readonly<CallThread>, since: number): void {
    if (!this.showsSpan(thread, since)) return;
    const { stack, absences, pausedOn, cpu } = thread;
    const hasWrapper = absences & (1 << Untraced.SystemCall) && stack.top !== stack.bottom;
    const what = absencesText(absences, pausedOn, cpu, hasWrapper ? this.nameOf(stack.top.functionId) : "");
    const track = this.trackUnder(thread.index, TrackKind.Untraced, "untraced");
    this.addEvent(EventType.Begin, track, since, { name: "[untraced]" });
    if (what) this.addSpan(track, since, thread.time, "untraced", `[${what}]`);
    this.slices.time = thread.time;
    this.slices.end(track);
  }

  leave(thread: Readonly<CallThread>): void {
    if (thread.stack.number === 0 || !this.showsSpan(thread, thread.switchedAt)) return;
    const track = this.trackUnder(thread.index, TrackKind.Running, "stacks");
    this.addSpan(track, thread.switchedAt, thread.time, "stack", `[${stackName(thread.stack, this.window)}]`);
  }

  endWindow(): void {
    this.window.send(this.lateStarts);
  }

  private showsSpan({ stack, time }: ThreadPosition, since: number): boolean {
    const { minTotal = 0, isRoot } = this.window.scope;
    return time > since && time - since >= minTotal && (!isRoot || stack.top.depth >= 0);
  }

  private addSpan(track: number, start: number, end: number, category: string, name: string): void {
    this.addEvent(EventType.Begin, track, start, { category, name });
    this.slices.time = end;
    this.slices.end(track);
  }

  private addEvent(type: EventType, track: number, time: number, event: NamedEvent): void {
    this.window.out.write(eventPacket(type, track, timestampOf(time, this.window), event));
  }

  private detailsOf(call: OpenCall): Field[] {
    const line = this.lines?.of(call);
    const ordinal = call.ordinal === NO_ORDINAL ? [] : [annotation("call", BigInt(call.ordinal))];
    return line ? [...ordinal, annotation("line", line)] : ordinal;
  }

  private intern(functionId: number): void {
    while (this.isNamed.length <= functionId) this.isNamed.push(false);
    this.isNamed[functionId] = true;
    this.window.out.write(namePacket(functionId + 1, this.nameOf(functionId)));
  }

  private nameOf(functionId: number): string {
    const called = this.window.functions[functionId];
    const name = shortNames.get(called) ?? shortName(called.name);
    shortNames.set(called, name);
    return name;
  }

  private trackOf(stack: CallStack): number {
    if (stack !== this.latestStack) {
      this.latestStack = stack;
      this.latestTrack = this.findTrack(stack);
    }
    return this.latestTrack;
  }

  /** Slices nest on a track, so each stack needs its own. A fiber's belongs to the process, whichever thread runs it. */
  private findTrack(stack: CallStack): number {
    const { id, number, thread } = stack;
    if (number === 0 && !this.ownStacks.has(thread)) this.ownStacks.set(thread, id);
    if (this.ownStacks.get(thread) === id) return this.threadTrack(thread);
    const pid = pidOf(this.window.threads[thread]);
    return this.describe(trackOf(TrackKind.Stack, id), (track) => {
      if (number === 0 || pid <= 0) return namedTrackPacket(track, "other stack", this.threadTrack(thread));
      const process = this.describe(trackOf(TrackKind.Process, pid), () => processTrackPacket(pid));
      return namedTrackPacket(track, stackName(stack, this.window), process);
    });
  }

  private threadTrack(index: number): number {
    return this.describe(trackOf(TrackKind.Thread, index), () => threadTrackPacket(index, this.window.threads[index]));
  }

  private trackUnder(thread: number, kind: TrackKind, name: string): number {
    return this.describe(trackOf(kind, thread), (track) => namedTrackPacket(track, name, this.threadTrack(thread)));
  }

  private describe(track: number, packetOf: (track: number) => Uint8Array): number {
    if (!this.described.has(track)) this.window.out.write(packetOf(track));
    this.described.add(track);
    return track;
  }
}

function noteOn(call: OpenCall): Uint8Array {
  return encode([annotation("note", [trapText(call), ...remarksOn(fateOf(call))].filter(Boolean).join(", "))]);
}
