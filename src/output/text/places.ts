import type { Site, SiteTable } from "../../../decoder/sites.js";
import type { Mapping } from "../../machine/mapping.js";
import { escapeText } from "./escape.js";
import type { Field } from "./fields.js";

export function hexOf({ low, high }: SiteTable, site: Site): string {
  const lowDigits = (low[site] >>> 0).toString(16);
  return high[site] === 0 ? lowDigits : (high[site] >>> 0).toString(16) + lowDigits.padStart(8, "0");
}

/** Words an address with as much of its symbol and file as the fields ask for. */
export class Places {
  constructor(
    private readonly sites: SiteTable<Mapping>,
    private readonly fields: ReadonlySet<Field>,
  ) {}

  address(site: Site): string {
    return hexOf(this.sites, site).padStart(16);
  }

  described(site: Site): string {
    return this.address(site) + this.names(site);
  }

  /** In a call chain, perf shows a user address as an offset in its file. */
  frame(site: Site): string {
    const mapping = this.sites.region(site);
    if (!mapping || mapping.file.isKernel) return this.described(site);
    return (mapping.imageOffset + this.sites.offset(site)).toString(16).padStart(16) + this.names(site);
  }

  /** One end of an entry of a branch stack. */
  branchEnd(site: Site): string {
    return `0x${hexOf(this.sites, site)}${this.fields.has("dso") ? this.file(site) : ""}`;
  }

  private names(site: Site): string {
    return (
      (this.fields.has("sym") ? ` ${this.symbol(site)}` : "") + (this.fields.has("dso") ? ` ${this.file(site)}` : "")
    );
  }

  private symbol(site: Site): string {
    const symbol = this.sites.region(site)?.symbolAt(this.sites.offset(site));
    if (!symbol) return "[unknown]";
    return escapeText(symbol.name) + (this.fields.has("symoff") ? `+0x${symbol.offset.toString(16)}` : "");
  }

  private file(site: Site): string {
    return `(${escapeText(this.sites.region(site)?.file.name ?? "[unknown]")})`;
  }
}
