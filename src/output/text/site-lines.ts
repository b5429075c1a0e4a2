import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import type { Lists } from "../../../synth/samples/sample-batch.js";
import { SourceFiles } from "../../machine/dwarf/source-files.js";
import { type InlinedFrame, inlinedIn, lineIn, srclineIn } from "../../machine/dwarf/srclines.js";
import type { Mapping } from "../../machine/mapping.js";
import type { Field, TextOptions } from "./fields.js";

export interface CodeLine {
  readonly file: string;
  readonly line: number;
  readonly text: string;
}

/**
 * What debug information says of a site, as far as the options ask for it. For a return address that is about the call
 * before it: the address itself may belong to the next statement, or to another inlined function.
 */
export class SiteLines {
  private readonly files = new SourceFiles();

  constructor(
    readonly sites: SiteTable<Mapping>,
    readonly fields: ReadonlySet<Field>,
    readonly options: TextOptions,
  ) {}

  srcline(site: Site, isReturnAddress = false): string | undefined {
    if (!this.fields.has("srcline")) return undefined;
    return srclineIn(this.sites.region(site), this.offsetOf(site, isReturnAddress), this.options.showsSourcePaths);
  }

  inlined(site: Site, isReturnAddress = false): InlinedFrame[] | undefined {
    if (!this.options.showsInlined) return undefined;
    return inlinedIn(this.sites.region(site), this.offsetOf(site, isReturnAddress), this.options.showsSourcePaths);
  }

  srccode(site: Site): CodeLine | undefined {
    const mapping = this.fields.has("srccode") ? this.sites.region(site) : undefined;
    const row = lineIn(mapping, this.sites.offset(site));
    const binary = mapping?.file.image.binary;
    if (!row || !binary) return undefined;
    const text = this.files.linesOf(binary, row.file)?.[row.line - 1];
    return text === undefined ? undefined : { file: row.file, line: row.line, text };
  }

  /** A chain starts where the sample is, and goes on in user space where the kernel was entered. */
  isReturnAddress({ words, start }: Lists, sample: number, at: number): boolean {
    return at > start[sample] && this.isHigh(words[at]) === this.isHigh(words[at - 1]);
  }

  private isHigh(site: Site): boolean {
    return this.sites.high[site] >> 31 !== 0;
  }

  private offsetOf(site: Site, isReturnAddress: boolean): number {
    return this.sites.offset(site) - (isReturnAddress ? 1 : 0);
  }
}
