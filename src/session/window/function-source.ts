import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import type { FunctionRange, FunctionSource, PortableFunction } from "../../../synth/stacks/function-table.js";
import { RUNTIMES } from "../../../synth/stacks/runtimes/index.js";
import { shownNameOf } from "../../machine/images/shown-name.js";
import { isProbePage, type Mapping } from "../../machine/mapping.js";

/** Answers the stack engine's questions from the images. */
export class ImageFunctions implements FunctionSource {
  readonly runtimes = RUNTIMES;

  constructor(private readonly sites: SiteTable<Mapping>) {}

  rangeAt(site: Site): FunctionRange | undefined {
    const mapping = this.sites.region(site);
    if (!mapping) return undefined;
    const offset = mapping.imageOffset + this.sites.offset(site);
    const { image } = mapping.file;
    const found = image.functionAt(offset);
    const same = found && image.sameFunctionAround?.(offset);
    return (
      found && {
        owner: portableFunction(mapping, found.entry, found.name, found.aliases),
        start: found.start - offset,
        end: found.end - offset,
        isNamed: found.name !== undefined,
        isStub: found.role === "plt" || found.role === "thunk",
        isPart: found.isPart,
        same: same && { from: same.from - offset, to: same.to - offset },
      }
    );
  }

  functionStartingAt(site: Site): PortableFunction {
    const mapping = this.sites.region(site);
    if (mapping) return portableFunction(mapping, mapping.imageOffset + this.sites.offset(site));
    return { name: `0x${this.sites.address(site).toString(16)}`, file: "[unknown]", entry: 0 };
  }

  isProbePage(site: Site): boolean {
    return isProbePage(this.sites.region(site));
  }

  distanceToLandingPad(site: Site, after: number): number | undefined {
    const mapping = this.sites.region(site);
    if (!mapping) return undefined;
    const offset = mapping.imageOffset + this.sites.offset(site);
    const pad = mapping.file.image.landingPadOf(offset + after);
    return pad === undefined ? undefined : pad - offset;
  }
}

function portableFunction(
  { file }: Mapping,
  entry: number,
  name?: string,
  aliases?: readonly string[],
): PortableFunction {
  const shown = shownNameOf(file.name, { name, entry });
  return { name: shown, file: file.name, entry, aliases };
}
