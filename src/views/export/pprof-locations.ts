import type { ProfileInput, StringTable } from "pprof-format";
import { cached } from "../../../decoder/memory/cached.js";
import type { CalledFunction } from "../../../synth/calls/call-events.js";
import { PairTable } from "../../../synth/calls/pair-index.js";
import { NO_STACK, type StackTree } from "../../../synth/calls/stack-tree.js";
import type { StackWalk } from "./stack-walk.js";

const NO_LOCATION = -1;

/**
 * pprof has one location for each real call of a stack, and lists in it the lines of what is inlined there. In a tree
 * of stacks those lines are frames above the call. So the location of such a frame takes the place of its parent's.
 */
export class Locations {
  /** For each node but the roots: its location, and how many real calls are beneath that. */
  readonly ids: Int32Array;
  readonly levels: Int32Array;
  /** A location is the pair of that with its outer lines, if any, and its innermost function. */
  private readonly all = new PairTable(0);

  constructor(
    { first: parents, second: functionIds, count }: StackTree,
    walk: StackWalk,
    private readonly functions: readonly CalledFunction[],
  ) {
    this.ids = new Int32Array(count).fill(NO_LOCATION);
    this.levels = new Int32Array(count).fill(-1);
    const isLine = (id: number): boolean =>
      parents[id] !== NO_STACK && functions[functionIds[id]].srcline !== undefined;
    while (walk.next()) {
      const { id } = walk;
      const parent = parents[id];
      if (parent === NO_STACK) continue;
      this.ids[id] = this.all.numberOf(isLine(id) && isLine(parent) ? this.ids[parent] : NO_LOCATION, functionIds[id]);
      this.levels[id] = isLine(id) ? Math.max(this.levels[parent], 0) : this.levels[parent] + 1;
    }
  }

  get count(): number {
    return this.all.count;
  }

  /** In a profile, ids count from 1. */
  tables(strings: StringTable): ProfileInput {
    const { all, functions } = this;
    const files = new Map([...new Set(functions.map(({ file }) => file))].map((file, index) => [file, index + 1]));
    const withLines = new Set(functions.flatMap(({ file, srcline }) => (srcline === undefined ? [] : file)));
    const named = new Map<string, { id: number; name: number; filename: number }>();
    const lines = functions.map(({ name, file, srcline = ":0" }) => {
      const path = srcline.slice(0, srcline.lastIndexOf(":"));
      const key = `${name}\0${file}\0${path}`;
      // With a system name, pprof would demangle the name again, and cut what looks like a template.
      const entry = cached(named, key, () => ({
        id: named.size + 1,
        name: strings.dedup(name),
        filename: strings.dedup(path),
      }));
      return { functionId: entry.id, line: Number(srcline.slice(path.length + 1)) };
    });
    const location = Array.from({ length: all.count }, (_, index) => {
      const line = [];
      for (let at = index; at !== NO_LOCATION; at = all.first[at]) line.push(lines[all.second[at]]);
      return { id: index + 1, mappingId: files.get(functions[all.second[index]].file), line };
    });
    const mapping = Array.from(files, ([file, id]) => {
      const has = withLines.has(file);
      const claims = { hasFunctions: true, hasFilenames: has, hasLineNumbers: has, hasInlineFrames: has };
      return { id, filename: strings.dedup(file), ...claims };
    });
    return { mapping, function: [...named.values()], location };
  }
}
