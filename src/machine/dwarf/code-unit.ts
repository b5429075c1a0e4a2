import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { addressRangesOf } from "./address-ranges.js";
import type { CodeLayout } from "./code-layout.js";
import { Tag } from "./codes.js";
import type { FunctionCopy, LineRow, SourceFunction, SourcePlace, SourceUnit } from "./debug-info.js";
import type { Declarations } from "./declarations.js";
import { innermostOf, readScopes, type Scope } from "./function-tree.js";
import { LineTable } from "./line-table.js";
import { once } from "./once.js";
import { RangeTable, rangesOf } from "./range-table.js";
import type { SplitUnits } from "./split-units.js";
import type { DwarfFile, Entry } from "./unit.js";

/** What the units of one image share. */
export interface UnitContext {
  readonly file: DwarfFile;
  readonly layout: CodeLayout;
  readonly declarations: Declarations;
  readonly splitUnits: SplitUnits;
  /** Reports damage, and then gives undefined. */
  attempt<T>(read: () => T): T | undefined;
  /** Every unit that compiled an inline function describes it, but only one of them answers for it. */
  unitAt(offset: number): SourceUnit | undefined;
}

interface RealFunction {
  readonly entry: Entry;
  readonly ranges: readonly OffsetRange[];
  scopes?: RangeTable<Scope>;
}

/**
 * A unit with code. It is read in three steps, each when a question needs it: its line table, the list of its real
 * functions, and what is inlined in one of them. Damage costs the step that meets it.
 */
export class CodeUnit implements SourceUnit {
  private readonly lines = once(() => this.context.attempt(() => this.readLines()));
  private readonly realFunctions = once(
    () => new RangeTable(this.readFunctions().flatMap((it) => rangesOf(it, it.ranges))),
  );

  constructor(
    private readonly context: UnitContext,
    private readonly start: number,
  ) {}

  lineAt(offset: number): LineRow | undefined {
    return this.context.attempt(() => this.lines()?.rowAt(offset));
  }

  placeAt(offset: number): SourcePlace {
    const row = this.lineAt(offset);
    let range: OffsetRange = row ?? { from: offset, to: offset + 1 };
    range = this.realFunctions().sameAround(offset, range);
    const real = this.realFunctions().at(offset);
    if (real) {
      real.scopes ??= innermostOf(this.scopesOf(real));
      range = real.scopes.sameAround(offset, range);
    }
    const scope = real?.scopes?.at(offset);
    const named = scope && this.context.attempt(() => ({ function: scope.function, callers: scope.callers }));
    const { from, to } = range;
    if (!row && !named) return { from, to, frames: [] };
    const { file = "", line = 0, column = 0, discriminator = 0 } = row ?? {};
    const innermost = { function: named?.function, file, line, column, discriminator };
    return { from, to, frames: [innermost, ...(named?.callers ?? [])] };
  }

  rows(): LineRow[] {
    const rows = this.context.attempt(() => this.lines()?.rows()) ?? [];
    return rows.filter(({ from }) => this.owns(from)).sort((a, b) => a.from - b.from);
  }

  functions(): FunctionCopy[] {
    return this.copies(() => true);
  }

  inlinedCopies(isWanted: (candidate: SourceFunction) => boolean): FunctionCopy[] {
    return this.copies((scope) => scope.isInlined && isWanted(scope.function));
  }

  private copies(isWanted: (scope: Scope) => boolean): FunctionCopy[] {
    return this.readFunctions()
      .filter(({ ranges }) => this.owns(ranges[0].from))
      .flatMap((real) => {
        const wanted = (): Scope[] => this.scopesOf(real).filter(isWanted);
        return this.context.attempt(() => wanted().map((scope) => scope.toCopy())) ?? [];
      });
  }

  private owns(offset: number): boolean {
    return this.context.unitAt(offset) === this;
  }

  private readLines(): LineTable | undefined {
    const { file, layout, declarations } = this.context;
    const header = declarations.lineHeaderOf(file.unitAt(this.start));
    return header && new LineTable(header, layout);
  }

  private readFunctions(): RealFunction[] {
    const { context } = this;
    const functions: RealFunction[] = [];
    context.attempt(() => {
      const linked = context.file.unitAt(this.start);
      // Without its split unit, a skeleton may still say what is inlined.
      const unit = context.attempt(() => context.splitUnits.of(linked)) ?? linked;
      unit.walk(unit.root.position, [Tag.Subprogram], (entry) => {
        if (!entry) return;
        const ranges = context.layout.rangesOf(addressRangesOf(entry));
        if (ranges.length > 0) functions.push({ entry, ranges });
      });
    });
    return functions;
  }

  private scopesOf({ entry }: RealFunction): Scope[] {
    const { layout, declarations } = this.context;
    return this.context.attempt(() => readScopes(entry, layout, declarations)) ?? [];
  }
}
