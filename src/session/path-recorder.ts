// Shows the visits of `latency --explain` the branches and call events of their calls, in the order in which they ran.

import { joinAddress } from "../../decoder/code/address-space.js";
import { BranchFlag } from "../../decoder/code/branch-flags.js";
import { RowKind } from "../../decoder/flow/row-layout.js";
import { CallEvent, CallFlag, Ending } from "../../synth/calls/call-event-kinds.js";
import type { RowSpan } from "../../synth/merge/merge.js";
import type { SampleBatch } from "../../synth/samples/sample-batch.js";
import { type CallEventLog, type ThreadOnCpu, threadKey } from "../../synth/stacks/call-event-log.js";
import type { Synthesizer } from "../../synth/synthesizer.js";
import type { Changes } from "../../synth/window-state.js";
import type { WantedEntries } from "../views/explain/entries.js";
import type { Places } from "../views/explain/places.js";
import type { Now, Visit } from "../views/explain/visit.js";
import { Scopes } from "../views/scope.js";
import { endOfPart, type PassContext, type RowFollower } from "./row-follower.js";

export interface Visitor {
  /** The names or globs of the measured functions. */
  readonly functions: readonly string[];
  readonly entries: WantedEntries;
  readonly places: Places;
  /** The times after which the pass skips some of the recording. */
  readonly rangeEnds: ReadonlySet<number>;
  begin(ordinal: number, name: string, now: Readonly<Now>): Visit;
  end(visit: Visit): void;
}

/** In a recursion each visit hears of all that is inside it, so only the outermost few are made. */
const MAX_NESTED_VISITS = 8;
const ANY_FUNCTION = -1;

class VisitedThread {
  /** Those of the stack that it is on, outermost first. */
  visits: Visit[] = [];
  readonly ownVisits = this.visits;
  stackNumber = 0;
  /** That of the first branch since the last call event. The branches of any other are in a stub. */
  functionId = ANY_FUNCTION;
  /** Whether its last call event was a tail call that a measured function made. */
  continuesCall = false;

  constructor(readonly tid: number) {}
}

export class PathRecorder implements RowFollower {
  private readonly scopes: Scopes;
  private readonly threads = new Map<number, VisitedThread>();
  private readonly suspended = new Map<number, Visit[]>();
  private readonly stateKeys = new Set<string>();
  private readonly now: Now = { time: Number.NaN, instructions: Number.NaN };
  private pass: (PassContext & { isMeasured(functionId: number): boolean }) | undefined;
  private ticks = Number.NaN;
  private timeOfTicks = Number.NaN;

  constructor(private readonly visitor: Visitor) {
    this.scopes = new Scopes({ measured: visitor.functions });
  }

  startPass(context: PassContext): void {
    if (context.code === this.pass?.code) return;
    const { isMeasured = () => false } = this.scopes.over(context.code.functionTable.functions);
    this.pass = { ...context, isMeasured };
    for (const thread of this.threads.values()) thread.functionId = ANY_FUNCTION;
  }

  startBatch(): void {}

  /** The stacks at the end of one range would mislead the stack engine in the next. */
  saveTo(changes: Changes): void {
    for (const key of changes.keys()) this.stateKeys.add(key);
    if (!this.visitor.rangeEnds.has(this.now.time)) return;
    for (const key of this.stateKeys) changes.set(key, undefined);
    this.stateKeys.clear();
    this.threads.clear();
    this.suspended.clear();
  }

  consume(span: RowSpan, synthesizer: Synthesizer, batch: SampleBatch): void {
    const { end } = span;
    synthesizer.mute();
    while (span.at < end && !batch.isFull) {
      const first = span.at;
      span.end = endOfPart(span, end);
      synthesizer.consume(span, batch);
      const context = batch.contexts[span.context];
      const hasBranches = span.rows.kind[first] === RowKind.Branch && context.isSelected;
      const total = hasBranches ? synthesizer.threads.find(context).engine?.writer?.save().total : undefined;
      if (total === undefined) this.afterRecord(batch);
      else this.followPart(this.threadOf(context), span, first, total, batch.callEvents);
    }
  }

  afterRecord({ callEvents }: SampleBatch): void {
    for (let event = 0; event < callEvents.length; event++) {
      this.takeEvent(this.threadOf(callEvents.owners[callEvents.owner[event]]), callEvents, event);
    }
    callEvents.clear();
  }

  /** The two streams are merged by their counts of instructions. `total` is the thread's after the last row. */
  private followPart(thread: VisitedThread, span: RowSpan, first: number, total: number, log: CallEventLog): void {
    const { instructions } = span.rows;
    const offset = total - instructions[span.at - 1];
    let row = first;
    for (let event = 0; event <= log.length; event++) {
      const limit = event < log.length ? log.instructions[event] - offset : Number.POSITIVE_INFINITY;
      const from = row;
      while (row < span.at && instructions[row] <= limit) row++;
      if (thread.visits.length > 0) this.takeBranches(thread, span, from, row, offset);
      if (event < log.length) this.takeEvent(thread, log, event);
    }
    log.clear();
  }

  private takeBranches(thread: VisitedThread, { rows }: RowSpan, first: number, end: number, offset: number): void {
    const { pass, now } = this;
    if (!pass || !thread.visits.some(needsBranches)) return;
    const { sites, functionTable } = pass.code;
    const { places } = this.visitor;
    for (let row = first; row < end; row++) {
      // An interrupt can come anywhere, and is no part of a path.
      if (rows.flags[row] & (BranchFlag.Async | BranchFlag.TraceBegin)) continue;
      const from = rows.from[row];
      const to = rows.to[row];
      const functionId = functionTable.functionAt(from);
      if (thread.functionId === ANY_FUNCTION) thread.functionId = functionId;
      else if (thread.functionId !== functionId) continue;
      const isJump = (rows.flags[row] & (BranchFlag.Call | BranchFlag.Return | BranchFlag.TraceEnd)) === 0;
      const isBack = isJump && sites.offset(to) <= sites.offset(from) && functionTable.functionAt(to) === functionId;
      const place = places.of(from, sites);
      now.instructions = rows.instructions[row] + offset;
      if (pass.timebase && rows.time[row] !== this.ticks) {
        this.ticks = rows.time[row];
        this.timeOfTicks = pass.timebase.nanoseconds(this.ticks);
      }
      now.time = pass.timebase ? this.timeOfTicks : now.instructions;
      for (const visit of thread.visits) visit.branch(place, isBack ? places.of(to, sites).offset : undefined);
    }
  }

  private takeEvent(thread: VisitedThread, log: CallEventLog, event: number): void {
    const { now } = this;
    const { visits } = thread;
    now.time = log.time[event];
    now.instructions = log.instructions[event];
    const isTailCall = log.kind[event] === CallEvent.Exit && (log.detail[event] & Ending.Mask) === Ending.TailCall;
    if (!isTailCall) thread.functionId = ANY_FUNCTION;
    switch (log.kind[event]) {
      case CallEvent.Enter:
        return this.enter(thread, log.operand[event], log.detail[event]);
      case CallEvent.Exit:
        return this.exit(thread, log.operand[event], isTailCall);
      case CallEvent.Switch:
        return this.switchStack(thread, log.operand[event]);
      case CallEvent.Pause:
        for (const visit of visits) visit.stop(log.detail[event]);
        return;
      case CallEvent.Resume:
        for (const visit of visits) visit.resume();
        return;
      case CallEvent.Write:
        for (const visit of visits) visit.write(joinAddress(log.returnLow[event], log.returnHigh[event]));
        return;
      case CallEvent.End:
        this.switchStack(thread, 0);
        thread.visits.length = 0;
    }
  }

  private enter(thread: VisitedThread, functionId: number, flags: number): void {
    const { pass, visitor, now } = this;
    const { visits, continuesCall } = thread;
    if (!pass) return;
    thread.continuesCall = false;
    const { name } = pass.code.functionTable.functions[functionId];
    for (const visit of visits) visit.enter(name, flags);
    if (continuesCall || flags & (CallFlag.Inferred | CallFlag.Continued) || !pass.isMeasured(functionId)) return;
    const ordinal = visitor.entries.enter(thread.tid, now.time);
    if (ordinal === undefined) return;
    // Where trace is lost, this pass may not see a call end where the first did.
    while (visits.length > 0 && visitor.entries.endOf(visits[visits.length - 1].ordinal) < now.time) visits.pop();
    if (visits.length < MAX_NESTED_VISITS) visits.push(visitor.begin(ordinal, name, now));
  }

  private exit(thread: VisitedThread, functionId: number, isTailCall: boolean): void {
    const { visits } = thread;
    thread.continuesCall = isTailCall && this.pass?.isMeasured(functionId) === true;
    for (const visit of visits) visit.exit(isTailCall);
    for (let at = visits.length - 1; at >= 0; at--) {
      if (!visits[at].isOver) continue;
      const [visit] = visits.splice(at, 1);
      if (this.now.time <= this.visitor.entries.endOf(visit.ordinal)) this.visitor.end(visit);
    }
  }

  private switchStack(thread: VisitedThread, number: number): void {
    for (const visit of thread.visits) visit.leaveStack();
    if (thread.stackNumber !== 0 && thread.visits.length > 0) this.suspended.set(thread.stackNumber, thread.visits);
    thread.stackNumber = number;
    thread.visits = number === 0 ? thread.ownVisits : (this.suspended.get(number) ?? []);
    this.suspended.delete(number);
    for (const visit of thread.visits) visit.resume();
  }

  private threadOf(owner: ThreadOnCpu): VisitedThread {
    const thread = this.threads.get(threadKey(owner)) ?? new VisitedThread(owner.tid);
    this.threads.set(threadKey(owner), thread);
    return thread;
  }
}

function needsBranches(visit: Visit): boolean {
  return visit.needsBranches;
}
