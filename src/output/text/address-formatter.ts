import type { OffsetRange } from "../../../decoder/code/address-space.js";
import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import { escapeText, hexText } from "../../base/escape.js";
import type { Mapping, SymbolOffset } from "../../machine/mapping.js";
import type { Field } from "./fields.js";

/**
 * Offsets in a region whose addresses are all formatted alike: the address, `name`, the offset in the symbol, `file`.
 */
export interface NamedRange extends OffsetRange {
  readonly name: string;
  /** Undefined if no offset is shown. */
  readonly symbolStart: number | undefined;
  readonly file: string;
}

const ALIGNED_FILE_WIDTH = 50;
const UNKNOWN = "[unknown]";
/** Unmapped addresses are grouped by their high half. */
const UNMAPPED: OffsetRange = { from: 0, to: 2 ** 32 };

export function hexOf({ low, high }: SiteTable, site: Site): string {
  const lowDigits = (low[site] >>> 0).toString(16);
  return high[site] === 0 ? lowDigits : (high[site] >>> 0).toString(16) + lowDigits.padStart(8, "0");
}

/** The symbol at `namedBy`, with the offset of `site` in it. */
export function symbolOf(sites: SiteTable<Mapping>, site: Site, namedBy: Site): SymbolOffset | undefined {
  const symbol = sites.region(namedBy)?.symbolAt(sites.offset(namedBy));
  return symbol && site !== namedBy
    ? { ...symbol, offset: symbol.offset + sites.offset(site) - sites.offset(namedBy) }
    : symbol;
}

/** Formats an address with as much of its symbol and file as the fields ask for. */
export class AddressFormatter {
  /** What `rangeAt` has given as the file of each mapping. */
  private readonly files = new Map<Mapping | undefined, string>();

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

  /** The parts of `described`, for a site and those around it. */
  rangeAt(site: Site): NamedRange {
    const { fields, sites } = this;
    const offset = sites.offset(site);
    const mapping = sites.region(site);
    const file = this.files.get(mapping) ?? (fields.has("dso") ? ` ${this.file(site)}` : "");
    this.files.set(mapping, file);
    if (!fields.has("sym"))
      return { from: 0, to: mapping?.size ?? UNMAPPED.to, name: "", symbolStart: undefined, file };
    const symbol = mapping?.symbolAt(offset);
    const { from, to } = mapping?.sameSymbolAround(offset) ?? UNMAPPED;
    const symbolStart = symbol && fields.has("symoff") ? offset - symbol.offset : undefined;
    const name = ` ${symbol ? escapeText(symbol.name) : UNKNOWN}${symbolStart === undefined ? "" : "+0x"}`;
    return { from, to, name, symbolStart, file };
  }

  /** In a call chain, perf shows a user address as an offset in its file. `namedBy` is in the same mapping. */
  frame(site: Site, namedBy = site): string {
    return this.hexInFile(site).padStart(16) + this.names(site, namedBy);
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
    const name = escapeText(this.sites.region(site)?.file.name ?? UNKNOWN);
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

  private names(site: Site, namedBy = site): string {
    const { fields } = this;
    const symbol = fields.has("sym") ? ` ${this.symbol(site, fields.has("symoff"), namedBy)}` : "";
    return symbol + (fields.has("dso") ? ` ${this.file(site)}` : "");
  }

  private symbol(site: Site, showsOffset: boolean, namedBy = site): string {
    const symbol = symbolOf(this.sites, site, namedBy);
    return symbol ? escapeText(symbol.name) + (showsOffset ? `+${hexText(symbol.offset)}` : "") : UNKNOWN;
  }
}
