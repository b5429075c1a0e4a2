import { type AddressSpace, EMPTY_SPACE } from "../../decoder/code/address-space.js";
import { NO_SITE, type Site } from "../../decoder/code/sites.js";
import { Ending } from "../calls/call-event-kinds.js";
import type { FunctionTable } from "./function-table.js";
import { FrameFlag, Trait } from "./layout.js";
import { CHECKPOINTS, checkpointFlag, type Stack } from "./stack.js";
import type { Switching } from "./switching.js";
import type { ThreadStacks } from "./thread-stacks.js";

/** More gaps than this, with no frame confirmed between them, do not deepen the stack. */
const MAX_BRIDGES = 4;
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
    private readonly switching: Switching,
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
    this.leaveScheduler();
    if (this.topHas(Trait.Switches) && this.resumeWaiting()) return;
    if (this.leapToFrame() || this.returnFromTop() || this.returnFromBelow(false) || this.reachCaller(false)) return;
    if (!this.reachSuspendedFrame() && !this.catchOnSuspended()) this.guessAfterJump();
  }

  /** For an indirect jump to the start of a function, by a routine that loads the stack pointer. */
  afterJumpToEntry(to: Site): void {
    if (!this.topHas(Trait.Switches) && this.catchException(to)) return;
    this.aimAt(to);
    this.leaveScheduler();
    this.stacks.startStack(this.code.calleeAt(to), 0);
  }

  /** The unwinder stops at the innermost call that has this landing pad, also in a recursion. */
  catchException(pad: Site): boolean {
    this.aimAt(pad);
    const catcher = this.catcherIn(this.stacks.current);
    if (catcher >= 0) this.stacks.unwindTo(catcher + 1);
    return catcher >= 0;
  }

  /** For a branch that is known to land in a frame of the current stack. That may be from before the trace began. */
  toFunction(to: Site): void {
    this.aimAt(to);
    const target = this.likeliestRunning(this.stacks.current.top);
    this.stacks.unwindTo(target + 1);
    if (target < 0) this.stacks.enter(0, 0, this.code.calleeAt(to), GUESS);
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
    if (this.catchException(this.site) || this.reachCheckpoint() || this.resumeWaiting()) return true;
    // Coroutines are also built from setjmp and longjmp.
    return (
      this.topHas(Trait.LoadsStack) && this.switching.unwindSuspended((stack) => this.checkpointIn(stack, stack.top))
    );
  }

  private returnFromTop(): boolean {
    const stack = this.stacks.current;
    if (!this.isReturnOf(stack, stack.top)) return false;
    this.stacks.confirmReturn();
    return true;
  }

  private catcherIn(stack: Stack): number {
    const { code } = this;
    const left = stack.findLast((frame) => {
      const site = code.sites.find(this.space, stack.returnLow(frame), stack.returnHigh(frame));
      const pad = code.landingPadOf(site, stack.has(frame, FrameFlag.Signal));
      return pad !== NO_SITE && code.sites.low[pad] === this.low;
    });
    return Math.max(left - 1, -1);
  }

  /** What seemed a new fiber was a function that ran on top of a suspended one, to throw there. */
  private catchOnSuspended(): boolean {
    const { stacks, switching } = this;
    const catcherIn = (stack: Stack): number => this.catcherIn(stack);
    return switching.isOnNewStack && switching.unwindSuspended(catcherIn, () => stacks.unwindTo(0));
  }

  /**
   * Green threads are parked by one routine, which calls a scheduler, and resumed by another, which only loads a stack
   * pointer. The parked stack waits in the first.
   */
  private leaveScheduler(): void {
    if (!this.topHas(Trait.LoadsStack)) return;
    const stack = this.stacks.current;
    const parking = stack.findLast((frame) => stack.has(frame, Trait.Switches));
    if (parking < 0 || parking === stack.top) return;
    if (this.code.isEntry(this.site) || this.isReturnOf(stack, parking) || this.switching.isWaitedAt(this.site))
      this.stacks.unwindTo(parking + 1);
  }

  /** A longjmp goes to a frame that has called setjmp from there. */
  private reachCheckpoint(): boolean {
    const { stacks } = this;
    const stack = stacks.current;
    const target = this.checkpointIn(stack, stack.top - 1);
    if (target < 0) return false;
    const leavesCheckpoints = stack.findLast((frame) => stack.has(frame, CHECKPOINTS)) > target;
    if (leavesCheckpoints) stacks.keepAside(target + 1);
    if (this.checkpointIn(stack, target - 1) >= 0) stack.mark(target, FrameFlag.Guessed);
    stacks.unwindTo(target + 1);
    return true;
  }

  /** A jump that loads the stack pointer can go to any frame of any stack, as `__builtin_longjmp` does. */
  private reachSuspendedFrame(): boolean {
    const { switching } = this;
    if (!this.topHas(Trait.LoadsStack)) return false;
    const id = this.code.functionAt(this.site);
    return (
      switching.unwindSuspended((stack) => stack.findLast((frame) => this.isReturnOf(stack, frame)) - 1) ||
      (!this.topHas(Trait.Switches) &&
        switching.unwindSuspended((stack) => stack.findLast((frame) => stack.functionOf(frame) === id)))
    );
  }

  private checkpointIn(stack: Stack, from: number): number {
    const flag = checkpointFlag(this.low);
    const id = this.code.functionAt(this.site);
    return stack.findLast((frame) => stack.has(frame, flag) && stack.functionOf(frame) === id, from);
  }

  private resumeWaiting(): boolean {
    const { stacks, switching, site } = this;
    // A stack that is left from its only frame is over.
    if (stacks.current.depth === 1 && switching.isWaitedAt(site)) stacks.leave(Ending.Returned);
    return switching.resumeAt(site);
  }

  private correctSwitch(): boolean {
    const isOutermost = this.stacks.current.depth === 1;
    if (this.high < 0 || this.topHas(FrameFlag.AcrossGap) || (isOutermost && !this.topHas(FrameFlag.Guessed)))
      return false;
    return this.switching.correct(this.site);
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

  private reachCaller(isReturn: boolean): boolean {
    const { stacks } = this;
    const stack = stacks.current;
    const target = this.likeliestRunning(stack.top - 1);
    if (target < 0) return false;
    if (this.topHas(Trait.LoadsStack) && target + 1 < stack.top) stacks.keepAside(target + 1);
    if (isReturn) stacks.leave(Ending.Returned);
    stacks.unwindTo(target + 1);
    return true;
  }

  /** With nothing but the function to go by, its innermost frame is the likeliest. It is marked if there are others. */
  private likeliestRunning(from: number): number {
    const target = this.innermostRunning(from);
    if (target >= 0 && this.innermostRunning(target - 1) >= 0) this.stacks.current.mark(target, FrameFlag.Guessed);
    return target;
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
    // musl's siglongjmp lands in sigsetjmp, which restores the signal mask and then returns to the checkpoint.
    if (callee & Trait.Checkpoints) stacks.replace(Ending.TailCall, callee & ~Trait.Checkpoints, Trait.LoadsStack);
    else if (!this.topHas(Trait.LoadsStack)) {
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
