// The names that reach a function through the PLT: those of its stub, and of the indirect functions that choose it.

import { cached } from "../../../decoder/memory/cached.js";
import { hexText } from "../../base/escape.js";
import type { ElfFile } from "../elf/elf-file.js";
import { offsetsMentionedBy } from "../elf/indirect-functions.js";
import type { Plt, PltEntry } from "../elf/plt.js";
import type { Relocations } from "../elf/relocations.js";
import type { SymbolTable, TableSymbol } from "../symbols/symbol-table.js";
import { spellingsOf, VERSION } from "./named-function.js";

/** What a function is called as a variant of indirect functions. */
interface VariantNames {
  /** For one that has no symbol: `strlen`, or `memcpy/memmove` if two resolvers may choose it. */
  readonly name: string;
  readonly aliases: readonly string[];
}

export class StubNames {
  /** By the entry of a variant: for each resolver that may choose it, the symbols of its indirect function. */
  private variants: Map<number, TableSymbol[][]> | undefined;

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
    return `${target ? this.show(target) : `offset_${hexText(entry.start)}`}@plt`;
  }

  variantAt(entry: number): VariantNames | undefined {
    this.variants ??= this.findVariants();
    const choosers = this.variants.get(entry);
    if (!choosers) return undefined;
    const names = new Set(choosers.map((aliases) => this.plainestOf(aliases).name.replace(VERSION, "")));
    return { name: [...names].sort().join("/"), aliases: spellingsOf(choosers.flat()) };
  }

  /** `stpcpy` and not `__stpcpy`, `memcmp` and not the weak `bcmp`, `cos` and not `cosf64`. */
  private plainestOf(aliases: readonly TableSymbol[]): TableSymbol {
    const { bindings } = this.symbols().columns;
    const isPrivate = ({ name }: TableSymbol): number => Number(name.startsWith("_"));
    return aliases.toSorted(
      (a, b) => isPrivate(a) - isPrivate(b) || bindings[b.row] - bindings[a.row] || a.name.length - b.name.length,
    )[0];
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

  private findVariants(): Map<number, TableSymbol[][]> {
    const variants = new Map<number, TableSymbol[][]>();
    for (const [start, aliases] of this.indirectFunctionsByResolver()) {
      const end = this.symbols().at(start)?.end ?? start;
      for (const entry of new Set(offsetsMentionedBy(this.elf, this.relocations, start, end)))
        cached(variants, entry, () => []).push(aliases);
    }
    return variants;
  }

  private indirectFunctionsByResolver(): Map<number, TableSymbol[]> {
    const symbols = this.symbols();
    const found = new Map<number, TableSymbol[]>();
    const add = (resolver: number | undefined, symbol: TableSymbol): void => {
      if (resolver !== undefined) cached(found, resolver, () => []).push(symbol);
    };
    for (const symbol of symbols.indirectFunctions()) add(symbol.start, symbol);
    for (const { offset, size } of this.plt.sections) {
      for (const moved of symbols.startingIn(offset, offset + size).filter(isOwnName))
        add(this.resolverOf(this.plt.entryAt(moved.start)), moved);
    }
    return found;
  }
}

/** mold also labels each stub, as `puts$plt` or `puts$pltgot`. */
function isOwnName({ rawName }: TableSymbol): boolean {
  return !rawName.includes("$plt");
}
