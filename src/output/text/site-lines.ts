import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import { SourceFiles } from "../../machine/dwarf/source-files.js";
import { type InlinedFrame, inlinedIn, lineIn, srclineIn } from "../../machine/dwarf/srclines.js";
import type { Mapping } from "../../machine/mapping.js";
import type { Field, TextOptions } from "./fields.js";

export interface CodeLine {
  readonly file: string;
  readonly line: number;
  readonly text: string;
}

/** What debug information says of a site, as far as the options ask for it. */
export class SiteLines {
  private readonly files = new SourceFiles();

  constructor(
    private readonly sites: SiteTable<Mapping>,
    private readonly fields: ReadonlySet<Field>,
    private readonly options: TextOptions,
  ) {}

  srcline(site: Site): string | undefined {
    if (!this.fields.has("srcline")) return undefined;
    return srclineIn(this.sites.region(site), this.sites.offset(site), this.options.showsSourcePaths);
  }

  inlined(site: Site): InlinedFrame[] | undefined {
    if (!this.options.showsInlined) return undefined;
    return inlinedIn(this.sites.region(site), this.sites.offset(site), this.options.showsSourcePaths);
  }

  srccode(site: Site): CodeLine | undefined {
    const mapping = this.fields.has("srccode") ? this.sites.region(site) : undefined;
    const row = lineIn(mapping, this.sites.offset(site));
    const binary = mapping?.file.image.binary;
    if (!row || !binary) return undefined;
    const text = this.files.linesOf(binary, row.file)?.[row.line - 1];
    return text === undefined ? undefined : { file: row.file, line: row.line, text };
  }
}
