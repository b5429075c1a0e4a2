// Positions in binaries, which mean the same in every process that maps them. A binary is an index into a list.

export const NO_BINARY = -1;

export interface Position {
  readonly binary: number;
  /** In its image. */
  readonly offset: number;
}

/** What is unknown, or lies in no binary. */
export const NOWHERE: Position = { binary: NO_BINARY, offset: 0 };

/** Whether straight code can lead from one position to another. */
export function leadsTo(start: Position, end: Position): boolean {
  return start.binary === end.binary && start.offset <= end.offset;
}

/** All of an edge but its offsets. */
export interface Route {
  /** `BranchFlag`s. */
  readonly flags: number;
  readonly source: number;
  readonly target: number;
}

/** Numbers routes from 1, so that they can be the kinds of edges. */
export class Routes {
  readonly list: Route[] = [];
  private readonly bySource = new Map<number, Map<number, number>>();

  kindOf(flags: number, source: number, target: number): number {
    const kinds = this.bySource.get(source) ?? new Map<number, number>();
    const key = target * 2 ** 16 + flags;
    const known = kinds.get(key);
    if (known !== undefined) return known;
    this.bySource.set(source, kinds.set(key, this.list.push({ flags, source, target })));
    return this.list.length;
  }
}
