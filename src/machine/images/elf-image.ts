import type { ElfFile } from "../elf/elf-file.js";
import { Plt, type PltEntry } from "../elf/plt.js";
import type { SymbolRows } from "../symbols/symbol-rows.js";
import { SymbolTable } from "../symbols/symbol-table.js";
import type { Image, ImageFunction, ImageSymbol } from "./image.js";

/** An ELF file as an image. Each of its tables is read when a question first needs it. */
export class ElfImage implements Image {
  readonly problem = undefined;
  #symbols: SymbolTable | undefined;
  #plt: Plt | undefined;

  constructor(
    private readonly elf: ElfFile,
    readonly foundAt: string,
    private readonly readSymbolLists: () => SymbolRows[],
    private readonly show: (rawName: string) => string,
  ) {}

  read(into: Uint8Array, offset: number): number {
    return this.elf.source.read(into, offset);
  }

  symbolAt(offset: number): ImageSymbol | undefined {
    return this.symbols.at(offset) ?? this.symbolOfStub(this.plt.entryAt(offset));
  }

  functionAt(offset: number): ImageFunction | undefined {
    const symbol = this.symbolAt(offset);
    return symbol && { ...symbol, entry: symbol.start, role: "plain", isPart: false };
  }

  landingPadOf(_returnOffset: number): number | undefined {
    return undefined;
  }

  symbolsNamed(name: string): ImageSymbol[] {
    if (!name.endsWith("@plt")) return this.symbols.named(name);
    const stubs = this.plt.allEntries().flatMap((entry) => this.symbolOfStub(entry) ?? []);
    return stubs.filter((stub) => stub.name === name);
  }

  private get symbols(): SymbolTable {
    this.#symbols ??= new SymbolTable(this.readSymbolLists(), this.show);
    return this.#symbols;
  }

  private get plt(): Plt {
    this.#plt ??= new Plt(this.elf, (offset) => {
      const symbol = this.symbols.at(offset);
      return symbol?.start === offset ? symbol.rawName : undefined;
    });
    return this.#plt;
  }

  private symbolOfStub(entry: PltEntry | undefined): ImageSymbol | undefined {
    return entry?.target ? { name: `${this.show(entry.target)}@plt`, start: entry.start, end: entry.end } : undefined;
  }
}
