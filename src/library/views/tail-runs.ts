// The runs behind `tail`: one over the whole trace for the stacks, and a few over its last windows for all else.

import { savedFramesOf } from "../../../synth/calls/open-frames.js";
import { NO_TIME } from "../../../synth/samples/sample-batch.js";
import { WindowState } from "../../../synth/window-state.js";
import { ItraceError } from "../../base/errors.js";
import { hexText } from "../../base/escape.js";
import { SourceFiles } from "../../machine/dwarf/source-files.js";
import type { Moment } from "../../machine/history.js";
import { TimeOrigin } from "../../perf-data/time-origin.js";
import type { Window } from "../../session/job.js";
import { callersOf, finalStacksReducer, isWhole, userDepthOf } from "../../views/tail/final-stacks.js";
import { framesAt } from "../../views/tail/frames.js";
import { BackwardSearch, type FoundThread, MAX_SEARCH_BYTES } from "../../views/tail/search.js";
import { STEP_KINDS, type StepKind, type TailSettings, tailSettingsOf } from "../../views/tail/settings.js";
import type { ThreadEnd } from "../../views/tail/steps.js";
import { lastCallsReducer, lastInstructionsReducer } from "../../views/tail/steps-reducer.js";
import { exitsOf, namedThreadsOf, type Start, startsOf } from "../../views/tail/thread-lives.js";
import { callsOf, instructionsOf, linesOf, type ThreadTail } from "../../views/tail/thread-tail.js";
import type { RunOptions } from "../options.js";
import type { Recording } from "../recording.js";
import { emptySummary, joinSummaries, readParts, type Summary } from "../summary.js";
import type { ViewSummary } from "./open-view.js";

export interface TailOptions extends RunOptions, TailSettings {}

export interface Tail {
  /** The one whose trace ends last comes first. */
  readonly threads: readonly ThreadTail[];
  readonly summary: ViewSummary;
}

export function findTail(recording: Recording, options: TailOptions): Promise<Tail> {
  return new TailRuns(recording, options).run();
}

type Found = ReadonlyMap<number, FoundThread>;

class TailRuns {
  private readonly settings: Required<TailSettings>;
  private readonly exits: ReadonlyMap<number, Moment>;
  /** The kernel ends every thread alike, so one that has exited is shown up to the end of its own code. */
  private readonly userOnly: ReadonlySet<number>;
  /** Of the threads whose trace is decoded from their start. */
  private readonly starts: ReadonlyMap<number, Start>;
  private readonly stacks = new WindowState();
  private readonly sources = new SourceFiles();
  private readonly found = new Map<StepKind, Found>();
  private readonly notices = new Set<string>();
  /** Where the part of the recording ends that is looked at. */
  private end: Moment = Number.POSITIVE_INFINITY;

  constructor(
    private readonly recording: Recording,
    private readonly options: TailOptions,
  ) {
    this.settings = tailSettingsOf(options);
    const { trace } = recording.scan;
    if (!trace?.hasBranches)
      throw new ItraceError("UNSUPPORTED", "tail needs the branches of Intel PT, and this recording has none");
    this.exits = exitsOf(recording.scan);
    const { time = ",", shard, cpus } = options;
    this.starts = time.startsWith(",") && !shard && !cpus ? startsOf(recording.scan) : new Map();
    this.userOnly = new Set(trace.attr.excludeUser || trace.attr.excludeKernel ? [] : this.exits.keys());
  }

  async run(): Promise<Tail> {
    const { last, stack } = this.settings;
    const expected = new Set(stack ? [] : this.selectedThreads());
    let summary = stack ? await this.readStacks(expected) : undefined;
    let ends: Found = new Map();
    // Each kind tells where the threads end. Instructions, which come last, tell it most exactly.
    for (const kind of last.length > 0 ? STEP_KINDS.filter((it) => last.includes(it)) : (["calls"] as const)) {
      const search = await this.search(kind, expected);
      summary ??= search.summary;
      ends = search.threads;
      if (last.includes(kind)) this.found.set(kind, ends);
    }
    const threads = [...ends]
      .flatMap(([key, { end, endWindow }]) => (end ? { key, end, endWindow } : []))
      .sort((a, b) => crashRankOf(b.end) - crashRankOf(a.end) || b.endWindow - a.endWindow || b.end.rank - a.end.rank)
      .map(({ key, end }) => this.tailOfThread(key, end));
    if (threads.length === 0) this.notices.add("no thread has any trace");
    return {
      threads,
      summary: { ...(summary ?? emptySummary()), notices: [...(summary?.notices ?? []), ...this.notices] },
    };
  }

  private selectedThreads(): number[] {
    const { pids, tids } = this.options;
    return [...namedThreadsOf(this.recording.scan)]
      .filter(([tid, pid]) => tid > 0 && (tids?.includes(tid) ?? true) && (pid < 0 || (pids?.includes(pid) ?? true)))
      .map(([tid]) => tid);
  }

  /** Adds the threads that ran to `seen`. */
  private readStacks(seen: Set<number>): Promise<Summary> {
    const run = this.recording.reduce(finalStacksReducer, undefined, { ...this.options, itrace: "" });
    return readParts(run, ({ changes, threads }) => {
      this.stacks.apply(changes);
      for (const key of threads) seen.add(key);
    });
  }

  private async search(kind: StepKind, expected: Iterable<number>): Promise<{ threads: Found; summary: Summary }> {
    const { recording, userOnly } = this;
    const { count } = this.settings;
    const settings = { kind, count, userOnly };
    const [reducer, itrace] = kind === "calls" ? [lastCallsReducer, "be"] : [lastInstructionsReducer, "bei1i"];
    const options = { ...this.options, itrace, onProgress: undefined };
    const summaries: Summary[] = [];
    let search: BackwardSearch | undefined;
    let round: number[] = [];
    // The windows are known only once a run has planned them.
    const choose = (planned: readonly Window[]): Window[] => {
      if (!search) {
        search = new BackwardSearch(recording.scan, planned, count, expected);
        round = search.nextRound();
        this.end = planned.at(-1)?.end ?? this.end;
      }
      return round.map((index) => planned[index]);
    };
    do {
      let done = 0;
      const run = recording.reduce(reducer, settings, options, choose);
      summaries.push(await readParts(run, (steps) => search?.add(round[done++], steps)));
      round = search?.nextRound() ?? [];
    } while (round.length > 0);
    const threads: Found = search?.threads ?? new Map();
    if ([...threads.values()].some(({ steps, windows }) => steps.steps.length < count && windows.length > 0))
      this.notices.add(
        `some threads have fewer than ${count} ${kind} in the last ${MAX_SEARCH_BYTES >> 20} MB of their trace, and no more is searched`,
      );
    return { threads, summary: joinSummaries(summaries) };
  }

  private tailOfThread(key: number, end: ThreadEnd): ThreadTail {
    const { pid, tid, comm, cpu, ending, address } = end;
    const origin = new TimeOrigin(this.recording.scan.originSeconds);
    const hasTime = end.time !== NO_TIME;
    const timeText = (time: number): string | null => (hasTime ? String(origin.absolute(time)) : null);
    const stepsOf = (kind: StepKind) => this.found.get(kind)?.get(key)?.steps.steps.slice(-this.settings.count) ?? [];
    return {
      ...{ pid, tid, comm, cpu, time: timeText(end.time), ending },
      exited: (this.exits.get(tid) ?? Number.POSITIVE_INFINITY) < this.end,
      instruction: { address: hexText(address), text: end.instruction ?? null },
      ...this.stackOf(key, end),
      ...(this.found.has("calls") && { calls: callsOf(stepsOf("calls"), timeText) }),
      ...(this.found.has("lines") && { lines: linesOf(stepsOf("lines"), timeText) }),
      ...(this.found.has("instructions") && { instructions: instructionsOf(stepsOf("instructions"), timeText) }),
    };
  }

  private stackOf(
    key: number,
    { pid, tid, moment, time, address }: ThreadEnd,
  ): Pick<ThreadTail, "stack" | "isStackWhole"> {
    const { space } = this.recording.machine().threadAt(pid, tid, moment);
    const mappingAt = (place: bigint) => (time === NO_TIME ? space.timeless() : space).regionAt(place);
    const innermost = framesAt(mappingAt(address), address, this.sources);
    const frames = savedFramesOf(this.stacks, key);
    if (!frames) return { stack: innermost, isStackWhole: false };
    const depth = this.userOnly.has(tid) ? userDepthOf(frames) : frames.functions.length;
    const callers = callersOf(frames, depth, mappingAt, this.sources);
    return { stack: [...innermost, ...callers], isStackWhole: isWhole(frames, this.starts.get(tid)) };
  }
}

/** Without time stamps threads are in the order of their exits, which does not tell which one crashed. */
function crashRankOf({ time, ending }: ThreadEnd): number {
  return Number(time === NO_TIME && ending === "interrupted");
}
