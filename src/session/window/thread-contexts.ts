import type { Context } from "../../../decoder/flow/row-writer.js";
import type { ThreadContext } from "../../../synth/samples/sample-batch.js";
import type { Timebase } from "../../../synth/timebase.js";
import type { Moment } from "../../machine/history.js";
import type { Machine, ThreadState } from "../../machine/machine.js";
import type { ScheduleSlice } from "../../machine/schedule.js";
import type { Queue } from "../../scan/queues/queue.js";
import type { Selection } from "../job.js";
import { selectsThread } from "../selection.js";

interface Entry extends ThreadContext {
  readonly space: ThreadState["space"];
  readonly token: number;
  readonly statedPid: number;
  readonly until: Moment;
}

const NEVER = Number.POSITIVE_INFINITY;

/** The thread contexts of one window. Samples name theirs by its token, an index into `list`. */
export class ThreadContexts {
  readonly list: Entry[] = [];
  private readonly latest = new Map<number, Entry>();

  constructor(
    private readonly machine: Machine,
    private readonly selection: Selection,
    /** Whether the recording says which thread runs on each processor. */
    private readonly hasSwitches: boolean,
  ) {}

  tokenOf(pid: number, tid: number, cpu: number, moment: Moment): number {
    return this.entryOf(pid, tid, cpu, moment).token;
  }

  /** For the decoder of a queue with time stamps. */
  ofTimedQueue(queue: Queue, ticks: number, timebase: Timebase): Context {
    const moment = Number.isFinite(ticks) ? timebase.nanoseconds(ticks) : ticks;
    return this.timedContext(queue, moment, timebase);
  }

  ofTimelessQueue(queue: Queue, moment: Moment): Context {
    const { token, space } = this.entryOf(-1, queue.tid, queue.cpu, moment);
    return { token, space: space.timeless(), until: NEVER };
  }

  /** Whether a selected thread may run in a queue at some moment of `[start, end)`. */
  selectsAny(queue: Queue, start: Moment, end: Moment): boolean {
    // The trace can show a switch long before its time says so, if it has few timing packets.
    if (this.switchAddressIn(queue) !== undefined) return true;
    for (let moment = start; moment < end; ) {
      const { pid, tid, until } = this.sliceOf(queue, moment);
      const thread = this.machine.threadAt(pid, tid, moment);
      if (selectsThread(this.selection, thread.pid, tid, queue.cpu, thread.comm)) return true;
      moment = Math.min(until, thread.until);
    }
    return false;
  }

  /** If only the trace can tell who ran at a tick, because a switch was under way: the tick at which that began. */
  switchBegunBy(queue: Queue, ticks: number, timebase: Timebase): number | undefined {
    if (this.switchAddressIn(queue) === undefined) return undefined;
    const { switchBegins } = this.machine.confirmedSliceAt(queue.cpu, timebase.nanoseconds(ticks));
    const begins = timebase.firstTickAt(switchBegins);
    return begins <= ticks ? begins : undefined;
  }

  private timedContext(queue: Queue, moment: Moment, timebase: Timebase): Context {
    const address = this.switchAddressIn(queue);
    if (address === undefined) return this.contextOf(queue, this.sliceOf(queue, moment), moment, timebase);
    return this.switchingContext(queue, address, moment, timebase);
  }

  private switchingContext(queue: Queue, address: bigint, moment: Moment, timebase: Timebase): Context {
    const slice = this.machine.confirmedSliceAt(queue.cpu, moment);
    const context = this.contextOf(queue, slice, moment, timebase);
    if (slice.until === NEVER) return context;
    const next = (): Context => this.switchingContext(queue, address, slice.until, timebase);
    return { ...context, handover: { address, earliest: timebase.firstTickAt(slice.switchBegins), next } };
  }

  private contextOf(queue: Queue, slice: ScheduleSlice, moment: Moment, timebase: Timebase): Context {
    const { token, space, until } = this.entryOf(slice.pid, slice.tid, queue.cpu, moment);
    return { token, space, until: timebase.firstTickAt(Math.min(until, slice.until)) };
  }

  /** Undefined unless the queue's trace shows where the kernel changes threads. */
  private switchAddressIn({ cpu }: Queue): bigint | undefined {
    return cpu >= 0 && this.hasSwitches ? this.machine.switchAddress : undefined;
  }

  private sliceOf({ cpu, tid }: Queue, moment: Moment): ScheduleSlice {
    const followsThread = cpu < 0 || (tid !== -1 && !this.hasSwitches);
    return followsThread ? { pid: -1, tid, until: NEVER } : this.machine.sliceAt(cpu, moment);
  }

  private entryOf(statedPid: number, tid: number, cpu: number, moment: Moment): Entry {
    const key = (tid << 8) ^ cpu;
    const known = this.latest.get(key);
    const isSameThread = known?.tid === tid && known.cpu === cpu && known.statedPid === statedPid;
    if (isSameThread && moment >= known.moment && moment < known.until) return known;
    const { pid, comm, space, until } = this.machine.threadAt(statedPid, tid, moment);
    const isSelected = selectsThread(this.selection, pid, tid, cpu, comm);
    const entry = { pid, tid, cpu, comm, space, moment, isSelected, token: this.list.length, statedPid, until };
    this.list.push(entry);
    this.latest.set(key, entry);
    return entry;
  }
}
