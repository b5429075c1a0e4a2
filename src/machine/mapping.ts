import type { CodeRegion, OffsetRange } from "../../decoder/code/address-space.js";
import type { Image } from "./images/image.js";

/** Something that can be mapped. Its image is only looked for when an address in it is met. */
export interface MappedFile {
  /** As it is printed. */
  readonly name: string;
  readonly buildId?: string;
  /** For a kernel module, its name as kallsyms has it. */
  readonly module?: string;
  readonly isKernel: boolean;
  /** Memory that no file holds, over which the code of a jitdump may lie. */
  readonly isAnonymous?: boolean;
  readonly image: Image;
}

/** A class, because a literal with a getter is several times as large, and a runtime has a file for each function. */
export class LazyFile implements MappedFile {
  readonly name: string;
  readonly buildId: string | undefined;
  readonly module: string | undefined;
  readonly isKernel: boolean;
  readonly isAnonymous: boolean | undefined;
  private opened: Image | undefined;

  constructor(
    { name, buildId, module, isKernel, isAnonymous }: Omit<MappedFile, "image">,
    private readonly open: () => Image,
  ) {
    this.name = name;
    this.buildId = buildId;
    this.module = module;
    this.isKernel = isKernel;
    this.isAnonymous = isAnonymous;
  }

  get image(): Image {
    this.opened ??= this.open();
    return this.opened;
  }
}

/** Where an address lies within a symbol. */
export interface SymbolOffset {
  readonly name: string;
  readonly offset: number;
  readonly size: number;
  readonly module: string | undefined;
}

/** A range of addresses that shows part of a file. Processes that map the same share one, and so share its blocks. */
export class Mapping implements CodeRegion {
  readonly size: number;

  constructor(
    readonly file: MappedFile,
    readonly start: bigint,
    readonly end: bigint,
    /** The offset in the image of the first byte. */
    readonly imageOffset: number,
  ) {
    this.size = Number(end - start);
  }

  read(into: Uint8Array, offset: number): number {
    return this.file.image.read(into, this.imageOffset + offset);
  }

  /** `offset` counts from the start of the mapping. */
  symbolAt(offset: number): SymbolOffset | undefined {
    const symbol = this.file.image.symbolAt(this.imageOffset + offset);
    if (!symbol) return undefined;
    const { name, start, end } = symbol;
    return { name, offset: this.imageOffset + offset - start, size: end - start, module: this.file.module };
  }

  /** Some of the offsets around one for which `symbolAt` finds the same symbol, or none as well. */
  sameSymbolAround(offset: number): OffsetRange {
    const { imageOffset } = this;
    const range = this.file.image.sameSymbolAround?.(imageOffset + offset);
    if (!range) return { from: offset, to: offset + 1 };
    return { from: Math.max(range.from - imageOffset, 0), to: Math.min(range.to - imageOffset, this.size) };
  }
}

/** Whether it is the page in which the kernel runs the instructions that uprobes have displaced. */
export function isProbePage(region: CodeRegion | undefined): boolean {
  return region instanceof Mapping && region.file.name === "[uprobes]";
}
