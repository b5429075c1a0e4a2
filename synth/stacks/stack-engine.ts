import type { AddressSpace } from "../../decoder/code/address-space.js";
import { type BlockCache, exitOf } from "../../decoder/code/block-cache.js";
import { Exit } from "../../decoder/code/block-layout.js";
import { BranchFlag } from "../../decoder/code/branch-flags.js";
import { NO_SITE, type Site } from "../../decoder/code/sites.js";
import { RowKind } from "../../decoder/flow/row-layout.js";
import type { RowBatch } from "../../decoder/flow/rows.js";
import { PacketType } from "../../decoder/packets/packet-type.js";
import { Ending, Untraced } from "../calls/call-event-kinds.js";
import type { Lists } from "../samples/sample-batch.js";
import type { CallEventWriter } from "./call-event-writer.js";
import type { Callee, FunctionTable } from "./function-table.js";
import type { InlinedCode } from "./inlined-code.js";
import { InlinedFrameWriter, type SavedPosition } from "./inlined-frames.js";
import { FrameFlag, Trait } from "./layout.js";
import type { PlainBranches } from "./plain-branches.js";
import { RULES, RUNTIMES } from "./runtimes/index.js";
import type { Rule, Runtime, Thread } from "./runtimes/runtime.js";
import { Switching } from "./switching.js";
import { type SavedStacks, type Surroundings, ThreadStacks } from "./thread-stacks.js";
import { type SavedTraps, Traps } from "./traps.js";
import { Unwinding } from "./unwinding.js";

export interface SavedEngine {
  readonly stacks: SavedStacks;
  readonly traps: SavedTraps;
  readonly position?: SavedPosition;
}

export interface EngineSettings {
  readonly functionTable: FunctionTable;
  readonly blocks: BlockCache;
  readonly plainBranches?: PlainBranches;
  /** Set if call events tell of inlined frames. Every taken branch then has a row. */
  readonly inlinedCode?: InlinedCode;
  /** Whether events pause and resume the trace, so that it stops and starts wherever they do. */
  readonly isPausable?: boolean;
}

/** What a branch's flags say once the processor's state and the difference between kinds of jump are left out. */
const SHAPE = ~(
  BranchFlag.Conditional |
  BranchFlag.InTransaction |
  BranchFlag.InterruptsOff |
  BranchFlag.InterruptsToggled
);
const JUMP = BranchFlag.Branch;
const CALL = BranchFlag.Branch | BranchFlag.Call;
const RETURN = BranchFlag.Branch | BranchFlag.Return;
/** A branch out of a frame with one of these may go to another stack. */
const MAY_SWITCH = Trait.Ruled | Trait.Switches | Trait.LoadsStack | Trait.Retpoline;

/** Whether the engine needs a row for a branch. It ignores the rows of all others. */
export function movesStack(code: FunctionTable, flags: number, from: Site, to: Site): boolean {
  return (flags & SHAPE) !== JUMP || code.leavesFunction(from, to);
}

/** Keeps the call stacks of one thread, from its branches. */
export class StackEngine implements Thread {
  readonly code: FunctionTable;
  readonly stacks: ThreadStacks;
  readonly switching: Switching;
  readonly unwinding: Unwinding;
  readonly traps: Traps;
  /** How many branches that `maySwitch` have been followed. */
  private possibleSwitches = 0;
  private readonly blocks: BlockCache;
  private readonly fastPath: PlainBranches | undefined;
  private readonly inlined: InlinedFrameWriter | undefined;

  constructor(
    { functionTable: code, blocks, plainBranches, inlinedCode, isPausable = false }: EngineSettings,
    surroundings: Surroundings,
    readonly writer: CallEventWriter | undefined,
    saved: SavedEngine | undefined,
  ) {
    this.code = code;
    this.blocks = blocks;
    this.inlined = inlinedCode && writer && new InlinedFrameWriter(inlinedCode, code.sites, writer, saved?.position);
    this.fastPath = this.inlined ? undefined : plainBranches;
    this.stacks = new ThreadStacks(code, writer, surroundings, saved?.stacks);
    this.switching = new Switching(code, this.stacks);
    this.unwinding = new Unwinding(code, this.stacks, this.switching);
    const explainsResumption = (site: Site): boolean => this.runtimeAt(site)?.onResume?.(this, site) ?? false;
    this.traps = new Traps(code, this.stacks, this.unwinding, writer, { isPausable, explainsResumption }, saved?.traps);
  }

  /**
   * Counts the rows after which the thread may run ahead of others: those at which it starts to run, and the branches
   * that `maySwitch`. Every worker finds the same ones.
   */
  get landmarks(): number {
    return this.traps.wakings + this.possibleSwitches;
  }

  /** For the branch just followed: the open calls, with the one that it makes or returns from. */
  depthOfBranch(flags: number): number {
    const leavesTrace = flags & BranchFlag.Call && flags & BranchFlag.TraceEnd;
    return Math.max(this.stacks.current.top, 0) + (flags & BranchFlag.Return || leavesTrace ? 1 : 0);
  }

  /** Call before rows are followed. */
  runIn(space: AddressSpace): void {
    this.unwinding.space = space;
  }

  /**
   * Follows rows up to `end`, or to the first that is no branch, and returns where it stopped. Ahead of the other
   * threads it also stops at a pause, and before a branch that may concern the stacks that it shares with them.
   */
  follow(rows: RowBatch, first: number, end: number, isAhead = false): number {
    const { fastPath } = this;
    for (let row = first; ; row++) {
      if (isAhead && !this.traps.isRunning) return row;
      if (fastPath && this.traps.isRunning && row < end)
        row = fastPath.follow(rows, row, end, this.code.address, this.stacks.current, this.writer?.log);
      if (row === end || rows.kind[row] !== RowKind.Branch) return row;
      if (this.maySwitch(rows.flags[row] & SHAPE, rows.from[row], rows.to[row])) {
        if (isAhead) return row;
        this.possibleSwitches++;
      }
      this.inlined?.follow(
        rows,
        row,
        this.isInCall,
        movesStack(this.code, rows.flags[row], rows.from[row], rows.to[row]),
      );
      this.writer?.stamp(rows.time[row], rows.instructions[row]);
      this.followBranch(rows.flags[row], rows.from[row], rows.to[row]);
    }
  }

  followBranch(flags: number, from: Site, to: Site): void {
    const shape = flags & SHAPE;
    if ((shape & BranchFlag.Branch) === 0 || !movesStack(this.code, shape, from, to)) return;
    if ((shape & BranchFlag.TraceBegin) === 0) this.traps.findAt(from);
    if (this.writer) this.writer.site = to;
    if (shape === CALL) this.call(from, to);
    else if (shape === RETURN) this.return(to);
    else if (shape === JUMP) this.jump(from, to);
    else this.followRare(shape, from, to);
  }

  /** Follows a row that is no branch. */
  followEvent(rows: RowBatch, row: number): void {
    const { traps } = this;
    const kind = rows.kind[row];
    const flags = rows.flags[row];
    const site = rows.from[row];
    const isLoss = kind === RowKind.Error || kind === RowKind.Gap;
    const event = kind === RowKind.Event ? rows.events[rows.to[row]] : undefined;
    if (event?.type === PacketType.Ptwrite) return this.followWrite(rows, row, event.payload);
    const findsThread = event?.type === PacketType.Psb && event.isExact && !traps.isRunning;
    if (!isLoss && !findsThread && kind !== RowKind.Transaction) return;
    this.writer?.stamp(rows.time[row], rows.instructions[row]);
    if (isLoss) return this.lose(site, rows.to[row]);
    traps.findAt(site);
    if (findsThread || flags & BranchFlag.Abort) return;
    if (flags & BranchFlag.InTransaction) traps.beginTransaction();
    else traps.commitTransaction();
  }

  /** As `Traps.lose`. */
  lose(site: Site, code: number): void {
    this.inlined?.lose();
    this.traps.lose(site, code);
  }

  /** Another thread takes over the queue at this row. */
  preemptAt(rows: RowBatch, row: number): void {
    if (!this.traps.isRunning) return;
    this.writer?.stamp(rows.time[row], rows.instructions[row]);
    this.traps.preempt();
  }

  /** Adds up to `limit` return addresses, innermost first. */
  addCallers(list: Lists, space: AddressSpace, limit: number, from = this.stacks.current.top): void {
    const stack = this.stacks.current;
    for (let frame = from, left = limit; frame > 0 && left > 0; frame--) {
      const site = this.code.sites.find(space, stack.returnLow(frame), stack.returnHigh(frame));
      if (site === NO_SITE || stack.has(frame, Trait.Retpoline)) continue;
      list.push(site);
      left--;
    }
  }

  /** The same for a sample that an interrupt took at `ip`, and whose record the thread has run on to write. */
  addCallersOfInterrupted(list: Lists, space: AddressSpace, limit: number, ip: Site): void {
    const { sites } = this.code;
    const stack = this.stacks.current;
    const stop = this.traps.stoppedAt(space);
    const isInUntracedKernel = sites.isKernel(ip) && stop !== NO_SITE && !sites.isKernel(stop) && limit > 0;
    if (isInUntracedKernel) list.push(stop);
    const isSampling = (frame: number): boolean =>
      stack.has(frame, FrameFlag.Trap) &&
      (sites.isKernel(ip) ? stack.returnsTo(frame, sites.low[ip], sites.high[ip]) : stack.returnHigh(frame) >= 0);
    const sampling = stack.findLast(isSampling);
    this.addCallers(list, space, isInUntracedKernel ? limit - 1 : limit, sampling < 0 ? stack.top : sampling - 1);
  }

  save(): SavedEngine {
    return { stacks: this.stacks.save(), traps: this.traps.save(), position: this.inlined?.save() };
  }

  readonly isIndirect = (branch: Site): boolean => {
    if (branch === NO_SITE) return true;
    const exit = exitOf(this.blocks.head(this.blocks.cover(branch)));
    return exit === Exit.Indirect || exit === Exit.IndirectCall;
  };

  /** Whether the code that runs is that of the innermost call in the call events. */
  private get isInCall(): boolean {
    const stack = this.stacks.current;
    return this.traps.isRunning && stack.depth > 0 && !stack.has(stack.top, Trait.Stub);
  }

  /**
   * Whether a branch may go to another stack, which the threads of a process share. It is false of every branch that
   * the fast path can follow, so it does not matter which of those a worker has left to the rules.
   */
  private maySwitch(shape: number, from: Site, to: Site): boolean {
    const { code } = this;
    const stack = this.stacks.current;
    const { top } = stack;
    if (to === NO_SITE || code.sites.isKernel(to) || !movesStack(code, shape, from, to)) return false;
    if (shape === CALL) return stack.has(top, Trait.Ruled);
    if (shape === RETURN)
      return stack.has(top, MAY_SWITCH) || !stack.returnsTo(top, code.sites.low[to], code.sites.high[to]);
    if (shape !== JUMP || code.isLeap(from)) return true;
    const callee = code.calleeAt(to);
    if (callee & Trait.Stub) return false;
    if (stack.has(top, MAY_SWITCH)) return true;
    const isOrdinary = stack.has(top, Trait.Stub) || code.isEntry(to) || callee >> Trait.Bits === stack.functionOf(top);
    return !isOrdinary && this.isIndirect(from);
  }

  private followWrite(rows: RowBatch, row: number, payload: bigint): void {
    // The inlined frames before it are written only at the next branch, and call events must be in order.
    if (!this.traps.isRunning || this.inlined) return;
    this.writer?.stamp(rows.time[row], rows.instructions[row]);
    this.writer?.emitWrite(payload);
  }

  private call(from: Site, to: Site): void {
    const { low, high } = this.code.sites;
    const size = this.blocks.sizeAt(from);
    const returnLow = (low[from] + size) | 0;
    const callee = this.code.calleeAt(to);
    // A call to the next instruction is how code finds its own address, unless a function starts there.
    if ((returnLow === low[to] && !this.code.isEntry(to)) || callee & Trait.DropsReturn) return;
    const returnHigh = returnHighOf(low[from], high[from], returnLow);
    this.ruleOfTop()?.onCall?.(this, from, to);
    this.stacks.enter(returnLow, returnHigh, callee, size << FrameFlag.CallSizeShift);
    if (callee & Trait.Ruled) this.ruleOfTop()?.onEnter?.(this, to);
  }

  private return(to: Site): void {
    const { low, high } = this.code.sites;
    const stack = this.stacks.current;
    const { top } = stack;
    if (this.ruleOfTop()?.onReturn?.(this, to)) return;
    const isPlain = top > 0 && !stack.has(top, Trait.Switches | Trait.Retpoline) && !this.interruptedTrampoline();
    if (isPlain && stack.returnsTo(top, low[to], high[to])) this.stacks.confirmReturn();
    else this.returnElsewhere(to);
  }

  /**
   * Whether the innermost frame is a signal handler that interrupted the trampoline of an earlier one. It returns to
   * the very address that it interrupted, and has yet to call sigreturn.
   */
  private interruptedTrampoline(): boolean {
    const stack = this.stacks.current;
    return stack.has(stack.top, FrameFlag.Signal) && stack.has(stack.top - 1, FrameFlag.Finished);
  }

  private returnElsewhere(to: Site): void {
    const { stacks } = this;
    const stack = stacks.current;
    const flags = stack.flagsOf(stack.top);
    if (flags & Trait.Retpoline && stack.top > 0) {
      stacks.confirmReturn();
      this.jump(NO_SITE, to);
    } else if (flags & FrameFlag.Signal && (flags & (Trait.Switches | FrameFlag.Finished)) === 0) {
      // The kernel has a handler return to a trampoline, which calls sigreturn.
      stacks.replace(Ending.Returned, this.code.calleeAt(to) | Trait.Stub, FrameFlag.Finished);
    } else if (this.code.isProbePage(to)) this.traps.returnToProbe();
    else if (!this.ruleOf(this.code.calleeAt(to))?.onLanding?.(this, to)) this.unwinding.afterReturn(to);
  }

  /** For a jump to another function, or one that `isLeap` picks out. `from` is `NO_SITE` for a retpoline. */
  private jump(from: Site, to: Site): void {
    const { code, stacks } = this;
    if (from !== NO_SITE && code.isLeap(from)) return this.runtimeAt(from)?.onLeap?.(this, from, to);
    const callee = code.calleeAt(to);
    if (callee & Trait.Stub || this.ruleOfTop()?.onJump?.(this, from, to)) return;
    const stack = stacks.current;
    const flags = stack.flagsOf(stack.top);
    if (flags & Trait.Stub) this.tailCall(callee, to);
    else if (code.isEntry(to)) {
      if (flags & Trait.LoadsStack && this.isIndirect(from)) this.unwinding.afterJumpToEntry(to);
      else this.tailCall(callee, to);
    } else if (callee >> Trait.Bits !== stack.functionOf(stack.top)) {
      if (this.isIndirect(from)) return this.unwinding.afterJump(to);
      code.noteDirectJump(from);
      if (!code.isPart(to)) this.tailCall(callee, to);
    }
  }

  private tailCall(callee: Callee, to: Site): void {
    this.stacks.replace(Ending.TailCall, callee, 0);
    this.ruleOf(callee)?.onEnter?.(this, to);
  }

  private followRare(shape: number, from: Site, to: Site): void {
    const { traps } = this;
    const { low, high } = this.code.sites;
    if (shape & BranchFlag.TraceBegin) return traps.begin(to);
    const isAsync = (shape & BranchFlag.Async) !== 0;
    const size = isAsync ? 0 : this.blocks.sizeAt(from);
    const nextLow = (low[from] + size) | 0;
    const nextHigh = returnHighOf(low[from], high[from], nextLow);
    const endsTrace = (shape & BranchFlag.TraceEnd) !== 0;
    if (shape & BranchFlag.Abort) traps.abortTransaction(endsTrace ? NO_SITE : to);
    else if (shape & (BranchFlag.Call | BranchFlag.Async)) {
      const origin = (isAsync ? FrameFlag.Interrupt : FrameFlag.SystemCall) | (size << FrameFlag.CallSizeShift);
      if (endsTrace) traps.stopBefore(nextLow, nextHigh, reasonForLeaving(shape));
      else traps.enterKernel(to, nextLow, nextHigh, origin);
    } else if (shape & (BranchFlag.System | BranchFlag.Interrupt)) {
      // An iret to the next instruction only serializes the processor.
      if (low[to] !== nextLow) traps.returnFromTrap(to, endsTrace);
    } else if (shape & BranchFlag.Return && to !== NO_SITE) this.return(to);
    if (endsTrace) traps.stop(shape & BranchFlag.Abort ? Untraced.Interrupt : Untraced.Filtered);
  }

  private ruleOf(callee: Callee): Rule | undefined {
    return callee & Trait.Ruled ? RULES.get(this.code.nameOf(callee >> Trait.Bits)) : undefined;
  }

  private ruleOfTop(): Rule | undefined {
    const { current } = this.stacks;
    return current.has(current.top, Trait.Ruled) ? RULES.get(this.stacks.nameOf(current.top)) : undefined;
  }

  private runtimeAt(site: Site): Runtime | undefined {
    const recognizer = this.code.runtimeAt(site);
    return RUNTIMES.find((runtime) => runtime === recognizer);
  }
}

function reasonForLeaving(shape: number): Untraced {
  if (shape & BranchFlag.Async) return Untraced.Interrupt;
  if (shape & BranchFlag.VmEntry) return Untraced.Unknown;
  return shape & (BranchFlag.System | BranchFlag.Interrupt) ? Untraced.SystemCall : Untraced.Filtered;
}

function returnHighOf(low: number, high: number, returnLow: number): number {
  return low < 0 && returnLow >= 0 ? (high + 1) | 0 : high;
}
