import { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { countsInstructions } from "../../../synth/synthesizer.js";
import type { Changes } from "../../../synth/window-state.js";
import type { ChunkWriter } from "../../output/chunk-writer.js";
import type { WindowReducer } from "../../output/reducer.js";
import type { Job, Window, WindowReport } from "../job.js";
import type { RowFollower } from "../row-follower.js";
import type { CodeCache, PassMemory } from "./code-cache.js";
import { type BatchSizes, WorkerContext } from "./context.js";
import { Pass } from "./pass.js";
import { loadOutput, type OutputMaker } from "./window-output.js";

/** How workers hand the window state on from window to window. */
export interface StateHandoff {
  /** Whether the windows before this one are done. */
  readonly isReady: boolean;
  /** Takes the window that this worker does next, if any is left and it may be decoded early. */
  takeNext(): Window | undefined;
  /** Blocks until the windows before this one are done, and returns their changes that this worker has not seen. */
  receive(): Iterable<Changes>;
  publish(changes: Changes): void;
}

/** The time at which the output of all earlier windows is written. */
export interface Turn {
  readonly hasCome: boolean;
  /** Blocks until then. */
  wait(): void;
}

/** A window that is decoded, and waits for the state of those before it. */
interface Decoded {
  readonly pass: Pass;
  readonly memory: PassMemory;
}

/** Enough for an ordinary window. The rest of a larger one is decoded once the state has come. */
const ROWS_AHEAD = 1 << 19;
/** Each decoder keeps the room that its rows once needed, so a second set of many would cost too much memory. */
const MAX_QUEUES_AHEAD = 8;
const MAX_HELD_BATCHES = 96;

/** Turns windows into output. The main thread has one, or else each worker. */
export class WindowRunner {
  private readonly worker: WorkerContext;
  private made: { readonly code: CodeCache; readonly output: WindowReducer } | undefined;
  /** The window that `StateHandoff.takeNext` gave. */
  private ahead: Decoded | undefined;

  /** Loads the code that only this job needs. */
  static async open(job: Job, out: ChunkWriter, sizes: BatchSizes, given?: RowFollower): Promise<WindowRunner> {
    const { madeEvents } = job;
    const follower = madeEvents
      ? (await import("../call-tracepoints/with-events.js")).emitterOf(job, madeEvents)
      : given;
    return new WindowRunner(job, out, sizes, follower, await loadOutput(job));
  }

  private constructor(
    job: Job,
    private readonly out: ChunkWriter,
    sizes: BatchSizes,
    follower: RowFollower | undefined,
    private readonly makeOutput: OutputMaker,
  ) {
    this.worker = new WorkerContext(job, out, sizes, follower);
  }

  /** For a window that needs no state, or whose predecessors this runner has run. It yields after each batch. */
  *run(window: Window): Generator<void, WindowReport> {
    const pass = yield* this.stream(this.passOver(window, this.worker.code.memories[0]));
    return this.finish(window, pass, this.changesOf(pass));
  }

  /**
   * For a window that needs no state, while other workers have those before it. Samples take a seventh of the memory of
   * their text, so it holds them until its turn, unless they take long to encode.
   */
  runInTurn(window: Window, turn: Turn): WindowReport {
    const { output } = this;
    const pass = this.passOver(window, this.worker.code.memories[0]);
    const held: SampleBatch[] = [];
    let hasMore = true;
    while (output.prepare && hasMore && !turn.hasCome && held.length < MAX_HELD_BATCHES) {
      held.push(this.batch(held.length));
      hasMore = pass.fill(held[held.length - 1]);
    }
    if (!hasMore && held.every((batch) => !turn.hasCome && output.prepare?.(batch))) turn.wait();
    for (const batch of held) output.reduce(batch);
    if (hasMore) runToEnd(this.stream(pass));
    return this.finish(window, pass, this.changesOf(pass));
  }

  /**
   * For a window whose predecessors other workers have. Only the synthesis has to wait for them: the decoding comes
   * before the state is received, and the formatting after it is published. Samples that are too many to hold until
   * then are made a second time.
   */
  runWithHandoff(window: Window, handoff: StateHandoff): WindowReport {
    const { worker } = this;
    const decoded = this.ahead ?? this.decode(window, worker.code.memories[0]);
    let { pass } = decoded;
    // Windows differ in their cost, so a worker that would have to wait decodes its next instead.
    const hasRoom = !worker.isCrowded && pass.decoders.length <= MAX_QUEUES_AHEAD;
    const next = hasRoom && !handoff.isReady ? handoff.takeNext() : undefined;
    const [first, second] = worker.code.memories;
    this.ahead = next && this.decode(next, decoded.memory === first ? second : first);
    for (const changes of handoff.receive()) worker.windowState.apply(changes);
    const held = this.hold(pass, this.samplesAhead ? MAX_HELD_BATCHES : 0);
    const changes = this.changesOf(pass);
    handoff.publish(changes);
    if (held) for (const batch of held) this.output.reduce(batch);
    else pass = runToEnd(this.stream(this.passOver(window, decoded.memory)));
    return this.finish(window, pass, changes);
  }

  close(): void {
    this.worker.close();
    this.worker.log?.close();
  }

  private get samplesAhead(): boolean {
    return !countsInstructions(this.worker.job.options);
  }

  private decode(window: Window, memory: PassMemory): Decoded {
    const options = { rowsAhead: ROWS_AHEAD, samplesInstructions: this.samplesAhead, memory };
    return { pass: new Pass(this.worker, window, options), memory };
  }

  private passOver(window: Window, memory: PassMemory): Pass {
    return new Pass(this.worker, window, { rowsAhead: 0, samplesInstructions: true, memory });
  }

  private batch(index: number): SampleBatch {
    const { code, sizes } = this.worker;
    code.batches[index] ??= new SampleBatch(code.blocks.arena, sizes.samples);
    return code.batches[index];
  }

  private *stream(pass: Pass): Generator<void, Pass> {
    const batch = this.batch(0);
    for (let hasMore = true; hasMore; ) {
      hasMore = pass.fill(batch);
      this.output.reduce(batch);
      yield;
    }
    return pass;
  }

  /** Runs the pass to its end. Returns its batches, unless there are more than `limit`. */
  private hold(pass: Pass, limit: number): SampleBatch[] | undefined {
    const { batches } = this.worker.code;
    for (let count = 0; count < limit; count++) {
      if (!this.preview(pass, this.batch(count))) return batches.slice(0, count + 1);
    }
    pass.synthesizer.mute();
    while (this.preview(pass, this.batch(0)));
    return undefined;
  }

  /** Fills the batch as `Pass.fill` does. */
  private preview(pass: Pass, batch: SampleBatch): boolean {
    const hasMore = pass.fill(batch);
    this.output.preview?.(batch);
    return hasMore;
  }

  private changesOf(pass: Pass): Changes {
    const changes = pass.synthesizer.changes();
    this.worker.follower?.saveTo(changes);
    this.output.saveTo?.(changes);
    return changes;
  }

  private finish(window: Window, pass: Pass, changes: Changes): WindowReport {
    this.output.endWindow(window.isLast === true);
    this.out.flush();
    this.worker.windowState.apply(changes);
    const metGuest = pass.decoders.some(({ flow }) => flow.metGuest);
    if (!this.ahead) this.worker.tidy();
    return {
      errorCounts: pass.synthesizer.errorCounts,
      problems: this.worker.machine.files.problems.splice(0),
      metGuest,
    };
  }

  private get output(): WindowReducer {
    const { code } = this.worker;
    if (this.made?.code !== code) this.made = { code, output: this.makeOutput(this.worker, this.out) };
    return this.made.output;
  }
}

function runToEnd<T>(steps: Generator<void, T>): T {
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
}
