import { type DecoderInstance, instantiateDecoder } from "../wasm/instance.js";
import { DecoderI32, Table } from "../wasm/registers.js";
import type { OffsetRange } from "./address-space.js";
import { Page } from "./block-layout.js";
import { RangeRecords } from "./range-records.js";
import type { Site, SiteTable } from "./sites.js";
import { PRIMARY, PRIMARY_64, SECONDARY, VECTOR_MAPS } from "./x86/opcode-maps.js";

/** Which taken branches need a row. Others may get one too. */
export interface RowRule {
  /** Those with any of these `BranchFlag`s. */
  readonly flags: number;
  /** `to` is `NO_SITE` unless the branch is direct and stays in its region. It must add no site. */
  readonly also?: (flags: number, from: Site, to: Site) => boolean;
  /** Offsets in a site's region, such that `also` is false for every direct jump that has both ends among them. */
  readonly rowlessAround?: (site: Site) => OffsetRange | undefined;
}

/** Builds ordinary blocks in WebAssembly, and keeps the pages of code that this reads. */
export class BlockBuilder {
  private readonly pages: Int32Array;
  private readonly code: Uint8Array;
  private readonly rowlessRanges: RangeRecords | undefined;

  private constructor(
    readonly instance: DecoderInstance,
    private readonly sites: SiteTable,
    heads: readonly number[],
    private readonly rows: RowRule,
  ) {
    const { registers } = sites;
    this.pages = registers.grown(new Int32Array(0), Page.Slots * Page.Words, DecoderI32.PagesAddress);
    this.code = registers.grown(new Uint8Array(0), Page.Slots * Page.Bytes, DecoderI32.CodeAddress);
    const tables = registers.grown(new Int32Array(0), Table.Heads + heads.length, DecoderI32.TablesAddress);
    for (const [index, map] of [PRIMARY, PRIMARY_64, SECONDARY, ...VECTOR_MAPS.slice(1, 4)].entries())
      tables.set(map, index * map.length);
    tables.set(heads, Table.Heads);
    registers.words[DecoderI32.ReportedFlags] = rows.flags;
    this.rowlessRanges = rows.also && new RangeRecords(registers.arena);
    registers.words[DecoderI32.RowlessRangesAddress] = this.rowlessRanges?.address ?? 0;
  }

  /** `heads` has the flags and the exit of a block for each `InstructionKind`. Undefined without WebAssembly. */
  static create(sites: SiteTable, heads: readonly number[], rows: RowRule): BlockBuilder | undefined {
    const instance = instantiateDecoder(sites.registers, {
      loadPage: (slot, region, page) => builder?.loadPage(slot, region, page),
      rowlessAround: (site, range) => builder?.rowlessAround(site, range) ?? false,
      reports: rows.also ?? (() => false),
    });
    const builder: BlockBuilder | undefined = instance && new BlockBuilder(instance, sites, heads, rows);
    return builder;
  }

  /** Builds an unbuilt block, unless there is something unusual about it. */
  build(site: Site): boolean {
    return this.instance.exports.build(site) !== 0;
  }

  /** The size of the instruction at a site, or 0 if there is something unusual about it. */
  sizeAt(site: Site): number {
    return this.instance.exports.sizeAt(site);
  }

  private rowlessAround(site: Site, record: number): boolean {
    const range = this.rows.rowlessAround?.(site);
    if (range) this.rowlessRanges?.setBounds(record, range);
    return range !== undefined;
  }

  private loadPage(slot: number, region: number, page: number): void {
    const { pages } = this;
    const entry = slot * Page.Words;
    const into = this.code.subarray(slot * Page.Bytes, (slot + 1) * Page.Bytes);
    pages[entry + Page.Length] = this.sites.regionNumbered(region)?.read(into, page << Page.Shift) ?? 0;
    pages[entry + Page.Region] = region;
    pages[entry + Page.Number] = page;
  }
}
