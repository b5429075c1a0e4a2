/**
 * What one window changed of the state, as plain data that can be sent to other workers. Undefined removes an entry.
 */
export type Changes = Map<string, unknown>;

/** The state that passes from each window of a recording to the next: stacks, last branches and counts. */
export class WindowState {
  private readonly saved = new Map<string, unknown>();

  get(key: string): unknown {
    return this.saved.get(key);
  }

  /** An entry of the `StateSlot` with this name. */
  entryOf(name: string, key: number): unknown {
    return this.saved.get(prefixOf(name) + key);
  }

  /** Those of all its entries. */
  keysOf(name: string): number[] {
    const prefix = prefixOf(name);
    const keys = [...this.saved.keys()].filter((key) => key.startsWith(prefix));
    return keys.map((key) => Number(key.slice(prefix.length)));
  }

  apply(changes: Changes): void {
    for (const [key, value] of changes) {
      if (value === undefined) this.saved.delete(key);
      else this.saved.set(key, value);
    }
  }
}

/** Its mark keeps a slot's keys apart from those of a slot whose name only starts the same. */
function prefixOf(name: string): string {
  return `${name}#`;
}

/** `Saved` is plain data without sites, which mean nothing to another worker. It is never changed. */
export interface Codec<Live, Saved> {
  restore(saved: Saved | undefined): Live;
  save(live: Live): Saved;
}

/** One kind of window state, for one pass over a window. Only the entries that the pass touches cost anything. */
export class StateSlot<Live, Saved> {
  private readonly live = new Map<number, Live | undefined>();

  constructor(
    private readonly windowState: WindowState,
    private readonly name: string,
    private readonly codec: Codec<Live, Saved>,
  ) {}

  get(key: number): Live {
    let live = this.live.get(key);
    if (live === undefined) {
      const saved = this.live.has(key) ? undefined : (this.windowState.entryOf(this.name, key) as Saved | undefined);
      live = this.codec.restore(saved);
      this.live.set(key, live);
    }
    return live;
  }

  /** Undefined forgets the entry. */
  set(key: number, live: Live | undefined): void {
    if (live !== undefined || this.windowState.entryOf(this.name, key) !== undefined) this.live.set(key, live);
    else this.live.delete(key);
  }

  /** In order: those of the earlier windows and of this one, some of which may be forgotten by now. */
  keys(): number[] {
    return [...new Set([...this.windowState.keysOf(this.name), ...this.live.keys()])].sort((a, b) => a - b);
  }

  /** The entries that this pass has used, and not forgotten. */
  *restored(): Generator<NonNullable<Live>> {
    for (const live of this.live.values()) if (live) yield live;
  }

  saveTo(changes: Changes): void {
    for (const [key, live] of this.live) changes.set(prefixOf(this.name) + key, live && this.codec.save(live));
  }
}
