import { countUpTo } from "../../decoder/memory/columns.js";

/**
 * A point in the order of a recording's records: nanoseconds since its origin or, if its records have no time stamps,
 * an offset in the file.
 */
export type Moment = number;

export function byMoment(a: { readonly moment: Moment }, b: { readonly moment: Moment }): number {
  return a.moment < b.moment ? -1 : Number(a.moment > b.moment);
}

/** A value that changes at given moments. */
export class History<T> {
  private readonly moments: Moment[] = [];
  private readonly values: T[] = [];

  get latest(): T | undefined {
    return this.values.at(-1);
  }

  /** Changes must come in order. */
  set(moment: Moment, value: T): void {
    if (this.moments.at(-1) === moment) this.values[this.values.length - 1] = value;
    else {
      this.moments.push(moment);
      this.values.push(value);
    }
  }

  at(moment: Moment): T | undefined {
    const count = countUpTo(this.moments, moment);
    return count === 0 ? undefined : this.values[count - 1];
  }

  nextChangeAfter(moment: Moment): Moment {
    return this.moments[countUpTo(this.moments, moment)] ?? Number.POSITIVE_INFINITY;
  }
}
