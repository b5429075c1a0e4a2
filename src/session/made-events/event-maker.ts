import { RowKind } from "../../../decoder/row-layout.js";
import { NO_SITE, type Site } from "../../../decoder/sites.js";
import { CallAssembler } from "../../../synth/calls/assembler.js";
import type { Frame } from "../../../synth/calls/frame.js";
import { Doubt } from "../../../synth/calls/step-kinds.js";
import type { Run } from "../../../synth/copy/merge.js";
import type { Predicate } from "../../../synth/filter/compile.js";
import { NO_TIME, type SampleBatch } from "../../../synth/sample-batch.js";
import type { CodeFacts } from "../../../synth/stacks/code-facts.js";
import type { StepLog } from "../../../synth/stacks/step-log.js";
import type { Synthesizer } from "../../../synth/synthesizer.js";
import type { EventEncoder } from "../../ftrace/event-encoder.js";
import { StepReader } from "../../output/steps/step-reader.js";
import type { CallLegend } from "../../views/calls.js";
import { CurrentCall, FrameAddresses, type Scene } from "./current-call.js";
import type { EventKind } from "./kinds.js";

/** One kind of event, with all the filters that are set on it. */
export interface Tracepoint {
  readonly kind: EventKind;
  readonly encoder: EventEncoder;
  /** `event` is an index into the job's events. */
  readonly filters: readonly { readonly event: number; readonly matches: Predicate<CurrentCall> }[];
}

export interface MakerSettings {
  readonly hasTime: boolean;
  readonly origin: bigint;
  /** Whether branches give samples too, each of which must come before the events of its row. */
  readonly interleaves: boolean;
}

/** What a window knows of the code. It is another object once the sites have started afresh. */
interface KnownCode extends Pick<Scene, "sites"> {
  readonly facts: CodeFacts;
  readonly keeps: ((ip: Site) => boolean) | undefined;
}

interface Turn extends Scene {
  /** The index of the context. */
  readonly token: number;
  readonly steps: StepLog;
}

interface MadeSample {
  readonly event: number;
  readonly context: number;
  readonly time: number;
  readonly ip: Site;
  readonly raw: Uint8Array;
}

/**
 * Makes trace events from the stack engine's steps, as they are told. It holds the open calls of a whole run and may
 * call a user's functions, so it stays in the calling thread.
 */
export class EventMaker {
  private readonly reader = new StepReader();
  private readonly addresses = new FrameAddresses();
  private readonly legend: CallLegend;
  private readonly atEntry: readonly Tracepoint[];
  private readonly atEnd: readonly Tracepoint[];
  private readonly assembler = new CallAssembler({
    enter: (frame, row) => this.enter(frame, row),
    close: (frame) => this.close(frame),
  });
  /** One branch can end more calls than a batch has room for. Those from `added` on are still to go. */
  private readonly waiting: MadeSample[] = [];
  private added = 0;
  private code: KnownCode | undefined;
  private table = 0;
  private numberedFunctions = 0;
  /** Set while steps happen in a context, and so can give events. */
  private turn: Turn | undefined;

  constructor(
    tracepoints: readonly Tracepoint[],
    private readonly settings: MakerSettings,
  ) {
    const { threads, functions } = this.reader;
    this.legend = { hasTime: settings.hasTime, origin: settings.origin, threads, functions };
    this.atEntry = tracepoints.filter(({ kind }) => kind.firesAt === "entry");
    this.atEnd = tracepoints.filter(({ kind }) => kind.firesAt === "end");
  }

  /** Call for each new batch. */
  resume(code: KnownCode, batch: SampleBatch): void {
    if (code !== this.code) {
      this.code = code;
      this.table++;
      this.numberedFunctions = 0;
    }
    this.addWaiting(batch);
  }

  /** Takes the place of `Synthesizer.consume`, to which it gives the run piece by piece. */
  consume(run: Run, synthesizer: Synthesizer, batch: SampleBatch): void {
    const { end } = run;
    while (run.at < end && !batch.isFull) {
      run.end = this.settings.interleaves ? run.at + 1 : endOfPiece(run, end);
      synthesizer.consume(run, batch);
      this.follow(batch, run.context);
      this.addWaiting(batch);
    }
  }

  /** Call after each record, which may have ended a thread. The calls that it leaves open give no events. */
  followExit(batch: SampleBatch): void {
    this.follow(batch, undefined);
  }

  private follow({ steps, contexts }: SampleBatch, token: number | undefined): void {
    const { code, table, legend, addresses } = this;
    if (code && steps.length > 0) {
      const functions = code.facts.functions.slice(this.numberedFunctions);
      this.numberedFunctions += functions.length;
      this.turn =
        token === undefined
          ? undefined
          : { context: contexts[token], sites: code.sites, table, legend, addresses, token, steps };
      const { length, owners } = steps;
      this.assembler.add(this.reader.number({ length, owners, encoder: String(table), functions }, steps));
    }
    steps.clear();
  }

  private enter(frame: Frame, row: number): void {
    const { turn } = this;
    if (!turn) return;
    const { steps, sites } = turn;
    const addresses = this.addresses.of(frame);
    addresses.entry = steps.entry[row];
    addresses.table = this.table;
    addresses.entryLow = sites.low[addresses.entry];
    addresses.entryHigh = sites.high[addresses.entry];
    addresses.returnLow = steps.returnLow[row];
    addresses.returnHigh = steps.returnHigh[row];
    if ((frame.doubts & Doubt.Inferred) === 0) this.fire(this.atEntry, turn, frame, frame.start);
  }

  /** Only a call that was seen from its entry to its end has a latency, and only if the clock was known by then. */
  private close(frame: Frame): void {
    const isMeasured = frame.isWhole && Number.isFinite(frame.total + frame.self);
    if (this.turn && isMeasured) this.fire(this.atEnd, this.turn, frame, frame.end);
  }

  private fire(tracepoints: readonly Tracepoint[], turn: Turn, frame: Frame, time: number): void {
    if (tracepoints.length === 0) return;
    const call = new CurrentCall(turn, frame);
    if (this.code?.keeps?.(call.entry) === false) return;
    for (const { kind, encoder, filters } of tracepoints) {
      if (!kind.fires(call, encoder)) continue;
      let raw: Uint8Array | undefined;
      for (const { event, matches } of filters) {
        if (!matches(call)) continue;
        raw ??= kind.payload(call, encoder).slice();
        this.waiting.push({ event, context: turn.token, time, ip: call.entry, raw });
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

/** A stretch of branches, or one other row: the thread stays the same, and no sample comes among the steps. */
function endOfPiece({ rows: { kind }, at }: Run, end: number): number {
  let row = at + 1;
  if (kind[at] === RowKind.Branch) while (row < end && kind[row] === RowKind.Branch) row++;
  return row;
}
