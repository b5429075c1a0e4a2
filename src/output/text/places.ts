import type { Site, SiteTable } from "../../../decoder/sites.js";
import type { Mapping } from "../../machine/mapping.js";
import { escapeText } from "./escape.js";
import type { Field } from "./fields.js";

const ALIGNED_FILE_WIDTH = 50;

export function hexOf({ low, high }: SiteTable, site: Site): string {
  const lowDigits = (low[site] >>> 0).toString(16);
  return high[site] === 0 ? lowDigits : (high[site] >>> 0).toString(16) + lowDigits.padStart(8, "0");
}

/** Words an address with as much of its symbol and file as the fields ask for. */
export class Places {
  constructor(
    private readonly sites: SiteTable<Mapping>,
    private readonly fields: ReadonlySet<Field>,
    private readonly alignsFiles = false,
  ) {}

  address(site: Site): string {
    return hexOf(this.sites, site).padStart(16);
  }

  described(site: Site): string {
    return this.address(site) + this.names(site);
  }

  /** In a call chain, perf shows a user address as an offset in its file. */
  frame(site: Site): string {
    return this.hexInFile(site).padStart(16) + this.names(site);
  }

  /** One end of an entry of a branch stack. */
  branchEnd(site: Site): string {
    return `0x${hexOf(this.sites, site)}${this.fileIfWanted(site)}`;
  }

  namedBranchEnd(site: Site): string {
    return this.symbol(site, true) + this.fileIfWanted(site);
  }

  branchEndInFile(site: Site): string {
    return `0x${this.hexInFile(site)}${this.fileIfWanted(site)}`;
  }

  /** The address stands in for a name that is not known. */
  functionName(site: Site): string {
    const symbol = this.sites.region(site)?.symbolAt(this.sites.offset(site));
    return symbol ? escapeText(symbol.name) : this.address(site);
  }

  file(site: Site): string {
    const name = escapeText(this.sites.region(site)?.file.name ?? "[unknown]");
    return `(${this.alignsFiles ? name.slice(0, ALIGNED_FILE_WIDTH - 1).padEnd(ALIGNED_FILE_WIDTH) : name})`;
  }

  private fileIfWanted(site: Site): string {
    return this.fields.has("dso") ? this.file(site) : "";
  }

  private hexInFile(site: Site): string {
    const mapping = this.sites.region(site);
    if (!mapping || mapping.file.isKernel) return hexOf(this.sites, site);
    return (mapping.imageOffset + this.sites.offset(site)).toString(16);
  }

  private names(site: Site): string {
    const { fields } = this;
    const symbol = fields.has("sym") ? ` ${this.symbol(site, fields.has("symoff"))}` : "";
    return symbol + (fields.has("dso") ? ` ${this.file(site)}` : "");
  }

  private symbol(site: Site, showsOffset: boolean): string {
    const symbol = this.sites.region(site)?.symbolAt(this.sites.offset(site));
    if (!symbol) return "[unknown]";
    return escapeText(symbol.name) + (showsOffset ? `+0x${symbol.offset.toString(16)}` : "");
  }
}
