import { NO_SITE, type Site } from "../../../decoder/code/sites.js";
import { CallEvent, CallFlag } from "../../../synth/calls/call-event-kinds.js";
import type { CallListener } from "../../../synth/calls/listener.js";
import type { OpenCall } from "../../../synth/calls/open-call.js";
import { WindowCalls, WindowTables, WorkerFunctions } from "../../../synth/calls/window-calls.js";
import type { Predicate } from "../../../synth/filter/compile.js";
import type { RowSpan } from "../../../synth/merge/merge.js";
import { NO_TIME, type SampleBatch } from "../../../synth/samples/sample-batch.js";
import type { Synthesizer } from "../../../synth/synthesizer.js";
import type { Changes } from "../../../synth/window-state.js";
import type { EventEncoder } from "../../ftrace/event-encoder.js";
import type { CallTables } from "../../views/calls/call.js";
import { endOfPart, type PassContext, type RowFollower } from "../row-follower.js";
import { CurrentCall } from "./current-call.js";
import type { EventKind } from "./kinds.js";

/** One kind of event, with all the filters that are set on it. */
export interface Tracepoint {
  readonly kind: EventKind;
  readonly encoder: EventEncoder;
  /** `event` is an index into the job's events. */
  readonly filters: readonly { readonly event: number; readonly matches: Predicate<CurrentCall> }[];
}

interface EmitterSettings {
  readonly origin: bigint;
  /** Whether branches give samples too, each of which must come before the events of its row. */
  readonly interleaves: boolean;
}

/** Makes trace events from the stack engine's call events, as they come. */
export class TracepointEmitter implements RowFollower {
  private functions: WorkerFunctions | undefined;
  private pass: EmittingPass | undefined;

  constructor(
    private readonly tracepoints: readonly Tracepoint[],
    private readonly settings: EmitterSettings,
  ) {}

  startPass(context: PassContext): void {
    const { functionTable } = context.code;
    if (this.functions?.table !== functionTable) this.functions = new WorkerFunctions(functionTable);
    this.pass = new EmittingPass(this.tracepoints, context, new WindowTables(this.functions), this.settings.origin);
  }

  startBatch(batch: SampleBatch): void {
    this.pass?.addWaiting(batch);
  }

  consume(span: RowSpan, synthesizer: Synthesizer, batch: SampleBatch): void {
    const { end } = span;
    while (span.at < end && !batch.isFull) {
      span.end = this.settings.interleaves ? span.at + 1 : endOfPart(span, Math.min(end, span.at + batch.room));
      synthesizer.consume(span, batch);
      this.pass?.follow(batch, span.context);
    }
  }

  /** The calls that a thread leaves open give no events. */
  afterRecord(batch: SampleBatch): void {
    this.pass?.follow(batch, NO_CONTEXT);
  }

  saveTo(changes: Changes): void {
    this.pass?.calls?.saveTo(changes);
  }
}

const NO_CONTEXT = -1;

interface WaitingSample {
  readonly event: number;
  readonly context: number;
  readonly time: number;
  readonly ip: Site;
  readonly raw: Uint8Array;
}

class EmittingPass implements CallListener {
  /** Only the events at the end of a call need the open calls. */
  readonly calls: WindowCalls | undefined;
  private readonly tables: CallTables;
  private readonly atEntry: readonly Tracepoint[];
  private readonly atEnd: readonly Tracepoint[];
  /** One branch can end more calls than a batch has room for. Those from `added` on are still to go. */
  private readonly waiting: WaitingSample[] = [];
  private added = 0;
  private call: CurrentCall | undefined;
  /** Set while call events happen in a context, and so can give events. */
  private batch: SampleBatch | undefined;
  private context = NO_CONTEXT;
  private time = 0;

  constructor(
    tracepoints: readonly Tracepoint[],
    private readonly pass: PassContext,
    tables: WindowTables,
    origin: bigint,
  ) {
    this.tables = {
      functions: tables.functions,
      threads: tables.threads,
      origin,
      hasTime: pass.timebase !== undefined,
    };
    this.atEntry = tracepoints.filter(({ kind }) => kind.firesAt === "entry");
    this.atEnd = tracepoints.filter(({ kind }) => kind.firesAt === "end");
    if (this.atEnd.length > 0) this.calls = new WindowCalls(pass.windowState, tables, this, { keepsAddresses: true });
  }

  /** Uses up the batch's call events. */
  follow(batch: SampleBatch, context: number): void {
    const { callEvents } = batch;
    this.batch = context === NO_CONTEXT ? undefined : batch;
    this.context = context;
    if (this.batch) {
      this.call ??= new CurrentCall(this.pass.code.sites, this.tables, batch.contexts[context]);
      this.call.thread = batch.contexts[context];
    }
    if (this.calls) this.calls.add(callEvents);
    else {
      const { length, kind } = callEvents;
      for (let row = 0; row < length; row++) if (kind[row] === CallEvent.Enter) this.enter(undefined, row);
    }
    callEvents.clear();
  }

  enter(_: unknown, row: number): void {
    const { batch, call } = this;
    if (!batch || !call || this.atEntry.length === 0) return;
    const { detail, entry, returnLow, returnHigh, time } = batch.callEvents;
    if (detail[row] & (CallFlag.Inferred | CallFlag.Continued)) return;
    call.entry = entry[row];
    call.returnLow = returnLow[row];
    call.returnHigh = returnHigh[row];
    this.time = time[row];
    this.fire(this.atEntry, call, batch);
  }

  /** Only a call that was seen from its entry to its end has a latency, and only if the clock was known by then. */
  close(openCall: OpenCall): void {
    const { batch, call } = this;
    if (!batch || !call || !openCall.isWhole || !Number.isFinite(openCall.total + openCall.self)) return;
    call.openCall = openCall;
    call.entry = call.siteAt(openCall.entryLow, openCall.entryHigh);
    this.time = openCall.end;
    this.fire(this.atEnd, call, batch);
  }

  addWaiting(batch: SampleBatch): void {
    const { waiting } = this;
    for (; this.added < waiting.length && !batch.isFull; this.added++) {
      const { event, context, time, ip, raw } = waiting[this.added];
      batch.payloads.add(batch.add(event, context, time, 0, ip, NO_SITE, 1), new DataView(raw.buffer), raw.length);
    }
    if (this.added === waiting.length) waiting.length = this.added = 0;
  }

  private fire(tracepoints: readonly Tracepoint[], call: CurrentCall, batch: SampleBatch): void {
    if (this.pass.code.keeps?.(call.entry) === false) return;
    for (const { kind, encoder, filters } of tracepoints) {
      if (!kind.fires(call, encoder)) continue;
      let isEncoded = false;
      for (const { event, matches } of filters) {
        if (!matches(call)) continue;
        if (!isEncoded) kind.encode(call, encoder);
        isEncoded = true;
        this.addSample(event, call.entry, encoder, batch);
      }
    }
  }

  private addSample(event: number, ip: Site, encoder: EventEncoder, batch: SampleBatch): void {
    const { context } = this;
    const time = this.tables.hasTime ? this.time : NO_TIME;
    if (batch.room <= 0) this.waiting.push({ event, context, time, ip, raw: encoder.payload.slice() });
    else batch.payloads.add(batch.add(event, context, time, 0, ip, NO_SITE, 1), encoder.view, encoder.size);
  }
}
