import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { cached } from "../../../decoder/memory/cached.js";
import { addressRangesOf, readUnitRanges } from "./address-ranges.js";
import { CodeUnit, type UnitContext } from "./code-unit.js";
import { Tag } from "./codes.js";
import type { DebugInfo, LineRow, SourcePlace } from "./debug-info.js";
import { RangeTable, rangesOf } from "./range-table.js";

/** Some units, by where they start, and the offsets of their code. */
interface UnitIndex {
  readonly units: ReadonlyMap<number, CodeUnit>;
  readonly table: RangeTable<CodeUnit>;
}

/**
 * Finds the unit for an offset. `.debug_aranges` tells it without a look at the units, but clang writes none. So for an
 * offset that is not listed there, the first entry of each other unit is read.
 */
export class DwarfInfo implements DebugInfo {
  private readonly context: UnitContext;
  #listed: UnitIndex | undefined;
  #unlisted: UnitIndex | undefined;

  constructor(context: Omit<UnitContext, "unitAt">) {
    this.context = { ...context, unitAt: (offset) => this.unitAt(offset) };
  }

  lineAt(offset: number): LineRow | undefined {
    const row = this.unitAt(offset)?.lineAt(offset);
    return row && { ...row, ...this.sameUnitAround(offset, row) };
  }

  placeAt(offset: number): SourcePlace {
    const place = this.unitAt(offset)?.placeAt(offset) ?? { from: -Infinity, to: Infinity, frames: [] };
    const { from, to } = this.sameUnitAround(offset, place);
    return { from, to, frames: place.frames };
  }

  unitAt(offset: number): CodeUnit | undefined {
    return this.listed.table.at(offset) ?? this.unlisted.table.at(offset);
  }

  units(): CodeUnit[] {
    return [...this.listed.units.values(), ...this.unlisted.units.values()];
  }

  private sameUnitAround(offset: number, within: OffsetRange): OffsetRange {
    const { table } = this.listed;
    const range = table.sameAround(offset, within);
    return table.at(offset) ? range : this.unlisted.table.sameAround(offset, range);
  }

  private get listed(): UnitIndex {
    this.#listed ??= this.indexOf(() => readUnitRanges(this.context.file.section("aranges")));
    return this.#listed;
  }

  private get unlisted(): UnitIndex {
    this.#unlisted ??= this.indexOf(() => this.readUnlistedRanges());
    return this.#unlisted;
  }

  private *readUnlistedRanges(): Generator<[number, OffsetRange[]]> {
    const { file, attempt } = this.context;
    for (const start of file.unitStarts()) {
      const root = this.listed.units.has(start) ? undefined : attempt(() => file.unitAt(start).root);
      if (root?.tag !== Tag.CompileUnit && root?.tag !== Tag.SkeletonUnit) continue;
      yield [start, attempt(() => addressRangesOf(root)) ?? []];
    }
  }

  private indexOf(read: () => Iterable<[number, OffsetRange[]]>): UnitIndex {
    const { context } = this;
    const found: [number, OffsetRange[]][] = [];
    context.attempt(() => {
      for (const [start, addresses] of read()) found.push([start, context.layout.rangesOf(addresses)]);
    });
    const units = new Map<number, CodeUnit>();
    const ranges = found.flatMap(([start, offsets]) => {
      if (offsets.length === 0) return [];
      const unit = cached(units, start, () => new CodeUnit(context, start));
      return rangesOf(unit, offsets);
    });
    return { units, table: new RangeTable(ranges) };
  }
}
