// How a view reads calls: window by window in the workers, or the text of a kernel tracer as one window.

import type { AddressSpace } from "../../decoder/code/address-space.js";
import type { SiteTable } from "../../decoder/code/sites.js";
import { CallAssembler } from "../../synth/calls/assembler.js";
import type { CallSource } from "../../synth/calls/call-events.js";
import type { CallListener, Scope } from "../../synth/calls/listener.js";
import type { OpenCall } from "../../synth/calls/open-call.js";
import type { MappedFile, Mapping } from "../machine/mapping.js";
import { ChunkWriter } from "../output/chunk-writer.js";
import { LocalChunks } from "../output/local-chunks.js";
import { sendPart } from "../output/reducer.js";
import { type ScopeSpec, Scopes } from "./scope.js";

/** The half of a view that hears of calls. `Settings` and `Part` are plain data. */
export interface CallReducer<Settings, Part> {
  /** By which a worker finds it: see session/reducers.ts. */
  readonly name: string;
  /** As that of a `Reducer`. */
  readonly ignoresThreadOrder?: boolean;
  /**
   * Comes anew for each window. A call is closed in the window in which it ends, whole, wherever it began. `earlier` is
   * what it gave for the worker's previous window, whose arrays may serve again.
   */
  create(settings: Settings, window: CallWindow<Part>, earlier?: WindowListener): WindowListener;
}

export interface WindowListener extends CallListener {
  /** For a stream, which may be live: gives what it holds back, before more input is waited for. */
  flush?(): void;
  endWindow?(): void;
}

/** The tables grow as the calls come. Function ids hold for this window alone, and threads' for the whole run. */
export interface CallWindow<Part>
  extends Pick<CallSource, "functions" | "threads" | "origin" | "hasTime" | "hasInstructions"> {
  readonly scope: Scope;
  /** Only a recording has it. */
  readonly code?: WindowCode;
  readonly out: ChunkWriter;
  /** The part arrives with the bytes that were written just before it. It must not change any more. */
  send(part: Part): void;
}

export interface WindowCode {
  readonly sites: SiteTable<Mapping>;
  /** Undefined for a thread that has not run in the window. */
  spaceOf(thread: number): AddressSpace | undefined;
}

/** A reducer's run over calls, as plain data. */
export interface CallRequest<Settings> {
  readonly settings: Settings;
  readonly scope: ScopeSpec;
}

/** Some of what a window gave, valid until more is asked for. */
export interface ReducedCalls<Part> {
  readonly bytes: Uint8Array;
  readonly parts: readonly Part[];
  /** For each function id in the parts, the index into the source's `functions`. */
  readonly functionIds: ArrayLike<number>;
}

/** The calls of a recording. It runs a reducer where their call events are made, and fills its tables meanwhile. */
export interface WindowedSource extends Omit<CallSource, typeof Symbol.asyncIterator> {
  files(): readonly MappedFile[];
  reduce<Settings, Part>(
    reducer: CallReducer<Settings, Part>,
    request: CallRequest<Settings>,
  ): AsyncIterable<ReducedCalls<Part>>;
}

export type ViewSource = WindowedSource | CallSource;

/** Runs a reducer in this thread, with all of a source as one window. */
export async function* reduceStream<Settings, Part>(
  source: CallSource,
  reducer: CallReducer<Settings, Part>,
  request: CallRequest<Settings>,
): AsyncGenerator<ReducedCalls<Part>> {
  const { functions, threads, hasTime, hasInstructions } = source;
  const chunks = new LocalChunks();
  const out = new ChunkWriter(chunks);
  const scope = new Scopes(request.scope).over(functions);
  const listener = reducer.create(request.settings, {
    functions,
    threads,
    hasTime,
    hasInstructions,
    // Text tells it with its first line.
    get origin() {
      return source.origin;
    },
    scope,
    out,
    send: (part) => sendPart(out, part),
  });
  const functionIds: number[] = [];
  function* output(): Generator<ReducedCalls<Part>> {
    listener.flush?.();
    out.flush();
    while (functionIds.length < functions.length) functionIds.push(functionIds.length);
    for (const { bytes, notes } of chunks.drain()) yield { bytes, parts: notes as readonly Part[], functionIds };
  }
  let count = 0;
  const number = (call: OpenCall): void => {
    call.id = count++;
  };
  for await (const _ of new CallAssembler(listener, scope, undefined, undefined, number).read(source)) yield* output();
  listener.endWindow?.();
  yield* output();
}
