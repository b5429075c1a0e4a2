import type { Changes } from "../../synth/carry.js";
import { SampleBatch } from "../../synth/sample-batch.js";
import { countsInstructions } from "../../synth/synthesizer.js";
import type { ChunkWriter } from "../output/chunk-writer.js";
import type { Encoder } from "../output/encoder.js";
import { createEncoder } from "../output/formats.js";
import { EarlierLines } from "../output/text/earlier-lines.js";
import type { CodeCache, PassMemory } from "./code-cache.js";
import type { Job, Window, WindowReport } from "./job.js";
import type { EventMaker } from "./made-events/event-maker.js";
import { Pass } from "./pass.js";
import type { Grain } from "./workshop.js";
import { Workshop } from "./workshop.js";

/** How workers hand the carried state on from window to window. */
export interface Relay {
  /** Whether the windows before this one are done. */
  readonly hasTurn: boolean;
  /** Takes the window that this worker does next, if any is left. */
  takeNext(): Window | undefined;
  /** Blocks until the windows before this one are done, and returns their changes that this worker has not seen. */
  awaitTurn(): Iterable<Changes>;
  passOn(changes: Changes): void;
}

/** A window that is decoded, and waits for its turn. */
interface Decoded {
  readonly pass: Pass;
  readonly memory: PassMemory;
}

/** Enough for an ordinary window. The rest of a larger one is decoded during its turn. */
const ROWS_AHEAD = 1 << 19;
/** Each lane keeps the room that its rows once needed, so a second set of many would cost too much memory. */
const MAX_LANES_AHEAD = 8;
const MAX_HELD_BATCHES = 96;

/** Turns windows into output. The main thread has one, or else each worker. */
export class WindowRunner {
  private readonly shop: Workshop;
  private encoding: { readonly code: CodeCache; readonly encoder: Encoder } | undefined;
  /** It outlasts the encoder, which is replaced with the code cache. */
  private readonly earlierLines = new EarlierLines();
  /** The window that `Relay.takeNext` gave. */
  private ahead: Decoded | undefined;

  constructor(
    job: Job,
    private readonly out: ChunkWriter,
    grain: Grain,
    eventMaker?: EventMaker,
  ) {
    this.shop = new Workshop(job, out, grain, eventMaker);
  }

  /** For a window that needs no state, or whose predecessors this runner has run. It yields after each batch. */
  *run(window: Window): Generator<void, WindowReport> {
    const pass = yield* this.stream(window, this.shop.code.memories[0]);
    this.shop.carry.apply(pass.synthesizer.changes());
    return this.finish(pass);
  }

  /**
   * For a window whose predecessors other workers have. Only the synthesis has to wait for them: the decoding comes
   * before the turn, and the formatting after it. Samples that are too many to hold until then are made a second time.
   */
  runInRelay(window: Window, relay: Relay): WindowReport {
    const { shop } = this;
    const decoded = this.ahead ?? this.decode(window, shop.code.memories[0]);
    let { pass } = decoded;
    // Windows differ in their cost, so a worker that would have to wait decodes its next instead.
    const hasRoom = !shop.isCrowded && pass.lanes.length <= MAX_LANES_AHEAD;
    const next = hasRoom && !relay.hasTurn ? relay.takeNext() : undefined;
    const [first, second] = shop.code.memories;
    this.ahead = next && this.decode(next, decoded.memory === first ? second : first);
    for (const changes of relay.awaitTurn()) shop.carry.apply(changes);
    const held = this.hold(pass, this.samplesAhead ? MAX_HELD_BATCHES : 0);
    const changes = pass.synthesizer.changes();
    relay.passOn(changes);
    if (held) for (const batch of held) this.encoder.encode(batch, this.out);
    else pass = runToEnd(this.stream(window, decoded.memory));
    shop.carry.apply(changes);
    return this.finish(pass);
  }

  close(): void {
    this.shop.close();
    this.shop.log?.close();
  }

  private get samplesAhead(): boolean {
    return !countsInstructions(this.shop.job.options);
  }

  private decode(window: Window, memory: PassMemory): Decoded {
    const options = { rowsAhead: ROWS_AHEAD, samplesInstructions: this.samplesAhead, memory };
    return { pass: new Pass(this.shop, window, options), memory };
  }

  private *stream(window: Window, memory: PassMemory): Generator<void, Pass> {
    const pass = new Pass(this.shop, window, { rowsAhead: 0, samplesInstructions: true, memory });
    const [batch] = this.shop.code.batches;
    for (let hasMore = true; hasMore; ) {
      hasMore = pass.fill(batch);
      this.encoder.encode(batch, this.out);
      yield;
    }
    return pass;
  }

  /** Runs the pass to its end. Returns its batches, unless there are more than `limit`. */
  private hold(pass: Pass, limit: number): SampleBatch[] | undefined {
    const { batches, blocks } = this.shop.code;
    for (let count = 0; count < limit; count++) {
      batches[count] ??= new SampleBatch(blocks.arena);
      if (!pass.fill(batches[count])) return batches.slice(0, count + 1);
    }
    pass.synthesizer.mute();
    while (pass.fill(batches[0]));
    return undefined;
  }

  private finish(pass: Pass): WindowReport {
    this.encoder.endWindow(this.out);
    this.out.flush();
    if (!this.ahead) this.shop.tidy();
    return { errorCounts: pass.synthesizer.errorCounts, problems: this.shop.machine.files.problems.splice(0) };
  }

  private get encoder(): Encoder {
    const { job, code, origin } = this.shop;
    if (this.encoding?.code !== code) {
      const { sites, blocks, facts } = code;
      const encoder = createEncoder(job.output, {
        events: job.events,
        sites,
        blocks,
        facts,
        origin,
        earlierLines: this.earlierLines,
      });
      this.encoding = { code, encoder };
    }
    return this.encoding.encoder;
  }
}

export function runToEnd<T>(steps: Generator<void, T>): T {
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
}
