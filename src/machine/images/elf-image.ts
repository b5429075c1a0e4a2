import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { EhFrame, type Frame } from "../elf/eh-frame.js";
import { type ElfFile, SectionType } from "../elf/elf-file.js";
import { readFrameIndex } from "../elf/frame-index.js";
import { Plt } from "../elf/plt.js";
import { Relocations } from "../elf/relocations.js";
import { type EntryRun, OverlapOrder } from "../symbols/overlap-order.js";
import { columnsOf } from "../symbols/symbol-columns.js";
import { SymbolTable, type TableSymbol } from "../symbols/symbol-table.js";
import type { Binary } from "./binary.js";
import type { Image, ImageFunction, ImageSymbol } from "./image.js";
import { namedFunction } from "./named-function.js";
import { StubNames } from "./stub-names.js";
import { readSymbolLists } from "./symbol-lists.js";

/** An ELF file as an image. Each of its tables is read when a question first needs it. */
export class ElfImage implements Image {
  readonly problem = undefined;
  readonly elf: ElfFile;
  readonly foundAt: string;
  private readonly show: (rawName: string) => string;
  private readonly relocations: Relocations;
  #stubs: StubNames | undefined;
  #symbols: SymbolTable | undefined;
  #plt: Plt | undefined;
  #overlaps: OverlapOrder | undefined;
  #ehFrame: EhFrame | undefined;

  constructor(readonly binary: Binary) {
    this.elf = binary.elf;
    this.foundAt = binary.foundAt;
    this.relocations = new Relocations(this.elf);
    this.show = binary.store.namerFor(binary.path);
  }

  read(into: Uint8Array, offset: number): number {
    return this.elf.source.read(into, offset);
  }

  symbolAt(offset: number): ImageSymbol | undefined {
    const stub = this.plt.entryAt(offset);
    if (stub) return { name: this.stubs.nameOf(stub) ?? stub.section, start: stub.start, end: stub.end };
    const candidates = this.symbols.sameAround(offset).symbols;
    if (candidates.length <= 1) return candidates[0];
    this.#overlaps ??= new OverlapOrder(this.symbols, pltOfPerf(this.elf));
    return this.#overlaps.pick(offset, candidates) ?? candidates[0];
  }

  sameSymbolAround(offset: number): OffsetRange | undefined {
    const stub = this.plt.entryAt(offset);
    if (stub) return { from: stub.start, to: stub.end };
    // Among overlapping symbols the choice changes at places that only perf's tree knows.
    if (this.symbols.sameAround(offset).symbols.length > 1) return undefined;
    return this.plt.outsideEntries(this.symbols.sameAround(offset), offset);
  }

  functionAt(offset: number): ImageFunction | undefined {
    const found = this.ownFunctionAt(offset);
    const variant = found && this.stubs.variantAt(found.entry);
    if (!variant) return found;
    return { ...found, name: found.name ?? variant.name, aliases: [...(found.aliases ?? []), ...variant.aliases] };
  }

  sameFunctionAround(offset: number): OffsetRange | undefined {
    const stub = this.plt.entryAt(offset);
    if (stub) return { from: stub.start, to: stub.end };
    const { from, to, symbols } = this.symbols.sameAround(offset);
    if (this.sizedSymbolAt(offset)) return this.plt.outsideEntries({ from, to }, offset);
    const bounds =
      this.ehFrame.frameAt(offset) ??
      (symbols.length > 0 ? this.bareLabelAround(offset) : this.ehFrame.gapAround(offset));
    return (
      bounds && this.plt.outsideEntries({ from: Math.max(from, bounds.from), to: Math.min(to, bounds.to) }, offset)
    );
  }

  namedFunctions(): ImageFunction[] {
    const starts = [...new Set(this.symbols.columns.rankedStarts)];
    return starts.flatMap((start) => {
      const found = this.elf.holdsCodeAt(start) ? this.functionAt(start) : undefined;
      return found?.start === start && found.name !== undefined ? [found] : [];
    });
  }

  landingPadOf(returnOffset: number): number | undefined {
    return this.ehFrame.landingPadOf(returnOffset);
  }

  symbolsNamed(name: string): ImageSymbol[] {
    if (!name.endsWith("@plt")) return this.symbols.named(name);
    const stubs = this.plt.allEntries().filter((entry) => this.stubs.nameOf(entry) === name);
    return stubs.map(({ start, end }) => ({ name, start, end }));
  }

  symbolNames(): Iterable<string> {
    return this.symbols.shownNames();
  }

  private get symbols(): SymbolTable {
    if (this.#symbols) return this.#symbols;
    const { binary } = this;
    const columns = binary.sharedTable("symbols", () => columnsOf(readSymbolLists(binary)));
    this.#symbols = new SymbolTable(columns, this.show, binary.store.shared);
    return this.#symbols;
  }

  private get plt(): Plt {
    this.#plt ??= new Plt(this.elf, this.relocations);
    return this.#plt;
  }

  private get ehFrame(): EhFrame {
    this.#ehFrame ??= new EhFrame(
      this.elf,
      this.binary.sharedTable("frames", () => readFrameIndex(this.elf)),
    );
    return this.#ehFrame;
  }

  private get stubs(): StubNames {
    this.#stubs ??= new StubNames(this.elf, this.plt, this.relocations, () => this.symbols, this.show);
    return this.#stubs;
  }

  private ownFunctionAt(offset: number): ImageFunction | undefined {
    const stub = this.plt.entryAt(offset);
    if (stub) {
      const { start, end } = stub;
      return { start, end, entry: start, name: this.stubs.nameOf(stub), role: "plt", isPart: false };
    }
    // A symbol with a size is believed, which also spares reading the unwind table.
    const sized = this.sizedSymbolAt(offset);
    if (sized) return namedFunction(sized, this.symbols);
    const frame = this.ehFrame.frameAt(offset);
    const label = this.boundedLabelAt(offset, frame);
    return label ? namedFunction(label, this.symbols) : frame && unnamedFunction(frame);
  }

  private sizedSymbolAt(offset: number): TableSymbol | undefined {
    return this.symbols.sameAround(offset).symbols.find((symbol) => symbol.isSized);
  }

  /** A symbol without a size is a mere label, so the unwind table or the section bounds it. */
  private boundedLabelAt(offset: number, frame: Frame | undefined): TableSymbol | undefined {
    const head = frame && this.symbolStartingAt(frame.start);
    if (frame && head) return { ...head, end: frame.end };
    const label = this.symbols.at(offset);
    if (!label || (frame && label.start < frame.start)) return undefined;
    const end = Math.min(label.end, frame?.end ?? this.endOfSectionAt(label.start));
    return offset < end ? { ...label, end } : undefined;
  }

  /** For an offset that has a label, but no frame. */
  private bareLabelAround(offset: number): OffsetRange | undefined {
    const label = this.boundedLabelAt(offset, undefined);
    const { from, to } = this.ehFrame.gapAround(offset);
    return label && { from, to: Math.min(to, label.end) };
  }

  private symbolStartingAt(offset: number): TableSymbol | undefined {
    const symbol = this.symbols.at(offset);
    return symbol?.start === offset ? symbol : undefined;
  }

  private endOfSectionAt(offset: number): number {
    const section = this.elf.sections.find(
      (it) => it.type !== SectionType.NoBits && offset >= it.offset && offset < it.offset + it.size,
    );
    return section ? section.offset + section.size : offset;
  }
}

function unnamedFunction({ start, end, startsLikeFunction, isSignalFrame }: Frame): ImageFunction {
  return { start, end, entry: start, name: undefined, role: "plain", isPart: !startsLikeFunction && !isSignalFrame };
}

/**
 * Where perf 6.1 has PLT symbols: in dynamic files only, one for each relocation, from the second entry of `.plt` on.
 */
function pltOfPerf(elf: ElfFile): EntryRun {
  const plt = elf.sectionNamed(".plt");
  const relocations = elf.sectionNamed(".rela.plt") ?? elf.sectionNamed(".rel.plt");
  if (!plt || !relocations || elf.sections[relocations.link]?.type !== SectionType.DynamicSymbols) {
    return { start: 0, count: 0, entrySize: 0 };
  }
  const count = Math.floor(Math.min(relocations.size, elf.source.size) / Math.max(relocations.entrySize, 8));
  return { start: plt.offset + plt.entrySize, count, entrySize: plt.entrySize };
}
