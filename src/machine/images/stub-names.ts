// The names that reach a function through the PLT: those of its stub, and of the indirect functions that choose it.

import type { ElfFile } from "../elf/elf-file.js";
import { offsetsMentionedBy } from "../elf/indirect-functions.js";
import type { Plt, PltEntry } from "../elf/plt.js";
import type { Relocations } from "../elf/relocations.js";
import type { SymbolTable, TableSymbol } from "../symbols/symbol-table.js";
import { spellingsOf } from "./named-function.js";

export class StubNames {
  private variants: Map<number, string[]> | undefined;

  constructor(
    private readonly elf: ElfFile,
    private readonly plt: Plt,
    private readonly relocations: Relocations,
    private readonly symbols: () => SymbolTable,
    private readonly show: (rawName: string) => string,
  ) {}

  /** Undefined for the code before the first stub. */
  nameOf(entry: PltEntry): string | undefined {
    if (!entry.relocation) return undefined;
    const target = this.indirectFunctionOf(entry)?.rawName ?? entry.relocation.symbol?.name;
    return `${target ? this.show(target) : `offset_0x${entry.start.toString(16)}`}@plt`;
  }

  /** The names of the indirect functions that may resolve to the function with this entry. */
  choosing(entry: number): readonly string[] | undefined {
    this.variants ??= this.findVariants();
    return this.variants.get(entry);
  }

  /** Where a program takes its address, lld and mold move the symbol from the resolver to the stub. */
  private indirectFunctionOf(entry: PltEntry): TableSymbol | undefined {
    const resolver = this.resolverOf(entry);
    if (resolver === undefined) return undefined;
    return this.symbols().bestAt(resolver, (it) => it.isIndirect) ?? this.symbols().bestAt(entry.start, isOwnName);
  }

  private resolverOf(entry: PltEntry | undefined): number | undefined {
    return entry?.relocation?.isIndirect ? this.elf.offsetOf(entry.relocation.address) : undefined;
  }

  private findVariants(): Map<number, string[]> {
    const symbols = this.symbols();
    const variants = new Map<number, string[]>();
    const add = (named: TableSymbol, resolver: TableSymbol | undefined): void => {
      const entries = resolver ? offsetsMentionedBy(this.elf, this.relocations, resolver.start, resolver.end) : [];
      for (const entry of entries)
        variants.set(entry, [...new Set([...(variants.get(entry) ?? []), ...spellingsOf([named])])]);
    };
    for (const symbol of symbols.indirectFunctions()) add(symbol, symbol);
    for (const { offset, size } of this.plt.sections) {
      for (const moved of symbols.startingIn(offset, offset + size).filter(isOwnName)) {
        const resolver = this.resolverOf(this.plt.entryAt(moved.start));
        if (resolver !== undefined) add(moved, symbols.at(resolver));
      }
    }
    return variants;
  }
}

/** mold also labels each stub, as `puts$plt` or `puts$pltgot`. */
function isOwnName({ rawName }: TableSymbol): boolean {
  return !rawName.includes("$plt");
}
