// Runs a reducer of calls over the windows of a recording, and reads what it sends.

import type { CalledFunction, CallingThread } from "../../synth/calls/call-events.js";
import { FunctionCatalog } from "../../synth/calls/function-catalog.js";
import type { CallListener } from "../../synth/calls/listener.js";
import { WindowCalls, WindowTables, WorkerFunctions } from "../../synth/calls/window-calls.js";
import type { SampleBatch } from "../../synth/samples/sample-batch.js";
import type { Changes } from "../../synth/window-state.js";
import type { Reducer, ReducerContext, WindowReducer } from "../output/reducer.js";
import type { CallReducer, CallRequest, CallWindow, ReducedCalls, WindowListener } from "./call-reducer.js";
import { Scopes } from "./scope.js";

export interface WindowRequest<Settings> extends CallRequest<Settings> {
  readonly hasTime: boolean;
}

/** A reducer's parts, with what their numbers stand for. */
export interface CallParts<Part> {
  readonly parts: readonly Part[];
  /** Names a worker's catalog of functions. */
  readonly catalog: string;
  /** Those that follow the ones that were sent from that catalog before. */
  readonly functions: readonly CalledFunction[];
  /** For each function of the window, its id in that catalog. */
  readonly catalogIds: Int32Array;
  /** By their index. */
  readonly threads: readonly [number, CallingThread][];
}

export function overWindows<Settings, Part>(
  reducer: CallReducer<Settings, Part>,
): Reducer<WindowRequest<Settings>, CallParts<Part>> {
  return {
    name: reducer.name,
    readsCallEvents: true,
    ignoresThreadOrder: reducer.ignoresThreadOrder,
    create: (request, context) => new CallWindowReducer(reducer, request, context),
  };
}

interface OpenWindow {
  readonly tables: WindowTables;
  readonly calls: WindowCalls;
  readonly listener: WindowListener;
}

/** It takes plain calls, so that a preview has the fast path. */
const NO_LISTENER: CallListener = { close() {}, closePlain() {} };

class CallWindowReducer<Settings, Part> implements WindowReducer {
  private readonly catalogName = crypto.randomUUID();
  private readonly functions: WorkerFunctions;
  private readonly scopes: Scopes;
  private sentFunctions = 0;
  private sendCount = 0;
  /** Assembles the window for nobody, to tell the next window early which calls are open. */
  private previewed: WindowCalls | undefined;
  private current: OpenWindow | undefined;
  /** That of the last window. */
  private earlier: WindowListener | undefined;

  constructor(
    private readonly reducer: CallReducer<Settings, Part>,
    private readonly request: WindowRequest<Settings>,
    private readonly context: ReducerContext<CallParts<Part>>,
  ) {
    this.functions = new WorkerFunctions(context.functionTable);
    this.scopes = new Scopes(request.scope);
  }

  preview({ callEvents }: SampleBatch): void {
    if (!this.previewed) {
      const tables = new WindowTables(this.functions);
      this.previewed = new WindowCalls(
        this.context.windowState,
        tables,
        NO_LISTENER,
        this.scopes.over(tables.functions),
      );
    }
    this.previewed.add(callEvents);
  }

  reduce({ callEvents }: SampleBatch): void {
    this.window.calls.add(callEvents);
  }

  saveTo(changes: Changes): void {
    (this.previewed ?? this.window.calls).saveTo(changes);
    this.previewed?.close();
    this.previewed = undefined;
  }

  endWindow(isLast: boolean): void {
    const { tables, calls, listener } = this.window;
    if (isLast) calls.endAll();
    const { sendCount } = this;
    listener.endWindow?.();
    // The main thread hears of every function and thread, also from a reducer that only writes.
    if (this.sendCount === sendCount) this.send(tables, []);
    calls.close();
    this.current = undefined;
    this.earlier = listener;
  }

  private get window(): OpenWindow {
    if (this.current) return this.current;
    const { windowState, out, origin, sites } = this.context;
    const { settings, hasTime } = this.request;
    const tables = new WindowTables(this.functions);
    const scope = this.scopes.over(tables.functions);
    const window: CallWindow<Part> = {
      functions: tables.functions,
      threads: tables.threads,
      origin: hasTime ? origin.nanoseconds : 0n,
      hasTime,
      hasInstructions: true,
      scope,
      code: { sites, spaceOf: (thread) => tables.met.get(thread)?.space },
      out,
      send: (part) => this.send(tables, [part]),
    };
    const listener = this.reducer.create(settings, window, this.earlier);
    this.earlier = undefined;
    this.current = { tables, listener, calls: new WindowCalls(windowState, tables, listener, scope) };
    return this.current;
  }

  private send(tables: WindowTables, parts: Part[]): void {
    const functions = this.functions.catalog.functions.slice(this.sentFunctions);
    this.sentFunctions += functions.length;
    this.sendCount++;
    this.context.send({
      parts,
      catalog: this.catalogName,
      functions,
      catalogIds: Int32Array.from(tables.catalogIds),
      threads: Array.from(tables.met.values(), ({ index, thread }) => [index, { ...thread }]),
    });
  }
}

/** What the main thread knows of a worker's catalog. */
class SentCatalog {
  /** By their ids there. A function gives way to its id in `all` when a window first names it. */
  private readonly entries: (CalledFunction | number)[] = [];

  constructor(private readonly all: FunctionCatalog) {}

  add(called: CalledFunction): void {
    this.entries.push(called);
  }

  idOf(id: number): number {
    const entry = this.entries[id];
    const found = typeof entry === "number" ? entry : this.all.idOf(entry);
    this.entries[id] = found;
    return found;
  }
}

/** On the main thread. Functions are numbered as they first appear, whichever worker sent them. */
export class CallPartsReader {
  private readonly all = new FunctionCatalog();
  readonly functions: readonly CalledFunction[] = this.all.functions;
  readonly threads: CallingThread[] = [];
  private readonly catalogs = new Map<string, SentCatalog>();

  /** The parts of a chunk are of one window. */
  read<Part>(bytes: Uint8Array, sent: readonly CallParts<Part>[]): ReducedCalls<Part> {
    let functionIds: ArrayLike<number> = [];
    for (const { catalog, functions, catalogIds, threads } of sent) {
      const known = this.catalogNamed(catalog);
      for (const called of functions) known.add(called);
      functionIds = catalogIds.map((id) => known.idOf(id));
      for (const [index, thread] of threads) this.threads[index] = Object.assign(this.threads[index] ?? {}, thread);
    }
    return { bytes, parts: sent.flatMap(({ parts }) => parts), functionIds };
  }

  private catalogNamed(name: string): SentCatalog {
    const known = this.catalogs.get(name) ?? new SentCatalog(this.all);
    this.catalogs.set(name, known);
    return known;
  }
}
