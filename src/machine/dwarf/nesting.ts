import { countUpTo } from "../../../decoder/memory/columns.js";
import { Tag } from "./codes.js";
import type { Entry, Unit } from "./unit.js";

const NAMING_TAGS = [Tag.Namespace, Tag.Class, Tag.Structure, Tag.Union, Tag.Subprogram];
const NO_PARENT = -1;

/** In which namespace, class or function each of those is declared. An entry does not refer to its parent. */
export class Nesting {
  /** Ascending. */
  private readonly positions: number[] = [];
  private readonly parents: number[] = [];

  constructor(private readonly unit: Unit) {
    // For each depth, the position of the innermost entry so far that gives a name.
    const open = [NO_PARENT];
    unit.walk(unit.root.position, NAMING_TAGS, (entry, depth) => {
      open[depth + 1] = entry?.position ?? open[depth];
      if (!entry) return;
      this.positions.push(entry.position);
      this.parents.push(open[depth]);
    });
  }

  parentOf({ position }: Entry): Entry | undefined {
    const index = countUpTo(this.positions, position) - 1;
    const hasParent = this.positions[index] === position && this.parents[index] !== NO_PARENT;
    return hasParent ? this.unit.entryAt(this.parents[index]) : undefined;
  }
}
