// Places in the code, which mean the same in every process and in every pass over a recording.

import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import { cached } from "../../../decoder/memory/cached.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import { srclineOf } from "../../machine/dwarf/source-files.js";
import { isSystemLibrary } from "../../machine/images/system-library.js";
import type { Mapping } from "../../machine/mapping.js";

/** A function, inlined or not, and where in it. */
export interface CauseFrame {
  readonly sym: string;
  /** As in `orders.cpp:87`. Undefined without debug information. */
  readonly srcline: string | undefined;
  /** From the start of the function, if there is no line. */
  readonly offset: number | undefined;
  readonly dso: string;
}

export interface PlaceFrame extends CauseFrame {
  /** Whether it comes with the system or the language, and so is not what a user would change. */
  readonly isLibrary: boolean;
}

const LIBRARY_SOURCES = [
  /^\/usr\/(local\/)?(include|lib|src\/rustc)/,
  /\/include\/c\+\+\//,
  /^\/rustc\/|^\/rust\/deps\/|cargo\/registry\/|\/rustlib\/src\//,
  /^\/usr\/(local|share)\/go|\/pkg\/mod\/|(^|\/src\/)runtime\/.*\.(go|s)$/,
];

/** An instruction of a binary. */
export class Place {
  private known: readonly PlaceFrame[] | undefined;

  constructor(
    /** In the image. */
    readonly offset: number,
    /** As of the latest pass that met it. */
    public mapping: Mapping | undefined,
  ) {}

  /** Outermost first. `name` is that of the real function. Ask during a pass that has met the place. */
  frames(name: string): readonly PlaceFrame[] {
    this.known ??= this.findFrames(name);
    return this.known;
  }

  private findFrames(name: string): PlaceFrame[] {
    const { mapping } = this;
    const dso = mapping?.file.name ?? "[unknown]";
    const isLibrary = mapping?.file.isKernel || isSystemLibrary(dso);
    const frames = (mapping && debugInfoOf(mapping.file.image)?.placeAt(this.offset).frames) ?? [];
    if (frames.length === 0) {
      const symbol = mapping?.symbolAt(this.offset - mapping.imageOffset);
      const offset = symbol?.offset ?? this.offset - (mapping?.file.image.functionAt(this.offset)?.entry ?? 0);
      return [{ sym: symbol?.name ?? name, srcline: undefined, offset, dso, isLibrary }];
    }
    return frames.toReversed().map((frame, depth) => ({
      sym: (depth > 0 && frame.function?.name) || name,
      srcline: srclineOf(frame),
      offset: undefined,
      dso,
      isLibrary: isLibrary || LIBRARY_SOURCES.some((pattern) => pattern.test(frame.file)),
    }));
  }
}

export class Places {
  private readonly byFile = new Map<string, Map<number, Place>>();
  private bySite: (Place | undefined)[] = [];
  private sites: SiteTable<Mapping> | undefined;

  of(site: Site, sites: SiteTable<Mapping>): Place {
    if (sites !== this.sites) this.bySite = [];
    this.sites = sites;
    while (this.bySite.length <= site) this.bySite.push(undefined);
    this.bySite[site] ??= this.find(sites.region(site), sites.offset(site));
    return this.bySite[site];
  }

  private find(mapping: Mapping | undefined, offsetInMapping: number): Place {
    const offset = (mapping?.imageOffset ?? 0) + offsetInMapping;
    const key = `${mapping?.file.name}\0${mapping?.file.buildId}`;
    const places = cached(this.byFile, key, () => new Map());
    const place = cached(places, offset, () => new Place(offset, mapping));
    place.mapping = mapping;
    return place;
  }
}
