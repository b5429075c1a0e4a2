import { type Clock, crystal, crystalEdge } from "../encode/clock.js";
import { type IpCompression, Packets } from "../encode/packets.js";
import { entersKernel, type Step } from "./interpreter.js";
import type { Random } from "./random.js";

/** The choices that a processor and its configuration have in encoding one execution. */
export interface Encoding {
  ipCompression: "shortest" | "full" | "random";
  returnCompression: boolean;
  longTnt: boolean;
  deferredTips: boolean;
  /** The bytes between the end of one PSB+ and the next PSB. */
  psbBytes: number;
  tsc: boolean;
  /** `mtc_period`, or undefined for no MTC packets. */
  mtcPeriod: number | undefined;
  cyc: boolean;
  /** The chance of PAD packets after a flow packet. */
  padChance: number;
  ticksPerInstruction: number;
}

export const DEFAULT_ENCODING: Encoding = {
  ipCompression: "shortest",
  returnCompression: true,
  longTnt: false,
  deferredTips: false,
  psbBytes: 16384,
  tsc: true,
  mtcPeriod: 3,
  cyc: false,
  padChance: 0,
  ticksPerInstruction: 4,
};

const RETURN_STACK_DEPTH = 64;

/** The trace unit of a processor that traces user mode: it turns steps into the packets of one queue. */
export class Processor {
  /** The time stamp counter. */
  now = 0n;
  bits: 32 | 64 = 64;
  private inUserMode = false;
  private reportedBits = 0;
  private outcomes = "";
  private deferred: bigint[] = [];
  private returnStack: bigint[] = [];
  private psbDue = 0;
  private nextMtc = 0n;
  private nextMtcTick = 0n;
  private lastCyc = 0n;

  constructor(
    private readonly encoding: Encoding,
    private readonly clock: Clock,
    private readonly random: Random,
    readonly packets = new Packets(),
  ) {}

  /** The driver turns tracing on, in the kernel. That brings the time up to date, with a PSB if one is due. */
  enable(now: bigint, { psb = this.packets.length >= this.psbDue } = {}) {
    this.now = now;
    this.lastCyc = now;
    this.inUserMode = false;
    this.returnStack = [];
    this.reportedBits = 0;
    this.restartMtc();
    if (psb) this.psb();
    else this.timeStamp();
  }

  /** Lets time pass. */
  wait(ticks: number) {
    const until = this.now + BigInt(ticks);
    while (this.hasMtc && this.nextMtcTick <= until) {
      this.now = this.nextMtcTick;
      this.flush();
      this.cyc();
      this.packets.mtc(this.nextMtc);
      this.restartMtc();
    }
    this.now = until;
  }

  /** Traces a step, and tells whether it left a mark, so that a decoder could follow a trace that ends here. */
  execute(step: Step): boolean {
    if (!this.inUserMode) this.enterUserMode(step.ip);
    if (this.packets.length >= this.psbDue) this.psb(step.ip);
    this.wait(this.encoding.ticksPerInstruction);
    if (step.kind === "call" && (step.indirect || step.next !== step.ip + BigInt(step.size))) {
      if (this.returnStack.push(step.ip + BigInt(step.size)) > RETURN_STACK_DEPTH) this.returnStack.shift();
    }
    if (entersKernel(step)) this.enterKernel(step);
    else if (step.kind === "jcc") this.outcome(step.taken);
    else if (step.kind === "return") this.nearReturn(step.next);
    else if (step.indirect) this.indirectBranch(step.next);
    else return false;
    return true;
  }

  /** Ends an overflow, in which `ticks` passed unseen. Tracing goes on at `ip`, or in the kernel. */
  overflow(ticks: number, ip?: bigint) {
    this.flush();
    this.now += BigInt(ticks);
    this.returnStack = [];
    this.packets.ovf();
    this.restartMtc();
    this.lastCyc = this.now;
    this.inUserMode = ip !== undefined;
    // Decoders disagree on whether the last IP outlives an overflow, so the next IP does not depend on it.
    if (ip !== undefined) this.packets.fup(ip, "full");
    else this.psb();
  }

  /** Sends the outcomes that wait for their TNT packet to fill, and then the TIPs that were held behind them. */
  flush() {
    if (!this.outcomes) return;
    this.cyc();
    if (this.outcomes.length > 6) this.packets.longTnt(this.outcomes);
    else this.packets.tnt(this.outcomes);
    this.outcomes = "";
    for (const target of this.deferred.splice(0)) this.packets.tip(target, this.compression(target));
    this.pad();
  }

  private enterUserMode(ip: bigint) {
    if (this.packets.length >= this.psbDue) this.psb();
    this.cyc();
    if (this.reportedBits !== this.bits) this.packets.mode(this.bits);
    this.reportedBits = this.bits;
    this.packets.pge(ip, this.compression(ip));
    this.inUserMode = true;
  }

  private enterKernel({ kind, ip }: Step) {
    this.flush();
    this.cyc();
    if (kind === "async") this.packets.fup(ip, this.compression(ip));
    this.packets.pgd();
    this.pad();
    this.inUserMode = false;
  }

  private outcome(taken: boolean) {
    this.outcomes += taken ? "T" : "N";
    if (this.outcomes.length === (this.encoding.longTnt ? 47 : 6)) this.flush();
  }

  /** A return's TIP is never deferred: a decoder could not tell it from a compressed return. */
  private nearReturn(target: bigint) {
    if (this.returnStack.pop() === target && this.encoding.returnCompression) this.outcome(true);
    else this.tip(target);
  }

  private indirectBranch(target: bigint) {
    if (this.encoding.deferredTips && this.outcomes) this.deferred.push(target);
    else this.tip(target);
  }

  private tip(target: bigint) {
    this.flush();
    this.cyc();
    this.packets.tip(target, this.compression(target));
    this.pad();
  }

  private psb(ip?: bigint) {
    this.flush();
    this.cyc();
    this.packets.psbStart();
    this.timeStamp();
    if (ip !== undefined) this.packets.mode(this.bits).fup(ip, this.compression(ip));
    this.packets.psbEnd();
    this.returnStack = [];
    this.reportedBits = ip === undefined ? 0 : this.bits;
    this.psbDue = this.packets.length + this.encoding.psbBytes;
  }

  private timeStamp() {
    if (this.encoding.tsc) this.packets.tsc(this.now);
    if (this.hasMtc) this.packets.tma(...crystal(this.clock, this.now));
    this.packets.cbr(this.clock.nonTurboRatio);
  }

  private get hasMtc() {
    return this.encoding.tsc && this.encoding.mtcPeriod !== undefined;
  }

  private restartMtc() {
    const period = BigInt(this.encoding.mtcPeriod ?? 0);
    this.nextMtc = (crystal(this.clock, this.now)[0] >> period) + 1n;
    this.nextMtcTick = crystalEdge(this.clock, this.nextMtc << period);
  }

  /** The core runs at its non-turbo ratio, so a cycle is a tick. */
  private cyc() {
    if (!this.encoding.cyc || this.now === this.lastCyc) return;
    this.packets.cyc(this.now - this.lastCyc);
    this.lastCyc = this.now;
  }

  private pad() {
    if (this.random.chance(this.encoding.padChance)) this.packets.pad(this.random.between(1, 9));
  }

  private compression(ip: bigint): IpCompression | undefined {
    if (this.encoding.ipCompression === "random") return this.random.pick(this.packets.compressionsFor(ip));
    return this.encoding.ipCompression === "full" ? "full" : undefined;
  }
}
