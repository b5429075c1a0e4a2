import { BranchFlag } from "../code/branch-flags.js";
import type { Site } from "../code/sites.js";
import type { Clock } from "../packets/clock.js";
import type { Packet } from "../packets/packet.js";
import { PacketType } from "../packets/packet-type.js";
import type { RowWriter } from "./row-writer.js";
import type { PacketEvent } from "./rows.js";

/** No valid trace has more for one FUP. */
const MAX_WAITING = 64;
const INTERRUPT_FLAG = 4;

/**
 * Reports what packets say besides the flow: written values, power states, and the processor's own events and modes.
 */
export class SideEvents {
  /** Whether the next FUP only gives the address of the waiting events, and starts no branch. */
  claimsFup = false;
  private readonly waiting: PacketEvent[] = [];
  private data: { type: number; payload: bigint }[] = [];
  /** The payload of a MODE.Exec that changes the interrupt flag at the next address. */
  private modeChange: number | undefined;

  constructor(
    private readonly writer: RowWriter,
    private readonly clock: Clock,
    private readonly hasEventTrace: boolean,
  ) {}

  get isWaiting(): boolean {
    return this.waiting.length > 0 || this.modeChange !== undefined;
  }

  /** `site` is the last address known. */
  onPacket(packet: Packet, site: Site, isFollowing: boolean): void {
    const { waiting } = this;
    const { type, payload } = packet;
    if (waiting.length === MAX_WAITING) this.report(site);
    if (type === PacketType.EventData) {
      if (this.data.length < MAX_WAITING) this.data.push({ type: packet.variant, payload });
      return;
    }
    // An MWAIT, and the PWRE after it, share the FUP of the EXSTOP that follows them.
    const followsMwait = type === PacketType.PowerEntry && waiting.at(-1)?.type === PacketType.Mwait;
    const bindsFup = packet.bindsFup || type === PacketType.Mwait || followsMwait;
    // An event that causes a branch leaves the FUP to that branch.
    const isExact = bindsFup || (type === PacketType.ControlFlowEvent && isFollowing);
    waiting.push(
      type === PacketType.ControlFlowEvent
        ? { type, payload, isExact, data: this.data.splice(0) }
        : { type, payload, isExact },
    );
    this.claimsFup ||= bindsFup;
    if (!isExact) this.report(site);
  }

  onRatio(packet: Packet, site: Site): void {
    if ((packet.low & 0xff) === this.clock.ratio) return;
    this.clock.setRatio(packet.low & 0xff);
    this.writer.advance(this.clock.now);
    this.writer.addEvent(site, { type: PacketType.Cbr, payload: packet.payload, isExact: false });
  }

  onMode(payload: number): void {
    const isOff = (this.writer.stateFlags & BranchFlag.InterruptsOff) !== 0;
    if (this.hasEventTrace && isOff !== !(payload & INTERRUPT_FLAG)) this.modeChange = payload;
  }

  /** For the MODE.Exec of a PSB+, which is no change. */
  restateMode(payload: number): void {
    this.setState(BranchFlag.InterruptsOff, this.hasEventTrace && !(payload & INTERRUPT_FLAG));
  }

  setInTransaction(modePayload: number): void {
    this.setState(BranchFlag.InTransaction, (modePayload & 1) !== 0);
  }

  /** The flag for a branch that is about to be taken. */
  get toggle(): number {
    return this.modeChange === undefined ? 0 : BranchFlag.InterruptsToggled;
  }

  /** Reports the events that waited for an address. */
  report(site: Site, flags = 0, to?: Site): void {
    if (this.waiting.length > 0) this.writer.advance(this.clock.now);
    for (const event of this.waiting) this.writer.addEvent(site, { ...event, to }, flags);
    this.waiting.length = 0;
    this.claimsFup = false;
  }

  /**
   * Reports all that waited for a branch. The branch itself still has the old interrupt flag: `settleMode` follows it.
   */
  reportWithBranch(flags: number, from: Site, to: Site, target: bigint): void {
    this.report(from, flags, to);
    this.reportMode(from, flags, { to, target });
  }

  /** Reports a waiting change of the interrupt flag. */
  reportMode(site: Site, flags = 0, branch?: Pick<PacketEvent, "to" | "target">): void {
    if (this.modeChange === undefined) return;
    this.writer.advance(this.clock.now);
    const event = { type: PacketType.ModeExec, payload: BigInt(this.modeChange), isExact: true, ...branch };
    this.writer.addEvent(site, event, flags | BranchFlag.InterruptsToggled);
  }

  /** Lets it take effect. */
  settleMode(): void {
    if (this.modeChange !== undefined) this.restateMode(this.modeChange);
    this.modeChange = undefined;
  }

  forget(): void {
    this.settleMode();
    this.waiting.length = 0;
    this.data.length = 0;
    this.claimsFup = false;
  }

  private setState(flag: BranchFlag, isSet: boolean): void {
    this.writer.stateFlags = (this.writer.stateFlags & ~flag) | (isSet ? flag : 0);
  }
}
