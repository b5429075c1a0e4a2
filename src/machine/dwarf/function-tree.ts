import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { addressRangesOf } from "./address-ranges.js";
import type { CodeLayout } from "./code-layout.js";
import { Attribute, Tag } from "./codes.js";
import type { FunctionCopy, SourceFrame, SourceFunction } from "./debug-info.js";
import type { Declarations } from "./declarations.js";
import { RangeTable, rangesOf } from "./range-table.js";
import type { Entry } from "./unit.js";

const MAX_INLINING_DEPTH = 1024;

/** A real function, or one that is inlined in it. Names are read only for the scopes that are asked about. */
export class Scope {
  readonly ranges: readonly OffsetRange[];
  #function: SourceFunction | undefined;
  #callers: readonly SourceFrame[] | undefined;

  constructor(
    private readonly entry: Entry,
    private readonly parent: Scope | undefined,
    private readonly layout: CodeLayout,
    private readonly declarations: Declarations,
  ) {
    this.ranges = layout.rangesOf(addressRangesOf(entry));
  }

  get isInlined(): boolean {
    return this.parent !== undefined;
  }

  get function(): SourceFunction {
    this.#function ??= this.declarations.functionOf(this.entry);
    return this.#function;
  }

  get callers(): readonly SourceFrame[] {
    const { parent } = this;
    this.#callers ??= parent ? [this.callIn(parent), ...parent.callers] : [];
    return this.#callers;
  }

  toCopy(): FunctionCopy {
    const { ranges, callers } = this;
    const stated = this.entry.address(Attribute.EntryPc);
    const entry = stated === undefined ? undefined : this.layout.offsetOf(stated);
    return { function: this.function, entry: entry ?? ranges[0].from, ranges, callers };
  }

  private callIn(parent: Scope): SourceFrame {
    const { entry } = this;
    return {
      function: parent.function,
      file: this.declarations.fileOf(entry, Attribute.CallFile) ?? "",
      line: entry.number(Attribute.CallLine) ?? 0,
      column: entry.number(Attribute.CallColumn) ?? 0,
      discriminator: entry.number(Attribute.GnuDiscriminator) ?? 0,
    };
  }
}

/** The scopes of a real function that have code, each before those that are inlined in it. */
export function readScopes(top: Entry, layout: CodeLayout, declarations: Declarations): Scope[] {
  const scopes: Scope[] = [];
  // A function that is defined inside this one has a tree of its own, and stands here without a scope.
  const open: { depth: number; scope: Scope | undefined }[] = [];
  top.unit.walk(top.position, [Tag.Subprogram, Tag.InlinedSubroutine], (entry, depth) => {
    while (open.length > 0 && open[open.length - 1].depth >= depth) open.pop();
    if (!entry) return;
    if (open.length === MAX_INLINING_DEPTH) throw top.unit.file.section("info").damaged("is damaged");
    const parent = open.at(-1)?.scope;
    const isOwn = depth === 0 || (parent && entry.tag === Tag.InlinedSubroutine);
    const scope = isOwn ? new Scope(entry, parent, layout, declarations) : undefined;
    open.push({ depth, scope });
    if (scope && scope.ranges.length > 0) scopes.push(scope);
  });
  return scopes;
}

/** Finds the innermost scope at an offset. */
export function innermostOf(scopes: readonly Scope[]): RangeTable<Scope> {
  return new RangeTable(scopes.toReversed().flatMap((scope) => rangesOf(scope, scope.ranges)));
}
