import { CallFlag, Untraced } from "../../../synth/calls/call-event-kinds.js";
import { MAX_PTWRITES } from "../../../synth/calls/reporter.js";
import { ABSENCE_TEXTS, type Absence, Cost, PathNode, type Step } from "./path.js";
import type { Place } from "./places.js";
import type { Sketch } from "./sketch.js";

/** A thread's clocks at the branch or call event that is being followed. */
export interface Now {
  time: number;
  instructions: number;
}

/** Beyond the typical path, only so many levels are kept: enough to say what was called. */
const LEVELS_BENEATH = 3;

/** glibc's routine that binds a symbol at its first call, and then jumps to it. In a stripped loader it has no name. */
const RESOLVER = /^(_dl_runtime_resolve|ld-linux.*\+0x)/;

class Frame {
  name = "";
  /** Its latest branch, if those are followed. */
  place: Place | undefined = undefined;
  /** Undefined if it is too deep, or `aside` is set. */
  node: PathNode | undefined = undefined;
  /** Its latest step or, without a node, that of its caller. Undefined before the first, and with `aside`. */
  step: Step | undefined = undefined;
  /** Set in code that is no part of the path. */
  aside: "interrupt" | "lazy-binding" | undefined = undefined;
  /** In a traced system call, the function that made it. */
  wrapper: string | undefined = undefined;
  /** How many frames end with it: itself, and those whose tail call it is. */
  span = 1;
  /** Whether it has made a tail call, and the next function that is entered takes its place. */
  hasJumped = false;
}

/** Follows one call from its entry to its end, and adds its path to a tree. */
export class Visit {
  readonly absences = new Map<Absence, Cost>();
  readonly ptwrites: bigint[] = [];
  private readonly frames: Frame[] = [];
  private depth = 0;
  private time: number;
  private instructions: number;
  private pause: Absence | "system" | undefined;

  constructor(
    readonly ordinal: number,
    readonly root: PathNode,
    private readonly now: Readonly<Now>,
    readonly sketch: Sketch | undefined,
  ) {
    this.time = now.time;
    this.instructions = now.instructions;
    root.calls++;
    this.frames.push(Object.assign(new Frame(), { name: root.name, node: root }));
  }

  get isOver(): boolean {
    return this.depth < 0;
  }

  get needsBranches(): boolean {
    return this.frames[this.depth].node !== undefined || this.sketch !== undefined;
  }

  /** A branch of the innermost function. */
  branch(place: Place, loopStart: number | undefined): void {
    const top = this.frames[this.depth];
    top.place = place;
    if (top.node !== undefined) {
      if (top.step?.place !== place) top.step = top.node.stepAt(place);
      top.step.count++;
      if (loopStart !== undefined) top.step.loopStart = loopStart;
    }
    this.charge();
  }

  enter(name: string, flags: number): void {
    this.charge();
    const caller = this.frames[this.depth];
    const aside = caller.aside ?? asideOf(caller, name, flags);
    const startsAside = aside !== caller.aside;
    const isTail = caller.hasJumped && !startsAside;
    if (isTail) caller.hasJumped = false;
    // Tail calls can go on without end, and those that have no node need no frame each.
    if (isTail && caller.node === undefined) {
      caller.name = name;
      caller.place = undefined;
      return;
    }
    this.frames[++this.depth] ??= new Frame();
    const frame = this.frames[this.depth];
    frame.name = name;
    frame.place = undefined;
    frame.node = aside ? undefined : calleeOf(caller, name);
    frame.step = aside || frame.node ? undefined : caller.step;
    frame.aside = aside;
    frame.wrapper = aside ? undefined : (caller.wrapper ?? (flags & CallFlag.SystemCall ? caller.name : undefined));
    frame.span = isTail ? caller.span + 1 : 1;
    frame.hasJumped = false;
  }

  exit(isTailCall: boolean): void {
    this.charge();
    // The last tail call led to no function that has call events.
    if (this.frames[this.depth].hasJumped) this.depth -= this.frames[this.depth].span;
    if (this.isOver) return;
    const top = this.frames[this.depth];
    const isResolver = top.aside === "lazy-binding" && this.frames[this.depth - 1].aside === undefined;
    if (isTailCall && !isResolver) top.hasJumped = true;
    else this.depth -= top.span;
  }

  /** A thread that blocks in a system call is switched out because of its path. One that is preempted is not. */
  stop(reason: Untraced): void {
    if (this.pause === undefined) this.charge();
    const isBlocked = this.pause === "system" || this.frames[this.depth].step?.place.mapping?.file.isKernel;
    if (reason === Untraced.SystemCall || (reason === Untraced.SwitchedOut && isBlocked)) this.pause = "system";
    else if (reason === Untraced.SwitchedOut) this.pause = "switched-out";
    else this.pause ??= reason === Untraced.Interrupt ? "interrupt" : "untraced";
  }

  write(value: bigint): void {
    if (this.ptwrites.length < MAX_PTWRITES) this.ptwrites.push(value);
  }

  leaveStack(): void {
    if (this.pause === undefined) this.charge();
    this.pause = "other-stack";
  }

  /** After `stop` or `leaveStack`, and maybe on another thread. */
  resume(): void {
    const { pause, now } = this;
    if (pause === undefined) return;
    const { step, name, wrapper } = this.frames[this.depth];
    const elapsed = Math.max(0, now.time - this.time);
    if (pause !== "system") this.absence(pause).system += elapsed;
    else if (step) {
      step.system += elapsed;
      step.systemCalls++;
      // A call that begins in the kernel shows no system call.
      const maker = wrapper ?? (step.place.mapping?.file.isKernel ? undefined : name);
      if (maker !== undefined) step.wrappers = (step.wrappers ?? new Set<string>()).add(maker);
    }
    this.sketch?.wait(this.frames, this.depth, elapsed, pause === "system" ? "system call" : ABSENCE_TEXTS[pause]);
    this.time += elapsed;
    this.instructions = now.instructions;
    this.pause = undefined;
  }

  /** Gives what has passed since the last time to the current step. */
  private charge(): void {
    if (this.pause !== undefined) return;
    const { step, aside } = this.frames[this.depth];
    const cost = step ?? (aside && this.absence(aside));
    if (cost === undefined) return;
    const instructions = this.now.instructions - this.instructions;
    const time = Math.max(0, this.now.time - this.time);
    cost.instructions += instructions;
    cost.traced += time;
    this.instructions += instructions;
    this.time += time;
    this.sketch?.run(this.frames, this.depth, time, instructions);
  }

  private absence(kind: Absence): Cost {
    const cost = this.absences.get(kind) ?? new Cost();
    this.absences.set(kind, cost);
    return cost;
  }
}

function asideOf(caller: Frame, name: string, flags: number): Frame["aside"] {
  if (flags & CallFlag.Interrupt) return "interrupt";
  const isNew = caller.node !== undefined && caller.step?.calleeNamed(name) === undefined;
  return isNew && RESOLVER.test(name) && !RESOLVER.test(caller.name) ? "lazy-binding" : undefined;
}

function calleeOf({ node, step }: Frame, name: string): PathNode | undefined {
  if (node === undefined || step === undefined || node.room === 0) return undefined;
  let callee = step.calleeNamed(name);
  if (callee === undefined) {
    const typical = node.typical?.steps.get(step.place)?.calleeNamed(name);
    const room = node.typical && !typical ? Math.min(node.room, LEVELS_BENEATH) : node.room;
    callee = new PathNode(name, room - 1, typical);
    step.callees.push(callee);
  }
  callee.calls++;
  return callee;
}
