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
  readonly ever: Deferred;
}

/** Layers that are worked out only when they are asked for, which a trace with times never does. */
class Deferred {
  private constructor(
    private known: Layers | undefined,
    private readonly before?: Deferred,
    private readonly change: (layers: Layers) => Layers = (layers) => layers,
  ) {}

  static of(layers: Layers): Deferred {
    return new Deferred(layers);
  }

  after(change: (layers: Layers) => Layers): Deferred {
    return new Deferred(undefined, this, change);
  }

  get layers(): Layers {
    // A loop, as there may be more changes than the stack has room for.
    const pending: Deferred[] = [];
    let step: Deferred | undefined = this;
    for (; step && !step.known; step = step.before) pending.push(step);
    this.known = pending.reduceRight((layers, next) => next.change(layers), step?.known ?? NO_LAYERS);
    return this.known;
  }
}

const NO_LAYERS: Layers = { mapped: undefined, generated: undefined };
export const NO_MEMORY: ProcessMemory = { ...NO_LAYERS, ever: Deferred.of(NO_LAYERS) };

export function forked({ mapped, generated }: ProcessMemory): ProcessMemory {
  return { mapped, generated, ever: Deferred.of({ mapped, generated }) };
}

/** The old mappings stay: whatever runs afterwards is mapped anew, and a timeless trace needs both. */
export function afterExec({ mapped }: ProcessMemory): ProcessMemory {
  return { ...NO_MEMORY, mapped };
}

export function regionIn(memory: ProcessMemory, address: bigint, isTimeless: boolean): Mapping | undefined {
  const end = address + 1n;
  const { generated, mapped } = isTimeless ? memory.ever.layers : memory;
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
      ever: ever.after((it) => ({ ...it, mapped: this.contest(it.mapped, mapping) })),
    };
  }

  /** `isOrdered` says whether it is known when the code replaced what was there. */
  generate({ mapped, generated, ever }: ProcessMemory, code: Mapping, isOrdered: boolean): ProcessMemory {
    return {
      mapped,
      generated: isOrdered ? overlay(generated, code, this.slice) : this.contest(generated, code),
      ever: ever.after((it) => ({ ...it, generated: this.contest(it.generated, code) })),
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
