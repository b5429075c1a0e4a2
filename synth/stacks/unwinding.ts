import { type AddressSpace, EMPTY_SPACE } from "../../decoder/code/address-space.js";
import { NO_SITE, type Site } from "../../decoder/code/sites.js";
import { Ending } from "../calls/call-event-kinds.js";
import type { FunctionTable } from "./function-table.js";
import { FrameFlag, Trait } from "./layout.js";
import { checkpointFlag, type Stack } from "./stack.js";
import type { ThreadStacks } from "./thread-stacks.js";

/** More gaps than this, with no frame confirmed between them, do not deepen the stack. */
const MAX_BRIDGES = 4;
/** A stack that was wrongly guessed this often in a row has probably been abandoned. */
const MAX_MISSES = 2;
const GUESS = FrameFlag.Inferred | FrameFlag.Guessed;

/** Finds the frame in which a thread goes on, when it comes to an address by other means than a call or its return. */
export class Unwinding {
  /** The thread's mappings for now. */
  space: AddressSpace = EMPTY_SPACE;
  private site: Site = NO_SITE;
  private low = 0;
  private high = 0;

  constructor(
    private readonly code: FunctionTable,
    private readonly stacks: ThreadStacks,
  ) {}

  /** For a `ret` that the innermost frame does not explain, or that ends a switch. */
  afterReturn(to: Site): void {
    this.aimAt(to);
    if (this.topHas(Trait.Switches) && this.resumeWaiting()) return;
    if (this.returnFromTop()) return;
    // No frame goes on at the start of a function, which spares each new fiber a search of all the others.
    const isFound =
      !this.code.isEntry(to) &&
      (this.leapToFrame() || this.correctSwitch() || this.returnFromBelow(true) || this.reachCaller(true));
    if (!isFound) this.guessAfterReturn();
  }

  /** For an indirect jump into the middle of another function. */
  afterJump(to: Site): void {
    this.aimAt(to);
    if (this.topHas(Trait.Switches) && this.resumeWaiting()) return;
    if (this.leapToFrame() || this.returnFromTop() || this.returnFromBelow(false) || this.reachCaller(false)) return;
    this.guessAfterJump();
  }

  /** For trace that starts again at `to`. The halves are those of the last known address, or 0. */
  afterGap(to: Site, lastLow: number, lastHigh: number): void {
    const { code, stacks } = this;
    const stack = stacks.current;
    this.aimAt(to);
    const returning = stack.findLast((frame) => this.isReturnOf(stack, frame));
    const running = code.isEntry(to) ? -1 : this.innermostRunning(stack.top);
    if (returning > 0 || running >= 0) return stacks.unwindTo(returning > 0 ? returning : running + 1);
    if (code.isPart(to)) return;
    let bridges = 0;
    const oldest = stack.findLast((frame) => stack.has(frame, FrameFlag.Bridge) && ++bridges === MAX_BRIDGES);
    if (oldest < 0) return stacks.enter(lastLow, lastHigh, code.calleeAt(to), GUESS | FrameFlag.Bridge);
    stacks.unwindTo(oldest + 1);
    stacks.replace(Ending.Gap, code.calleeAt(to), GUESS);
  }

  private aimAt(site: Site): void {
    this.site = site;
    this.low = this.code.sites.low[site];
    this.high = this.code.sites.high[site];
  }

  private leapToFrame(): boolean {
    return this.catchException() || this.reachCheckpoint() || this.resumeWaiting() || this.reachSuspendedCheckpoint();
  }

  private returnFromTop(): boolean {
    const stack = this.stacks.current;
    if (!this.isReturnOf(stack, stack.top)) return false;
    this.stacks.confirmReturn();
    return true;
  }

  /** The unwinder stops at the innermost call that has this landing pad, also in a recursion. */
  private catchException(): boolean {
    const { code, stacks } = this;
    const stack = stacks.current;
    const left = stack.findLast((frame) => {
      const site = code.sites.find(this.space, stack.returnLow(frame), stack.returnHigh(frame));
      const pad = code.landingPadOf(site, stack.has(frame, FrameFlag.Signal));
      return pad !== NO_SITE && code.sites.low[pad] === this.low;
    });
    if (left > 0) stacks.unwindTo(left);
    return left > 0;
  }

  /** A longjmp goes to a frame that has called setjmp from there. */
  private reachCheckpoint(): boolean {
    const { stacks } = this;
    const stack = stacks.current;
    const target = this.checkpointIn(stack, stack.top - 1);
    if (target < 0) return false;
    const leavesCheckpoints = stack.findLast((frame) => stack.has(frame, -FrameFlag.FirstCheckpoint)) > target;
    if (leavesCheckpoints) stacks.keepAside(target + 1);
    if (this.checkpointIn(stack, target - 1) >= 0) stack.mark(target, FrameFlag.Guessed);
    stacks.unwindTo(target + 1);
    return true;
  }

  /** Coroutines are also built from setjmp and longjmp. */
  private reachSuspendedCheckpoint(): boolean {
    const { stacks } = this;
    if (!this.topHas(Trait.LoadsStack)) return false;
    const [other, rival] = [...stacks.suspended.all()].filter((stack) => this.checkpointIn(stack, stack.top) >= 0);
    if (!other) return false;
    stacks.switchTo(other, rival !== undefined);
    stacks.unwindTo(this.checkpointIn(other, other.top) + 1);
    return true;
  }

  private checkpointIn(stack: Stack, from: number): number {
    const flag = checkpointFlag(this.low);
    const id = this.code.functionAt(this.site);
    return stack.findLast((frame) => stack.has(frame, flag) && stack.functionOf(frame) === id, from);
  }

  /** Of several stacks that wait here, a coroutine yields to its starter, and peers take turns. */
  private resumeWaiting(): boolean {
    const { stacks } = this;
    const { current, suspended } = stacks;
    const waiting = suspended.waitingAt(this.low);
    const starter = this.isReturnOf(current, current.top) ? undefined : suspended.numbered(current.starter);
    const target = starter && waiting.has(starter) ? starter : longestWaiting(waiting);
    if (!target || !this.isReturnOf(target, target.top)) return false;
    if (current.depth === 1) stacks.leave(Ending.Returned);
    stacks.switchTo(target, waiting.size > 1);
    stacks.confirmReturn();
    return true;
  }

  /**
   * A return shows that the last switch went to another stack than was thought. That one had the same innermost
   * frames, which have returned on the wrong stack and are given back to it.
   */
  private correctSwitch(): boolean {
    const { stacks } = this;
    const { current } = stacks;
    if (this.high < 0 || this.topHas(FrameFlag.AcrossGap)) return false;
    const id = current.functionOf(current.top);
    for (const other of stacks.suspended.all()) {
      const returning = other.findLast((frame) => this.isReturnOf(other, frame) && other.functionOf(frame) === id);
      if (returning < 0) continue;
      const { misses } = current;
      stacks.reenter(other, returning + 1);
      stacks.switchTo(other, false);
      stacks.suspended.putFirst(current);
      current.misses = misses + 1;
      other.misses = 0;
      other.markAll(FrameFlag.Guessed);
      while (other.top > returning) stacks.leave(Ending.Returned);
      stacks.confirmReturn();
      return true;
    }
    return false;
  }

  /** The frames that are passed over were abandoned, or are those of a fiber that was started by a call or a jump. */
  private returnFromBelow(isReturn: boolean): boolean {
    const { stacks } = this;
    const stack = stacks.current;
    const returning = stack.findLast((frame) => this.isReturnOf(stack, frame));
    if (returning < 0) return false;
    if (this.high >= 0 && !this.topHas(FrameFlag.AcrossGap | FrameFlag.Bridge)) stacks.keepAside(returning);
    if (isReturn) stacks.leave(Ending.Returned);
    stacks.unwindTo(returning);
    return true;
  }

  /** With nothing but the function to go by, its innermost frame is the likeliest. */
  private reachCaller(isReturn: boolean): boolean {
    const { stacks } = this;
    const stack = stacks.current;
    const target = this.innermostRunning(stack.top - 1);
    if (target < 0) return false;
    if (this.innermostRunning(target - 1) >= 0) stack.mark(target, FrameFlag.Guessed);
    if (isReturn) stacks.leave(Ending.Returned);
    stacks.unwindTo(target + 1);
    return true;
  }

  private guessAfterReturn(): void {
    const { code, stacks, site } = this;
    const callee = code.calleeAt(site);
    const isOutermost = stacks.current.depth === 1;
    const startsFiber = code.isEntry(site) && !isOutermost && this.high >= 0 && !this.topHas(FrameFlag.Bridge);
    if (startsFiber || this.topHas(Trait.Switches))
      stacks.startStack(callee, code.isEntry(site) ? 0 : FrameFlag.Inferred);
    else if (!isOutermost) stacks.replace(Ending.Returned, callee, GUESS);
    else if (code.isEntry(site) && this.topHas(FrameFlag.Fiber))
      stacks.replace(Ending.Returned, callee, FrameFlag.Finished);
    else stacks.replace(Ending.Returned, callee, FrameFlag.Inferred);
  }

  private guessAfterJump(): void {
    const { code, stacks, site } = this;
    const callee = code.calleeAt(site);
    if (!this.topHas(Trait.LoadsStack)) {
      if (!code.isPart(site)) stacks.replace(Ending.TailCall, callee, 0);
    } else if (this.topHas(Trait.Switches) || !stacks.current.has(0, FrameFlag.Inferred)) {
      stacks.startStack(callee, FrameFlag.Inferred);
    } else {
      // The target is a frame from before the trace began.
      stacks.unwindTo(0);
      stacks.enter(0, 0, callee, GUESS);
    }
  }

  private innermostRunning(from: number): number {
    const stack = this.stacks.current;
    const id = this.code.functionAt(this.site);
    return stack.findLast((frame) => stack.functionOf(frame) === id, from);
  }

  private isReturnOf(stack: Stack, frame: number): boolean {
    return frame > 0 && stack.returnsTo(frame, this.low, this.high);
  }

  private topHas(flags: number): boolean {
    const stack = this.stacks.current;
    return stack.has(stack.top, flags);
  }
}

function longestWaiting(waiting: ReadonlySet<Stack>): Stack | undefined {
  for (const stack of waiting) if (stack.misses < MAX_MISSES) return stack;
  return waiting.values().next().value;
}
