import { Contested } from "./contested.js";
import type { MappedFiles } from "./mapped-files.js";
import type { Mapping } from "./mapping.js";
import { findRange, intersection, overlapping, overlay, type Range, type RangeTree, without } from "./range-tree.js";

type Mappings = RangeTree<Mapping>;

interface Layers {
  readonly mapped: Mappings;
  /** From a jitdump. It lies on top, since a runtime maps its anonymous memory anew whenever it protects it. */
  readonly generated: Mappings;
}

/** The code of a process at some moment. A change gives a new one. */
export interface ProcessMemory extends Layers {
  /** All that it has held since it began or called exec, for a trace that does not say when it ran. */
  readonly ever: Layers;
}

const NO_LAYERS: Layers = { mapped: undefined, generated: undefined };
export const NO_MEMORY: ProcessMemory = { ...NO_LAYERS, ever: NO_LAYERS };

export function forked({ mapped, generated }: ProcessMemory): ProcessMemory {
  return { mapped, generated, ever: { mapped, generated } };
}

/** The old mappings stay: whatever runs afterwards is mapped anew, and a timeless trace needs both. */
export function afterExec({ mapped }: ProcessMemory): ProcessMemory {
  return { ...NO_MEMORY, mapped };
}

export function regionIn(memory: ProcessMemory, address: bigint, isTimeless: boolean): Mapping | undefined {
  const end = address + 1n;
  const { generated, mapped } = isTimeless ? memory.ever : memory;
  const found = findRange(generated, address, end) ?? findRange(mapped, address, end);
  return found ?? (isTimeless ? findRange(memory.mapped, address, end) : undefined);
}

/** Makes each state of a process's memory from the one before. */
export class MemoryEditor {
  private readonly slice = (mapping: Mapping, start: bigint, end: bigint): Mapping =>
    mapping instanceof Contested
      ? this.contested(mapping.rivals, { start, end })
      : this.files.slice(mapping, start, end);

  constructor(private readonly files: MappedFiles) {}

  /** A file's code replaces generated code. */
  map({ mapped, generated, ever }: ProcessMemory, mapping: Mapping, isFileCode: boolean): ProcessMemory {
    return {
      mapped: overlay(mapped, mapping, this.slice),
      generated: isFileCode ? without(generated, mapping, this.slice) : generated,
      ever: { ...ever, mapped: this.contest(ever.mapped, mapping) },
    };
  }

  /** `isOrdered` says whether it is known when the code replaced what was there. */
  generate({ mapped, generated, ever }: ProcessMemory, code: Mapping, isOrdered: boolean): ProcessMemory {
    const all = this.contest(ever.generated, code);
    return {
      mapped,
      generated: isOrdered ? overlay(generated, code, this.slice) : all,
      ever: { ...ever, generated: all },
    };
  }

  private contest(tree: Mappings, mapping: Mapping): Mappings {
    let result = overlay(tree, mapping, this.slice);
    for (const old of overlapping(tree, mapping)) {
      const earlier = (old instanceof Contested ? old.rivals : [old]).filter((it) => !showsSame(it, mapping));
      if (earlier.length > 0)
        result = overlay(result, this.contested([mapping, ...earlier], intersection(old, mapping)), this.slice);
    }
    return result;
  }

  private contested([latest, ...earlier]: readonly Mapping[], { start, end }: Range): Mapping {
    return new Contested(this.files.slice(latest, start, end), earlier);
  }
}

function showsSame(a: Mapping, b: Mapping): boolean {
  return a.file === b.file && Number(a.start - b.start) === a.imageOffset - b.imageOffset;
}
