import { NO_SITE, type Site } from "../../../decoder/code/sites.js";
import { RowKind } from "../../../decoder/flow/row-layout.js";
import { CallAssembler } from "../../../synth/calls/assembler.js";
import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import type { OpenCall } from "../../../synth/calls/open-call.js";
import type { Predicate } from "../../../synth/filter/compile.js";
import type { RowSpan } from "../../../synth/merge/merge.js";
import { NO_TIME, type SampleBatch } from "../../../synth/samples/sample-batch.js";
import type { CallEventLog } from "../../../synth/stacks/call-event-log.js";
import type { FunctionTable } from "../../../synth/stacks/function-table.js";
import type { Synthesizer } from "../../../synth/synthesizer.js";
import type { EventEncoder } from "../../ftrace/event-encoder.js";
import { CallEventReader } from "../../output/transfer/call-event-reader.js";
import type { CallTables } from "../../views/call.js";
import type { PassContext, RowFollower } from "../row-follower.js";
import { type CallContext, CurrentCall, OpenCallAddresses } from "./current-call.js";
import type { EventKind } from "./kinds.js";

/** One kind of event, with all the filters that are set on it. */
export interface Tracepoint {
  readonly kind: EventKind;
  readonly encoder: EventEncoder;
  /** `event` is an index into the job's events. */
  readonly filters: readonly { readonly event: number; readonly matches: Predicate<CurrentCall> }[];
}

export interface EmitterSettings {
  readonly hasTime: boolean;
  readonly origin: bigint;
  /** Whether branches give samples too, each of which must come before the events of its row. */
  readonly interleaves: boolean;
}

/** What a window knows of the code. It is another object once the sites have started afresh. */
interface KnownCode extends Pick<CallContext, "sites"> {
  readonly functionTable: FunctionTable;
  readonly keeps: ((ip: Site) => boolean) | undefined;
}

interface ActiveContext extends CallContext {
  /** The index of the context. */
  readonly token: number;
  readonly callEvents: CallEventLog;
}

interface EmittedSample {
  readonly event: number;
  readonly context: number;
  readonly time: number;
  readonly ip: Site;
  readonly raw: Uint8Array;
}

/**
 * Makes trace events from the stack engine's call events, as they come. It holds the open calls of a whole run and may
 * call a user's functions, so it stays in the calling thread.
 */
export class TracepointEmitter implements RowFollower {
  private readonly reader = new CallEventReader();
  private readonly addresses = new OpenCallAddresses();
  private readonly tables: CallTables;
  private readonly atEntry: readonly Tracepoint[];
  private readonly atEnd: readonly Tracepoint[];
  private readonly assembler = new CallAssembler({
    enter: (openCall, row) => this.enter(openCall, row),
    close: (openCall) => this.close(openCall),
  });
  /** One branch can end more calls than a batch has room for. Those from `added` on are still to go. */
  private readonly waiting: EmittedSample[] = [];
  private added = 0;
  private code: KnownCode | undefined;
  private table = 0;
  private numberedFunctions = 0;
  /** Set while call events happen in a context, and so can give events. */
  private active: ActiveContext | undefined;

  constructor(
    tracepoints: readonly Tracepoint[],
    private readonly settings: EmitterSettings,
  ) {
    const { threads, functions } = this.reader;
    this.tables = { hasTime: settings.hasTime, origin: settings.origin, threads, functions };
    this.atEntry = tracepoints.filter(({ kind }) => kind.firesAt === "entry");
    this.atEnd = tracepoints.filter(({ kind }) => kind.firesAt === "end");
  }

  startPass({ code }: PassContext): void {
    if (code === this.code) return;
    this.code = code;
    this.table++;
    this.numberedFunctions = 0;
  }

  startBatch(batch: SampleBatch): void {
    this.addWaiting(batch);
  }

  afterRecord(batch: SampleBatch): void {
    this.followExit(batch);
  }

  saveTo(): void {}

  /** Call for each new batch. */
  resume(code: KnownCode, batch: SampleBatch): void {
    if (code !== this.code) {
      this.code = code;
      this.table++;
      this.numberedFunctions = 0;
    }
    this.addWaiting(batch);
  }

  /** Takes the place of `Synthesizer.consume`, to which it gives the span part by part. */
  consume(span: RowSpan, synthesizer: Synthesizer, batch: SampleBatch): void {
    const { end } = span;
    while (span.at < end && !batch.isFull) {
      span.end = this.settings.interleaves ? span.at + 1 : endOfPart(span, end);
      synthesizer.consume(span, batch);
      this.follow(batch, span.context);
      this.addWaiting(batch);
    }
  }

  /** Call after each record, which may have ended a thread. The calls that it leaves open give no events. */
  followExit(batch: SampleBatch): void {
    this.follow(batch, undefined);
  }

  private follow({ callEvents, contexts }: SampleBatch, token: number | undefined): void {
    const { code, table, tables, addresses } = this;
    if (code && callEvents.length > 0) {
      const functions = code.functionTable.functions.slice(this.numberedFunctions);
      this.numberedFunctions += functions.length;
      this.active =
        token === undefined
          ? undefined
          : { thread: contexts[token], sites: code.sites, table, tables, addresses, token, callEvents };
      const { length, owners } = callEvents;
      this.assembler.add(this.reader.number({ length, owners, encoder: String(table), functions }, callEvents));
    }
    callEvents.clear();
  }

  private enter(openCall: OpenCall, row: number): void {
    const { active } = this;
    if (!active) return;
    const { callEvents, sites } = active;
    const addresses = this.addresses.of(openCall);
    addresses.entry = callEvents.entry[row];
    addresses.table = this.table;
    addresses.entryLow = sites.low[addresses.entry];
    addresses.entryHigh = sites.high[addresses.entry];
    addresses.returnLow = callEvents.returnLow[row];
    addresses.returnHigh = callEvents.returnHigh[row];
    if ((openCall.callFlags & CallFlag.Inferred) === 0) this.fire(this.atEntry, active, openCall, openCall.start);
  }

  /** Only a call that was seen from its entry to its end has a latency, and only if the clock was known by then. */
  private close(openCall: OpenCall): void {
    const isMeasured = openCall.isWhole && Number.isFinite(openCall.total + openCall.self);
    if (this.active && isMeasured) this.fire(this.atEnd, this.active, openCall, openCall.end);
  }

  private fire(tracepoints: readonly Tracepoint[], active: ActiveContext, openCall: OpenCall, time: number): void {
    if (tracepoints.length === 0) return;
    const call = new CurrentCall(active, openCall);
    if (this.code?.keeps?.(call.entry) === false) return;
    for (const { kind, encoder, filters } of tracepoints) {
      if (!kind.fires(call, encoder)) continue;
      let raw: Uint8Array | undefined;
      for (const { event, matches } of filters) {
        if (!matches(call)) continue;
        raw ??= kind.payload(call, encoder).slice();
        this.waiting.push({ event, context: active.token, time, ip: call.entry, raw });
      }
    }
  }

  private addWaiting(batch: SampleBatch): void {
    const { waiting } = this;
    if (waiting.length === 0) return;
    for (; this.added < waiting.length && !batch.isFull; this.added++) {
      const { event, context, time, ip, raw } = waiting[this.added];
      batch.details.set(batch.add(event, context, this.settings.hasTime ? time : NO_TIME, 0, ip, NO_SITE, 1), { raw });
    }
    if (this.added === waiting.length) waiting.length = this.added = 0;
  }
}

/** Consecutive branches, or one other row: the thread stays the same, and no sample comes among the call events. */
function endOfPart({ rows: { kind }, at }: RowSpan, end: number): number {
  let row = at + 1;
  if (kind[at] === RowKind.Branch) while (row < end && kind[row] === RowKind.Branch) row++;
  return row;
}
