import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import { Mapping } from "../../machine/mapping.js";

const FILTER = /\b(filter|start|stop|tracestop)\s+(\w+)\s*(?:\/\s*(\w+))?\s*(?:@([^,\s]+))?/g;

/**
 * Tells whether a branch to a site turns tracing off, by the filters as the kernel got them: `filter START/SIZE@FILE`,
 * with an offset in the file, or without a file an address. Undefined if there are none.
 */
export function untracedSites(filters: string, sites: SiteTable): ((site: Site) => boolean) | undefined {
  const ranges = [...filters.matchAll(FILTER)]
    .filter(([, , start, size = "1"]) => [start, size].every((number) => /^(0x[\da-f]+|\d+)$/i.test(number)))
    .map(([, action, start, size = "1", file]) => ({
      stops: action.endsWith("stop"),
      start: BigInt(start),
      size: BigInt(size),
      file,
    }));
  if (ranges.length === 0) return undefined;
  const limitsTracing = ranges.some(({ stops }) => !stops);
  return (site) => {
    const mapping = sites.region(site);
    const inFile = mapping instanceof Mapping && !mapping.file.isKernel;
    const hits = ranges.filter(({ file, start, size }) => {
      if (file !== undefined && !(inFile && file === mapping.file.name)) return false;
      const place =
        inFile && file !== undefined ? BigInt(mapping.imageOffset + sites.offset(site)) : sites.address(site);
      return place >= start && place < start + size;
    });
    return hits.some(({ stops }) => stops) || (limitsTracing && hits.length === 0);
  };
}
