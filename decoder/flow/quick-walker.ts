import { BranchFlag } from "../code/branch-flags.js";
import { NO_SITE, type Site } from "../code/sites.js";
import type { LastIp } from "../packets/last-ip.js";
import { RowKind } from "./row-layout.js";
import { Walk, Walker } from "./walker.js";

/** A walker that reads no code. It goes from one address in the trace to the next, and samples each. */
export class QuickWalker extends Walker {
  override followBits(): number {
    return Walk.Done;
  }

  override followTip(ip: LastIp | undefined, flags: number): number {
    if (!ip) return Walk.Done;
    const isEnd = (flags & BranchFlag.TraceEnd) !== 0;
    this.hopTo(ip);
    this.hooks.beforeBranch(BranchFlag.Branch | flags, NO_SITE, ip);
    if (isEnd) this.writer.add(RowKind.Branch, BranchFlag.Branch | flags, NO_SITE, this.site);
    else this.land();
    return Walk.Done;
  }

  override followTo(ip: LastIp): number {
    this.site = this.siteAt(ip.low, ip.high);
    return Walk.Done;
  }

  override followIntoGuest(): number {
    return Walk.Done;
  }

  override passPagingChange(): boolean {
    return false;
  }

  override jump(flags: number, from: Site, ip: LastIp | undefined): void {
    if (from !== NO_SITE) {
      this.writer.advance(this.clock.now);
      this.land();
    }
    super.jump(flags, from, ip);
    if (ip) this.land();
  }

  override land(): void {
    this.hooks.cycles?.read(1);
    this.counter.count++;
    this.writer.add(RowKind.Instruction, 0, this.site, NO_SITE);
  }

  override isAtVmEntry(): boolean {
    return false;
  }

  override isReadable(): boolean {
    return true;
  }

  private hopTo(ip: LastIp): void {
    this.writer.advance(this.clock.now);
    this.site = this.siteAt(ip.low, ip.high);
  }
}
