// The calls of one window at a time, straight from the stack engine's call events.

import type { AddressSpace } from "../../decoder/code/address-space.js";
import type { SiteTable } from "../../decoder/code/sites.js";
import { type CallEventLog, type ThreadOnCpu, threadKey } from "../stacks/call-event-log.js";
import type { FunctionTable } from "../stacks/function-table.js";
import { type Changes, StateSlot, type WindowState } from "../window-state.js";
import { CallAssembler } from "./assembler.js";
import { CallEvent, CallFlag } from "./call-event-kinds.js";
import type { CalledFunction, CallingThread, OperandIds } from "./call-events.js";
import { CarriedCalls } from "./carried-calls.js";
import { FunctionCatalog, IdCache } from "./function-catalog.js";
import type { CallListener, Scope } from "./listener.js";
import { type OpenCall, SpareCalls } from "./open-call.js";
import type { FunctionIds } from "./packed-stacks.js";
import { PlainCalls, type ScannedFunctions } from "./plain-calls.js";

const THREADS = "calling thread";
const THREAD_COUNT = "calling threads";
const EVENT_COUNT = "call events";

/** A worker's functions. They last as long as its function table. */
export class WorkerFunctions {
  readonly catalog = new FunctionCatalog();
  /** From a `FunctionId` to an id in the catalog. */
  readonly catalogIds: IdCache;
  readonly spareCalls = new SpareCalls();
  private ownPlain: PlainCalls | undefined;

  constructor(readonly table: FunctionTable) {
    this.catalogIds = new IdCache((id) => this.catalog.idOf(table.functions[id]));
  }

  /** It serves one window after another. Undefined without WebAssembly. */
  get plain(): PlainCalls | undefined {
    this.ownPlain ??= new PlainCalls(this.table.sites.registers.arena);
    return this.ownPlain.isAvailable ? this.ownPlain : undefined;
  }
}

/** A thread that a window has met. */
interface MetThread {
  readonly index: number;
  readonly thread: CallingThread;
  /** Where it last ran. */
  space: AddressSpace | undefined;
  hasEnded: boolean;
}

/** What the numbers in one window's calls stand for. They are the same whichever worker has the window. */
export class WindowTables implements FunctionIds, OperandIds {
  /** As they first appear in the window. */
  readonly functions: CalledFunction[] = [];
  /** For each of those, its id in the worker's catalog. */
  readonly catalogIds: number[] = [];
  /** As they first appear in the run. Only those that the window has met are there. */
  readonly threads: CallingThread[] = [];
  /** By the same index. */
  readonly met = new Map<number, MetThread>();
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

/** A window's functions for a scan, which must stop at those whose calls are roots or are measured. */
class ScannedTables implements ScannedFunctions {
  constructor(
    private readonly tables: WindowTables,
    private readonly scope: Scope,
  ) {}

  get operandCount(): number {
    return this.tables.worker.table.functions.length;
  }

  get idCount(): number {
    return this.tables.functions.length;
  }

  idOf(operand: number): number {
    const id = this.tables.idOfOperand(operand);
    return this.scope.isRoot?.(id) || this.scope.isMeasured?.(id) ? -1 : id;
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
  private readonly plain: PlainCalls | undefined;
  private readonly scanned: ScannedFunctions;
  private threadCount: number;
  /** Of the whole run, before the current log. */
  private eventCount: number;
  private log: CallEventLog | undefined;

  constructor(
    windowState: WindowState,
    private readonly tables: WindowTables,
    listener: CallListener,
    scope: WindowScope,
  ) {
    const locate = (call: OpenCall, row: number): void => this.locate(call, row, tables.worker.table.sites);
    this.plain = listener.closePlain && tables.worker.plain;
    this.scanned = new ScannedTables(tables, scope);
    this.carried = new CarriedCalls(windowState, tables, tables.worker.spareCalls);
    this.assembler = new CallAssembler(
      listener,
      scope,
      this.carried,
      tables,
      scope.keepsAddresses ? locate : undefined,
      this.plain,
    );
    this.indexes = new StateSlot(windowState, "index of thread", { restore: (index) => index, save: (index) => index });
    this.threads = new StateSlot(windowState, THREADS, {
      restore: (saved) => saved && { ...saved },
      save: (thread) => thread && { ...thread },
    });
    this.threadCount = (windowState.get(THREAD_COUNT) as number | undefined) ?? 0;
    this.eventCount = (windowState.get(EVENT_COUNT) as number | undefined) ?? 0;
  }

  add(log: CallEventLog): void {
    const { length, owner, owners, kind } = log;
    this.log = log;
    this.plain?.aimAt(log, this.scanned);
    // Busy processors alternate every few call events, so each owner is looked up only once.
    const ofOwners = new Array<MetThread | undefined>(owners.length);
    for (let row = 0, end = owners.length === 1 ? length : 0; row < length; ) {
      while (end < length && owner[end] === owner[row]) end++;
      const running: ThreadOnCpu & { readonly space?: AddressSpace } = owners[owner[row]];
      let met = ofOwners[owner[row]];
      if (!met || met.hasEnded) met = this.meet(this.indexOf(running));
      ofOwners[owner[row]] = met;
      met.thread.comm = running.comm;
      met.space = running.space ?? met.space;
      row = this.assembler.addRun(met.index, running.cpu, log, row, end);
      if (kind[row - 1] !== CallEvent.End) continue;
      // Its id is free for another thread.
      this.indexes.set(threadKey(running), undefined);
      met.hasEnded = true;
    }
    this.eventCount += length;
  }

  /** For the last window of a run. */
  endAll(): void {
    for (let index = 0; index < this.threadCount; index++) this.meet(index);
    this.assembler.threads.endAll(this.tables.threads.keys());
  }

  saveTo(changes: Changes): void {
    this.carried.saveTo(changes);
    this.indexes.saveTo(changes);
    this.threads.saveTo(changes);
    changes.set(THREAD_COUNT, this.threadCount);
    changes.set(EVENT_COUNT, this.eventCount);
  }

  /** Leaves the objects of its calls to the next window. No listener may look at them any more. */
  close(): void {
    this.carried.discardAll();
  }

  private indexOf(running: ThreadOnCpu): number {
    const { pid, tid, comm } = running;
    let index = this.indexes.get(threadKey(running));
    if (index === undefined) {
      index = this.threadCount++;
      this.indexes.set(threadKey(running), index);
      this.threads.set(index, { pid, tid, comm });
    }
    return index;
  }

  private meet(index: number): MetThread {
    const { tables } = this;
    const thread = this.threads.get(index) as CallingThread;
    const met = tables.met.get(index) ?? { index, thread, space: undefined, hasEnded: false };
    tables.met.set(index, met);
    tables.threads[index] = thread;
    return met;
  }

  private locate(call: OpenCall, row: number, { low, high }: SiteTable): void {
    const { kind, entry, returnLow, returnHigh, callSize } = this.log as CallEventLog;
    const isEntered = kind[row] === CallEvent.Enter;
    const isSeen = isEntered && (call.callFlags & CallFlag.Inferred) === 0;
    call.id = this.eventCount + row;
    call.entryLow = isSeen ? low[entry[row]] : 0;
    call.entryHigh = isSeen ? high[entry[row]] : 0;
    call.returnLow = isEntered ? returnLow[row] : 0;
    call.returnHigh = isEntered ? returnHigh[row] : 0;
    call.callSize = isSeen ? callSize[row] : 0;
  }
}
