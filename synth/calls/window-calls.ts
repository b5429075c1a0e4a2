// The calls of one window at a time, straight from the stack engine's call events.

import type { AddressSpace } from "../../decoder/code/address-space.js";
import type { SiteTable } from "../../decoder/code/sites.js";
import { type CallEventLog, type ThreadOnCpu, threadKey } from "../stacks/call-event-log.js";
import type { FunctionTable } from "../stacks/function-table.js";
import { type Changes, StateSlot, type WindowState } from "../window-state.js";
import { CallAssembler, type CallListener, type OperandIds, type Scope } from "./assembler.js";
import { CallEvent, CallFlag } from "./call-event-kinds.js";
import type { CalledFunction, CallingThread } from "./call-events.js";
import { CarriedCalls } from "./carried-calls.js";
import { FunctionCatalog, IdCache } from "./function-catalog.js";
import type { OpenCall } from "./open-call.js";
import type { Outline } from "./outline.js";
import type { FunctionIds } from "./packed-stacks.js";

const THREADS = "calling thread";
const THREAD_COUNT = "calling threads";
const EVENT_COUNT = "call events";

/** A worker's functions. They last as long as its function table. */
export class WorkerFunctions {
  readonly catalog = new FunctionCatalog();
  /** From a `FunctionId` to an id in the catalog. */
  readonly catalogIds: IdCache;

  constructor(readonly table: FunctionTable) {
    this.catalogIds = new IdCache((id) => this.catalog.idOf(table.functions[id]));
  }
}

/** What the numbers in one window's calls stand for. They are the same whichever worker has the window. */
export class WindowTables implements FunctionIds, OperandIds {
  /** As they first appear in the window. */
  readonly functions: CalledFunction[] = [];
  /** For each of those, its id in the worker's catalog. */
  readonly catalogIds: number[] = [];
  /** As they first appear in the run. Only those that the window has met are there. */
  readonly threads: CallingThread[] = [];
  /** For each of those, where it last ran. */
  readonly spaces: (AddressSpace | undefined)[] = [];
  private readonly ofCatalog: IdCache;
  private readonly ofOperand: IdCache;

  constructor(readonly worker: WorkerFunctions) {
    this.ofCatalog = new IdCache((id) => {
      this.catalogIds.push(id);
      return this.functions.push(worker.catalog.functions[id]) - 1;
    });
    this.ofOperand = new IdCache((operand) => this.ofCatalog.of(worker.catalogIds.of(operand)));
  }

  idOf(called: CalledFunction): number {
    return this.ofCatalog.of(this.worker.catalog.idOf(called));
  }

  idOfOperand(operand: number): number {
    return this.ofOperand.of(operand);
  }
}

export interface WindowScope extends Scope {
  /** Whether calls get their ids, and their entry and return addresses. */
  readonly keepsAddresses?: boolean;
}

/** Feeds a listener with one window, in which the calls that earlier windows left open go on. */
export class WindowCalls {
  private readonly carried: CarriedCalls;
  private readonly assembler: CallAssembler;
  /** The index of each thread that is alive, by its `threadKey`. */
  private readonly indexes: StateSlot<number | undefined, number | undefined>;
  /** By the index. A thread stays here when it has ended, since a stack that it left may still name it. */
  private readonly threads: StateSlot<CallingThread | undefined, CallingThread | undefined>;
  private threadCount: number;
  /** Of the whole run, before the current log. */
  private eventCount: number;
  private log: CallEventLog | undefined;
  private rows: Outline["rows"] | undefined;

  constructor(
    windowState: WindowState,
    private readonly tables: WindowTables,
    listener: CallListener,
    scope: WindowScope,
  ) {
    const locate = (call: OpenCall, row: number): void => this.locate(call, row, tables.worker.table.sites);
    this.carried = new CarriedCalls(windowState, tables);
    this.assembler = new CallAssembler(
      listener,
      scope,
      this.carried,
      tables,
      scope.keepsAddresses ? locate : undefined,
    );
    this.indexes = new StateSlot(windowState, "index of thread", { restore: (index) => index, save: (index) => index });
    this.threads = new StateSlot(windowState, THREADS, {
      restore: (saved) => saved && { ...saved },
      save: (thread) => thread && { ...thread },
    });
    this.threadCount = (windowState.get(THREAD_COUNT) as number | undefined) ?? 0;
    this.eventCount = (windowState.get(EVENT_COUNT) as number | undefined) ?? 0;
  }

  /** With an outline of the log, only that is assembled. */
  add(whole: CallEventLog, outline?: Outline): void {
    const log = outline?.log ?? whole;
    const { length, owner, owners, kind } = log;
    this.log = log;
    this.rows = outline?.rows;
    for (let row = 0, end = 0; row < length; ) {
      while (end < length && owner[end] === owner[row]) end++;
      const running = owners[owner[row]];
      row = this.assembler.addRun(this.indexOf(running), running.cpu, log, row, end);
      // Its id is free for another thread.
      if (kind[row - 1] === CallEvent.End) this.indexes.set(threadKey(running), undefined);
    }
    this.eventCount += whole.length;
  }

  /** For the last window of a run. */
  endAll(): void {
    for (let index = 0; index < this.threadCount; index++) this.meet(index);
    this.assembler.endAll(this.tables.threads.keys());
  }

  saveTo(changes: Changes): void {
    this.carried.saveTo(changes);
    this.indexes.saveTo(changes);
    this.threads.saveTo(changes);
    changes.set(THREAD_COUNT, this.threadCount);
    changes.set(EVENT_COUNT, this.eventCount);
  }

  private indexOf(running: ThreadOnCpu & { readonly space?: AddressSpace }): number {
    const { pid, tid, comm } = running;
    let index = this.indexes.get(threadKey(running));
    if (index === undefined) {
      index = this.threadCount++;
      this.indexes.set(threadKey(running), index);
      this.threads.set(index, { pid, tid, comm });
    }
    this.meet(index).comm = comm;
    if (running.space) this.tables.spaces[index] = running.space;
    return index;
  }

  private meet(index: number): CallingThread {
    this.tables.threads[index] ??= this.threads.get(index) as CallingThread;
    return this.tables.threads[index];
  }

  private locate(call: OpenCall, row: number, { low, high }: SiteTable): void {
    const { kind, entry, returnLow, returnHigh } = this.log as CallEventLog;
    const isEntered = kind[row] === CallEvent.Enter;
    const isSeen = isEntered && (call.callFlags & CallFlag.Inferred) === 0;
    call.id = this.eventCount + (this.rows ? this.rows[row] : row);
    call.entryLow = isSeen ? low[entry[row]] : 0;
    call.entryHigh = isSeen ? high[entry[row]] : 0;
    call.returnLow = isEntered ? returnLow[row] : 0;
    call.returnHigh = isEntered ? returnHigh[row] : 0;
  }
}
