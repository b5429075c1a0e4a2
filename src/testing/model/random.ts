/** A small seeded generator (xorshift), so that a whole scenario follows from the few numbers that fast-check picks. */
export class Random {
  private state: number;

  constructor(seed: number) {
    // Multiplying spreads small seeds over all the bits, and the state may never be zero.
    this.state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  }

  fraction() {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return (this.state >>> 0) / 2 ** 32;
  }

  chance(probability: number) {
    return this.fraction() < probability;
  }

  /** An integer from `low` to `high`, both included. */
  between(low: number, high: number) {
    return low + Math.floor(this.fraction() * (high - low + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)];
  }
}
