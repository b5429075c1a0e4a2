import { type InlinedFrame, inlinedIn, srclineIn } from "../machine/dwarf/srclines.js";
import type { Mapping } from "../machine/mapping.js";
import type { LocateOptions, Location } from "./events.js";

/** What needs debug information is a getter, so that a program that wants only names reads none. */
export class MappedLocation implements Location {
  readonly file: string;
  readonly symbol: string | undefined;
  readonly offset: number;
  readonly #mapping: Mapping;
  readonly #inMapping: number;
  readonly #isFullPath: boolean | undefined;

  constructor(mapping: Mapping, address: bigint, options: LocateOptions | undefined) {
    this.#mapping = mapping;
    this.#inMapping = Number(address - mapping.start);
    this.#isFullPath = options?.fullSourcePath;
    const symbol = mapping.symbolAt(this.#inMapping);
    this.file = mapping.file.name;
    this.symbol = symbol?.name;
    this.offset = symbol?.offset ?? mapping.imageOffset + this.#inMapping;
  }

  get address(): bigint | undefined {
    const { file, imageOffset } = this.#mapping;
    return file.image.binary?.addressOf(imageOffset + this.#inMapping);
  }

  get srcline(): string | undefined {
    return srclineIn(this.#mapping, this.#inMapping, this.#isFullPath);
  }

  get inlined(): readonly InlinedFrame[] | undefined {
    return inlinedIn(this.#mapping, this.#inMapping, this.#isFullPath);
  }
}
